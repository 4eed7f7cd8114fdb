// What a reduction refuses, prepared reductions, workspace, and the order of combining.
#include <omp.h>

#include <thread>

#include "tests/support/devices.hpp"
#include "tests/support/random_layout.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::all_axes;
using weft::axes;
using weft::Dims;
using weft::in;
using weft::JitReduce;
using weft::out;
using weft::Tensor;
using weft::View;
using enum weft::DType;

WEFT_DEVICE_SUITE(ReduceCalls);

/// Enough to be split across a GPU's grid.
constexpr std::int64_t split_count = 80'000;

TEST_P(ReduceCalls, BadAxesAndShapesAreRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{4, 6}});
  const View y = arena.allocate(f32, {{4}});
  for (int form = 0; form < 2; ++form) {
    const auto sum = [&](const weft::Outputs& outputs, const weft::Inputs& inputs,
                         const weft::Axes& reduced) {
      return [=, this] { sum_forms(reduced)[form].run(stream(), outputs, inputs); };
    };
    EXPECT_TRUE(refuses(sum(out(y), in(x), axes(1, -1)), {"axis 1 is repeated in [1, -1]"}));
    EXPECT_TRUE(refuses(sum(out(y), in(x), axes(2)), {"axis 2 is out of range", "[4, 6]"}));
    EXPECT_TRUE(refuses(sum(out(y), in(x), axes(-3)), {"axis -3 is out of range"}));
    EXPECT_TRUE(refuses(sum(out(y), in(x), axes(0)), {"output 0 has shape [4]", "[6] or [1, 6]"}));
    EXPECT_TRUE(refuses(sum(out(y), in(x, y), axes(1)), {"input 1 has shape [4]", "[4, 6]"}));
    EXPECT_TRUE(refuses(sum(out(y), in(x, x), axes(1)), {"take", " input"}));
    EXPECT_TRUE(refuses(sum(out(), in(x), axes(1)), {"no output"}));
    EXPECT_TRUE(refuses(sum(out(x.select(1, 0)), in(x), axes(1)), {"output 0 overlaps input 0"}));
    EXPECT_TRUE(refuses(sum(out(y.slice(0, 0, 1).broadcast_to({4})), in(x), axes(1)), {"itself"}));
    EXPECT_TRUE(refuses(sum(out(y), in(View(nullptr, f32, {4, 6})), axes(1)), {"null pointer"}));
    const View tall = y.slice(0, 0, 1).broadcast_to({1LL << 40, 1});
    EXPECT_TRUE(refuses(sum(out(y), in(tall, tall.permute({1, 0})), all_axes), {"2^63 elements"}));
    EXPECT_TRUE(refuses(
        [&] {
          moment_forms(axes(1))[form].run(stream(), out(y, arena.allocate(i64, {{4}})),
                                          in(x, x, x));
        },
        {"input 2 is a tensor", "must be a scalar"}));
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(ReduceCalls, AMissingMemberIsNamed) {
  const std::array<std::pair<const char*, const char*>, 4> members = {{
      {"member identity()", "T identity() const { return 0; }"},
      {"member map(", "T map(T v) const { return v; }"},
      {"member combine(", "T combine(T a, T b) const { return a + b; }"},
      {"member finish(", "T finish(T total, long long) const { return total; }"},
  }};
  Arena arena(device());
  const View x = arena.small_values(f32, {{8}});
  const View y = arena.allocate(f32, {{}});
  for (const auto& [missing, unused] : members) {
    std::string source = "template <class T> struct Partial {";
    for (const auto& [name, text] : members) {
      source += name == missing ? "" : text;
    }
    EXPECT_TRUE(throws<weft::CompileError>(
        [&] { JitReduce("Partial", source + "};")(stream(), out(y), in(x), all_axes); },
        {"Partial", "has no", missing}));
  }
  EXPECT_TRUE(refuses([] { JitReduce("median"); }, {"\"median\" is not a built-in", "logsumexp"}));
  EXPECT_TRUE(arena.matches());
}

TEST_P(ReduceCalls, ACallersWorkspaceIsCheckedAndUsed) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{split_count}});
  const View y = arena.allocate(f32, {{}});
  const std::size_t needed =
      sum_forms(all_axes)[0].plan(device().target(), out(y), in(x), {}).workspace_bytes();
  ASSERT_EQ(needed != 0, device().is_gpu());
  const Tensor memory = Tensor::from(device(), std::vector<std::uint8_t>(4096, 255));
  for (const Form& form : device().is_gpu() ? sum_forms(all_axes) : std::vector<Form>()) {
    const auto with = [&](void* data, std::size_t bytes) {
      return [=, this] { form.run(stream(), out(y), in(x), {.workspace = {{data, bytes}}}); };
    };
    EXPECT_TRUE(
        refuses(with(memory.data(), 3), {"the workspace has 3 bytes, but this call needs"}));
    EXPECT_TRUE(refuses(with(memory.data<char>() + 4, 4000), {"aligned to 16"}));
    EXPECT_TRUE(refuses(with(nullptr, 4096), {"null"}));
    EXPECT_TRUE(refuses(with(x.data<float>() + 64, 4096), {"within the span of input 0"}));
  }
  EXPECT_TRUE(arena.matches());

  sum_forms(all_axes)[0].run(stream(), out(y), in(x), {.workspace = {{memory.data(), needed}}});
  expect_reduced(arena, y, x, all_axes, sum_of);
  EXPECT_TRUE(arena.matches());
  const std::vector<std::uint8_t> used = memory.to_vector<std::uint8_t>();
  EXPECT_EQ(std::count(used.begin() + needed, used.end(), 255), used.size() - needed);
  EXPECT_EQ(used[3] != 255, device().is_gpu());
}

