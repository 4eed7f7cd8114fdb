#include "pipeline/relocation.hpp"

#include <cstring>

namespace weft::detail {
namespace {

u64 word_at(const std::byte& place) {
  u64 word = 0;
  std::memcpy(&word, &place, sizeof(word));
  return word;
}

}  // namespace

std::vector<std::size_t> make_relative(std::span<std::byte> first,
                                       std::span<const std::byte> second) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < first.size(); place += sizeof(u64)) {
    const u64 offset = word_at(first[place]) - trial_addresses[0];
    if (offset == word_at(second[place]) - trial_addresses[1]) {
      std::memcpy(&first[places.emplace_back(place)], &offset, sizeof(offset));
    }
  }
  return places;
}

void relocate(std::span<std::byte> arguments, std::span<const std::size_t> places, u64 workspace) {
  for (const std::size_t place : places) {
    const u64 address = word_at(arguments[place]) + workspace;
    std::memcpy(&arguments[place], &address, sizeof(address));
  }
}

}  // namespace weft::detail
