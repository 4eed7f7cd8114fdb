// Inputs that a function indexes by itself.
#include "tests/support/devices.hpp"
#include "tests/support/lines.hpp"

namespace test {
namespace {

using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;

WEFT_DEVICE_SUITE(Wholes);

TEST_P(Wholes, AnyViewIsReadInRowMajorOrderAndGivesZeroOutOfRange) {
  for (const Form& form : neighbour_forms()) {
    Arena arena(device());
    const View positions = arena.with_values(i32, {-2, -1, 0, 3, 5, 6, 1 << 30});
    const View dense = arena.with_values(bf16, {1, 2, 3, 4, 5, 6}).reshape({2, 3});
    const auto expecting = [&](const Group& values) {
      const View y = arena.allocate(f32, {{7}});
      arena.expect(y, values);
      return out(y);
    };
    const weft::Launch launch =
        form.prepare(device(), expecting({0, 8, 17, 44, 6, 0, 0}), in(positions, whole(dense)), {});
    launch(stream());
    launch(stream(), expecting({0, 32, 44, 0, 0, 0, 0}), in(positions, whole(dense.select(0, 1))));
    form.run(stream(), expecting({0, 8, 33, 29, 6, 0, 0}),
             in(positions, whole(dense.permute({1, 0}))));
    form.run(stream(), expecting(Group(7, 0)), in(positions, whole(dense.slice(0, 0, 0))));
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Wholes, AnOverlapWithAnOutputIsRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View positions = arena.with_values(i32, {0, 1});
  const View x = arena.small_values(f32, {{4}});
  for (const Form& form : neighbour_forms()) {
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(x.slice(0, 2, 4)), in(positions, whole(x))); },
                        {"output 0 overlaps input 1"}));
  }
  EXPECT_TRUE(refuses([&] { neighbour_forms()[0].run(stream(), out(x), in(0, 1.F)); },
                      {"input 1 is not whole"}));
  EXPECT_TRUE(refuses(
      [&] {
        sum_forms(weft::all_axes)[1].run(stream(), out(x.select(0, 0)), in(whole(positions)));
      },
      {"input 0 is whole"}));
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
