// The passes over a row kernel, and that the verifier sees each kind of fault.
#include <gtest/gtest.h>

#include "fusion/codegen/rows/kernel.hpp"
#include "fusion/schedule/placement.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using namespace weft::detail::fusion;
using Do = Statement::Kind;
using enum weft::DType;

class KernelIr : public testing::Test {
 protected:
  /// x less its sum, three times over, in a cluster that holds x in shared memory.
  KernelIr() {
    int value = program_.add_load(f32, Level::element, 0);
    const Reduce sum{"sum", &weft::detail::BuiltInReducer::named("sum"), 1, f32, false, {}};
    for (int round = 0; round < 3; ++round) {
      const int total = program_.add(sum, f32, {value}, 0);
      value = program_.add(Pointwise{OpId::subtract, f32}, f32, {value, total}, 0);
    }
    program_.results.push_back({value, false});
    variant_.vector = 4;
    variant_.team = variant_.threads = 256;
    variant_.wave_size = 32;
    variant_.cluster = 2;
    variant_.holding = weft::detail::Holding::shared_memory;
    variant_.staged = 1U << 1;
    variant_.operands.push_back().dtype = f32;
    variant_.operands.push_back().dtype = f32;
  }

  Kernel synchronised() const {
    Kernel kernel = build_kernel(program_, variant_);
    verify(kernel);
    synchronise(kernel);
    verify(kernel);
    return kernel;
  }

  testing::AssertionResult is_caught(const std::function<void(Kernel&)>& spoil,
                                     std::string_view rule) const {
    Kernel kernel = synchronised();
    spoil(kernel);
    try {
      verify(kernel);
    } catch (const std::logic_error& fault) {
      return contains_all(fault.what(), {rule});
    }
    return testing::AssertionFailure() << "nothing is caught in\n" << print(kernel);
  }

 private:
  Program program_;
  weft::detail::RowVariant variant_;
};

auto without_first(Do kind) {
  return [kind](Kernel& kernel) {
    kernel.body.erase(std::ranges::find(kernel.body, kind, &Statement::kind));
  };
}

std::vector<Allocation*> tables_of(Kernel& kernel) {
  std::vector<Allocation*> tables;
  for (Allocation& allocation : kernel.allocations) {
    if (allocation.kind == Allocation::Kind::table) {
      tables.push_back(&allocation);
    }
  }
  return tables;
}

TEST_F(KernelIr, TablesTakeTurnsInTwoPlaces) {
  Kernel kernel = synchronised();
  const std::vector<Allocation*> tables = tables_of(kernel);
  ASSERT_EQ(tables.size(), 3);
  EXPECT_NE(tables[0]->offset, tables[1]->offset);
  EXPECT_EQ(tables[0]->offset, tables[2]->offset);
  EXPECT_TRUE(
      contains_all(print(kernel), {"f32 for v1, 32 shared bytes at 16", "\nblock barrier"}));
}

TEST_F(KernelIr, AMissingBarrierIsCaught) {
  for (const Do barrier : {Do::finish_copies, Do::block_barrier, Do::await_inboxes}) {
    EXPECT_TRUE(is_caught(without_first(barrier), "a barrier stands between"));
  }
}

TEST_F(KernelIr, FaultsOfMemoryAreCaught) {
  EXPECT_TRUE(is_caught(without_first(Do::allocate), "allocated once"));
  EXPECT_TRUE(is_caught(without_first(Do::publish), "written before it is read"));
  EXPECT_TRUE(is_caught(without_first(Do::read), "arguments are in scope"));
  EXPECT_TRUE(is_caught([](Kernel& kernel) { tables_of(kernel)[0]->offset += 4; }, "aligned"));
  EXPECT_TRUE(
      is_caught([](Kernel& kernel) { tables_of(kernel)[1]->offset = tables_of(kernel)[0]->offset; },
                "one use at a time"));
}

TEST(Placement, MemoryIsReusedOnlyAfterItsLastStep) {
  std::vector<Placed> tenants = {{100, 0, 1}, {10, 1, 2}, {90, 2, 3}, {200, 4, 4}};
  EXPECT_EQ(place_by_lifetime(tenants, 16), 112 + 16 + 208);
  EXPECT_EQ(tenants[1].offset, 112);
  EXPECT_EQ(tenants[2].offset, 0);
  EXPECT_EQ(tenants[3].offset, 128);
}

}  // namespace
}  // namespace test