TEST_P(ReduceCalls, ThreadsShareAStreamAndItsWorkspace) {
  const int calls = GetParam().starts_with("simulated") ? 1 : 200;
  const Form sum = sum_forms(all_axes)[0];
  std::vector<std::jthread> threads;
  for (int number = 1; number <= 4; ++number) {
    threads.emplace_back([&, number] {
      const Tensor x = Tensor::from(device(), std::vector<float>(split_count * number, 1));
      const Tensor y(device(), f32, {calls});
      const weft::Stream own = number < 3 ? stream() : weft::Stream(device(), stream().native());
      for (int call = 0; call < calls; ++call) {
        sum.run(own, out(y.select(0, call)), in(x));
      }
      EXPECT_EQ(y.to_vector<float>(), std::vector<float>(calls, static_cast<float>(x.size())));
    });
  }
}

TEST_P(ReduceCalls, ALaunchTakesNewPointersAndExtents) {
  for (const Form& form : sum_forms(axes(-1))) {
    Arena arena(device());
    const View x = arena.small_values(f32, {{3, 512}});
    const View y = arena.allocate(f32, {{3}});
    const weft::Launch launch = form.prepare(device(), out(y), in(x), {});
    EXPECT_TRUE(arena.matches());
    launch(stream());
    expect_reduced(arena, y, x, axes(-1), sum_of);

    const std::int64_t compiles = weft::cache_counters().compiles;
    for (const Dims& shape : {Dims{3, 512}, Dims{2, 5, 13}, Dims{split_count}, Dims{50, 1}}) {
      const View other = arena.small_values(f32, {shape});
      const View sums = arena.allocate(f32, {kept_shape(shape, axes(-1))});
      launch(stream(), out(sums), in(other));
      expect_reduced(arena, sums, other, axes(-1), sum_of);
    }
    EXPECT_EQ(weft::cache_counters().compiles, compiles);
    EXPECT_FALSE(launch.accepts(out(y), in(x.slice(0, 0, 2))));
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(ReduceCalls, ALaunchEitherRefusesALayoutOrGetsItRight) {
  Random random(11);
  const Form form = sum_forms(axes(0))[1];
  int accepted = 0;
  for (const Dims& first : {Dims{8, 64}, Dims{8, 67}, Dims{600, 1}, Dims{600, 3}}) {
    Arena prepared(device());
    const weft::Launch launch = form.prepare(device(), out(prepared.allocate(f32, {{first[1]}})),
                                             in(prepared.small_values(bf16, {first})), {});
    for (int trial = 0; trial < 40; ++trial) {
      const Dims shape = {std::array{1, 9, 70}[random() % 3], std::array{1, 3, 40}[random() % 3]};
      Arena arena(device());
      const View x = arena.small_values(bf16, random_layout(random, shape, bf16, false));
      const View y = arena.allocate(f32, random_layout(random, {shape[1]}, f32, false));
      if (launch.accepts(out(y), in(x))) {
        ++accepted;
        launch(stream(), out(y), in(x));
        expect_reduced(arena, y, x, axes(0), sum_of);
      } else {
        EXPECT_TRUE(refuses([&] { launch(stream(), out(y), in(x)); }, {"prepared"}));
      }
      ASSERT_TRUE(arena.matches()) << first[0] << " by " << first[1] << ", trial " << trial;
    }
  }
  EXPECT_GT(accepted, 60);
}

/// Values whose sum differs in its last bits with almost any change of order.
Tensor rough_values(const weft::Device& device, std::int64_t count) {
  Random random(count);
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::normal_distribution<float>()(random); });
  return Tensor::from(device, values);
}

