// Lets stored arguments serve a workspace at any address. They are written for two addresses that
// no memory has, and the words that move with the address are taken to point into the workspace.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "weft/device/vendors/traits.hpp"

namespace weft::detail {

/// A word may be part field and part padding, and its padding may hold the rest of an earlier
/// launch's pointer. These differ in every byte but the lowest, so such a word never moves by their
/// whole distance. The lowest byte is 0 in them and in any allocation, so relocating keeps it.
inline constexpr std::array<u64, 2> trial_addresses = {0x0a5b'3c21'4365'8700,
                                                       0x0d6c'4d32'5476'9800};

/// Takes the arguments for each of the `trial_addresses`. Turns the pointers into the workspace
/// that `first` has into offsets, and returns their places.
std::vector<std::size_t> make_relative(std::span<std::byte> first,
                                       std::span<const std::byte> second);

/// Turns the offsets at `places` into pointers again.
void relocate(std::span<std::byte> arguments, std::span<const std::size_t> places, u64 workspace);

}  // namespace weft::detail
