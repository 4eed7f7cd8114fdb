#pragma once

#include <string>

#include "jit/map_variant.hpp"
#include "jit/user_source.hpp"

namespace weft::detail {

/// The user's text between the prelude and an instantiation of the map kernel or loop.
std::string map_source(const UserSource& user, const MapVariant& variant, const Target& target);

}  // namespace weft::detail
