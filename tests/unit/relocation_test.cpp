// How a prepared call finds the pointers into its workspace.
#include "pipeline/relocation.hpp"

#include <gtest/gtest.h>

namespace test {
namespace {

using weft::detail::trial_addresses;
using Word = weft::detail::u64;

constexpr Word workspace = 0x7f3a'9c41'e700;

/// Returns the word that a kernel gets, where `write(address)` is the one for each address.
template <class Write>
Word relocated(Write write) {
  std::array<Word, 1> first = {write(trial_addresses[0])};
  const std::array<Word, 1> second = {write(trial_addresses[1])};
  const auto bytes = std::as_writable_bytes(std::span(first));
  weft::detail::relocate(
      bytes, weft::detail::make_relative(bytes, std::as_bytes(std::span(second))), workspace);
  return first[0];
}

TEST(Relocation, PointersMoveAndOtherWordsStay) {
  for (const Word offset : {Word{0}, Word{6}, Word{5} << 32, ~Word{0}}) {
    EXPECT_EQ(relocated([&](Word address) { return address + offset; }), workspace + offset);
    EXPECT_EQ(relocated([&](Word /*address*/) { return offset; }), offset);
  }
}

TEST(Relocation, FieldsStayWhenThePaddingBesideThemHoldsAnOldPointer) {
  constexpr Word fields = 0x0102'0304'0506'0708;
  for (int written_bytes = 1; written_bytes < 256; ++written_bytes) {
    Word mask = 0;
    for (int byte = 0; byte < 8; ++byte) {
      mask |= (written_bytes >> byte & 1) != 0 ? Word{255} << (8 * byte) : 0;
    }
    for (const Word offset : {Word{0}, Word{0x7800}, Word{0xbc9a'78f0}}) {
      const Word word =
          relocated([&](Word address) { return (fields & mask) | ((address + offset) & ~mask); });
      ASSERT_EQ(word & mask, fields & mask) << "with the bytes " << written_bytes << " written";
    }
  }
}

}  // namespace
}  // namespace test
