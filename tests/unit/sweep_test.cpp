// Checks that the layout sweep has the layouts that the docs describe, and counts their sectors.
#include <map>

#include "benchmarks/sweeps/layouts/sectors.hpp"
#include "tests/support/arena.hpp"

namespace test {
namespace {

using bench::OperandLayout;
using bench::RandomLayout;

TEST(Sweep, HasLargeLayoutsOfEachRankAndKind) {
  std::map<std::string, int> counts;
  for (int number = 0; number < 200; ++number) {
    const RandomLayout layout(1, number);
    const std::int64_t elements = weft::View::placeholder(weft::DType::u8, layout.shape).size();
    EXPECT_GE(elements * (bytes_of(layout.operands[0].dtype) + bytes_of(layout.operands[1].dtype)),
              bench::least_sweep_bytes);
    ++counts["rank " + std::to_string(layout.shape.size())];
    counts["permuted"] += layout.is_permuted() ? 1 : 0;
    counts["misaligned"] += layout.is_misaligned() ? 1 : 0;
    counts["short rows"] += layout.has_short_rows() ? 1 : 0;
  }
  EXPECT_EQ(counts.size(), 9U);
  for (const char* kind : {"permuted", "misaligned", "short rows"}) {
    EXPECT_GE(counts[kind], 50) << kind;
  }
}

TEST(Sweep, CountsSectorsAsAVisitToEachByteWould) {
  Random random(11);
  for (int trial = 0; trial < 300; ++trial) {
    const weft::Dims shape = {1 + (random() % 4), 1 + (random() % 70), 1 + (random() % 40)};
    const auto dtype = trial % 2 == 0 ? weft::DType::u8 : weft::DType::f32;
    OperandLayout operand{dtype, shape, 1'000'000 + static_cast<int>(random() % 32), 0};
    std::int64_t pitch = 1;
    for (const int axis : {2, 0, 1}) {
      pitch *= random() % 4 == 0 ? 2 : 1;
      operand.strides[axis] = random() % 3 == 0 ? -pitch : pitch;
      pitch = (pitch * shape[axis]) + (random() % 2 == 0 ? 0 : static_cast<int>(random() % 50));
      pitch += shape[axis] == 1 ? 1 : 0;
    }
    std::map<std::int64_t, int> bytes_in_sector;
    for (const std::int64_t offset : element_offsets({nullptr, dtype, shape, operand.strides})) {
      bytes_in_sector[(operand.first + offset) * bytes_of(dtype) / 32] += bytes_of(dtype);
    }
    const bench::Sectors counted = count_sectors(shape, operand);
    ASSERT_EQ(counted.touched, std::ssize(bytes_in_sector)) << "trial " << trial;
    ASSERT_EQ(counted.partial,
              std::erase_if(bytes_in_sector, [](auto sector) { return sector.second < 32; }))
        << "trial " << trial;
  }
}

}  // namespace
}  // namespace test
