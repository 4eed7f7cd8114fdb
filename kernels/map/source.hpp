#pragma once

#include <string>

#include "jit/user_source.hpp"
#include "kernels/map/variant.hpp"

namespace weft::detail {

/// The user's text between the prelude and an instantiation of the map kernel or loop.
std::string map_source(const UserSource& user, const MapVariant& variant, const Target& target);

/// That source as far as `weft_body`, with the checks on its operands.
std::string checked_body(const UserSource& user, const MapVariant& variant, const Target& target,
                         std::string_view kernel_header);

/// Whether that source records its KernelFacts. It does where a scalar may go to an integer.
bool map_has_facts(const UserSource& user, const MapVariant& variant);

/// Source that records the entry's KernelFacts, and has no kernel.
std::string map_probe(const UserSource& user, const MapVariant& variant, const Target& target);

/// A struct called `name`, through which weft/device/prelude/map_entry.hpp calls the user's entry
/// and finds its types. `scope` is the entry's namespace, or is empty.
std::string entry_adapter(std::string_view name, const UserSource& user, std::string_view scope,
                          int operands);

}  // namespace weft::detail