TEST_P(ReduceCalls, BatchInvariantBitsFollowOnlyTheReducedExtents) {
  const int usual_threads = omp_get_max_threads();
  for (const Dims& reduced :
       {Dims{1, 5}, Dims{1, 150}, Dims{1, 1000}, Dims{12, 44}, Dims{1, 20'011}}) {
    const Tensor values = rough_values(device(), reduced[0] * reduced[1]);
    const View row = values.reshape({1, reduced[0], reduced[1]});
    for (const Form& form : sum_forms(axes(1, 2))) {
      const auto sums = [&](const View& x) {
        copy_lambda(f32).run(stream(), out(x), in(row));
        const Tensor y(device(), f32, {x.shape()[0]});
        form.run(stream(), out(y), in(x), {.batch_invariant = true});
        return y.to_vector<float>();
      };
      const int rows = row.size() > 1000 ? 4 : 37;
      const Tensor room(device(), f32, {(rows * row.size()) + 1});
      const View batch = room.slice(0, 1, room.size());
      const std::vector<float> expected(rows,
                                        sums(room.slice(0, 0, row.size()).reshape(row.shape()))[0]);
      omp_set_num_threads(3);
      EXPECT_EQ(sums(batch.reshape({rows, reduced[0], reduced[1]})), expected) << form.name;
      omp_set_num_threads(usual_threads);
      EXPECT_EQ(sums(batch.reshape({reduced[1], reduced[0], rows}).permute({2, 1, 0}).flip(2)),
                expected)
          << form.name << ", as columns of " << row.size();
    }
  }
}

TEST_P(ReduceCalls, TheSameCallGivesTheSameBitsOnAnyNumberOfThreads) {
  const int usual_threads = omp_get_max_threads();
  const Tensor x = rough_values(device(), 3LL * 50'021);
  const Tensor y(device(), f32, {3});
  std::vector<std::vector<float>> results;
  for (const int threads : {1, 2, 4}) {
    omp_set_num_threads(threads);
    sum_forms(axes(0))[0].run(stream(), out(y), in(x.reshape({-1, 3})));
    results.push_back(y.to_vector<float>());
  }
  omp_set_num_threads(usual_threads);
  EXPECT_EQ(results, std::vector(3, results[0]));
}

}  // namespace
}  // namespace test
