// What a fusion's operations mean, at their edges.
#include <cfloat>
#include <climits>
#include <cmath>
#include <numeric>

#include "tests/support/fusion_fixture.hpp"
#include "weft/device/math/philox.hpp"

namespace test {
namespace {

using weft::axes;
using weft::Dims;
using weft::DType;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Philox;
using weft::Tensor;
using weft::Value;
using weft::View;
using enum weft::DType;

constexpr Real inf = std::numeric_limits<Real>::infinity();
constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();

class Fusions : public FusionTest {};
WEFT_ON_EACH_DEVICE(Fusions);

TEST_P(Fusions, IntegerOperationsAreDefinedEverywhere) {
  EXPECT_TRUE(gives(
      [](Value a, Value b) {
        const Value bytes = cast(a, u8);
        const Value wide = cast(a, i64);
        return std::array{a % b,
                          floor_divide(a, b),
                          (a * 0) + (Value(INT_MIN) % -1),
                          a * a,
                          bytes << 32,
                          wide >> 64,
                          wide << -1,
                          ~bytes,
                          bytes < 300 && !(bytes == -6)};
      },
      {{i32, {-6, 6, -7, INT_MIN}}, {i32, {5, -5, 3, -1}}},
      {{i32, {4, -4, 2, 0}},
       {i32, {-2, -2, -3, INT_MIN}},
       {i32, Group(4, 0)},
       {i64, {36, 36, 49, 0}},
       {i32, Group(4, 0)},
       {i64, {-1, 0, -1, -1}},
       {i64, Group(4, 0)},
       {i32, {5, 249, 6, 255}},
       {boolean, Group(4, 1)}}));
}

TEST_P(Fusions, FloatsRoundOnlyAtACastOrAStore) {
  EXPECT_TRUE(gives(
      [](Value x, Value missing, Value z) {
        const Value always = x > 0;
        return std::array{cast(x * x, bf16) - 1.015625,
                          (x * x) - 1.015625,
                          clamp(missing, 0, 1),
                          maximum(0, missing),
                          where(always, -0.0, x),
                          where(always, -INFINITY, NAN),
                          abs(z),
                          imag(conj(z) * make_complex(x, 0) / 2)};
      },
      {{bf16, {1.0078125}}, {f32, {nan}}, {c128, {{1, DBL_MAX / 2}}}},
      {{f32, {0}},
       {f32, {0x1p-14L}},
       {f32, {nan}},
       {f32, {nan}},
       {f32, {-0.L}},
       {f32, {-inf}},
       {f64, {DBL_MAX / 2}},
       {f64, {-DBL_MAX / 4 * 1.0078125}}}));
}

TEST_P(Fusions, ALastCastRoundsWhateverTheOutputsDtype) {
  const Fusion rounded([](Value x) { return cast(weft::concatenate({x, -x}, 0), bf16); });
  for (const DType stored : {bf16, f32, f16, bf16}) {
    EXPECT_TRUE(run(rounded, {{f32, {1 + 0x1p-9L}}}, {{stored, {1, -1}}})) << name_of(stored);
  }
  EXPECT_TRUE(gives([](Value x) { return std::pair{cast(x, i8), cast(cast(x, i8), i16)}; },
                    {{f32, {300, -1.5, nan}}}, {{i8, {127, -1, 0}}, {i16, {127, -1, 0}}}));
}

TEST_P(Fusions, SoftmaxMeetsInfinities) {
  const Fusion softmax([](Value x) { return weft::softmax(x, -1); });
  EXPECT_TRUE(run(softmax, {{f32, {0, -inf}}}, {{f32, {1, 0}}}));
  EXPECT_TRUE(run(softmax, {{f32, {0, inf}}}, {{f32, {nan, nan}}}));
  EXPECT_TRUE(run(softmax, {{f32, {-inf, -inf}}}, {{f32, {nan, nan}}}));
  EXPECT_TRUE(run(softmax, {{f32, {}}}, {{f32, {}}}));
  Group row(65536, -inf);
  Group one_hot(row.size(), 0);
  row.back() = 0;
  one_hot.back() = 1;
  EXPECT_TRUE(run(softmax, {{f32, row}}, {{f32, one_hot}}));
}

TEST_P(Fusions, LayerNormSurvivesAMeanFarFromZero) {
  const Fusion layer_norm([](Value x, Value eps) {
    return (x - mean(x, axes(-1), keep_dims)) * rsqrt(var(x, axes(-1), 0, keep_dims) + eps);
  });
  std::vector<float> values(16);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = 1448.87F + (1.79F * static_cast<float>(i * 7 % 16) / 15);
  }
  const double mean = std::accumulate(values.begin(), values.end(), 0.) / 16;
  double variance = 0;
  for (const float value : values) {
    variance += (value - mean) * (value - mean) / 16;
  }
  const Tensor x = Tensor::from(device(), values);
  layer_norm(stream(), out(x), in(x, 1e-5));
  const std::vector<float> found = x.to_vector<float>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_NEAR(found[i], (values[i] - mean) / std::sqrt(variance + 1e-5), 2e-3);
  }
}

TEST_P(Fusions, InPlaceGivesWhatOutOfPlaceWould) {
  const Fusion transpose([](Value x) { return permute(x, {1, 0}); });
  const Fusion swap_halves([](Value x) {
    const std::vector<Value> halves = split(x, 0, 2);
    return weft::concatenate({halves[1], halves[0]}, 0);
  });
  Arena arena(device());
  const View a = arena.small_values(f32, {{70, 70}});
  const View b = arena.small_values(f32, {{2, 500}});
  transpose(stream(), out(a), in(a));
  swap_halves(stream(), out(b), in(b));
  arena.expect(a, arena.initial(a.permute({1, 0})));
  arena.expect(b, arena.initial(b.flip(0)));
  EXPECT_TRUE(arena.matches());
  EXPECT_GE(transpose.plan(device().target(), out(a), in(a)).workspace_bytes(), a.size())
      << "the input is copied first";
}

TEST_P(Fusions, MoreOperandsThanAKernelTakes) {
  const Fusion taps([](Value x) {
    Value total = 0;
    for (int tap = 0; tap < 40; ++tap) {
      total += slice(x, 0, tap, tap + 2);
    }
    return total;
  });
  Group ramp(41);
  std::ranges::generate(ramp, [next = 0.L]() mutable { return next++; });
  EXPECT_TRUE(run(taps, {{f32, ramp}}, {{f32, {780, 820}}}));
}

TEST_P(Fusions, ALongProgramGivesWhatItsStepsDo) {
  const auto repeated = [](int steps) {
    return Fusion([steps](Value a) {
      for (int i = 0; i < steps; ++i) {
        a = tanh(a) + sin(a) + exp(-abs(a));
        a = a - max(a, axes(-1), keep_dims);
      }
      return a;
    });
  };
  std::vector<float> values(74);
  std::iota(values.begin(), values.end(), -30.F);
  const Tensor at_once = Tensor::from(device(), values, {2, 37});
  const Tensor in_steps = Tensor::from(device(), values, {2, 37});
  repeated(15)(stream(), out(at_once), in(at_once));
  const Fusion one_step = repeated(1);
  for (int i = 0; i < 15; ++i) {
    one_step(stream(), out(in_steps), in(in_steps));
  }
  EXPECT_EQ(at_once.to_vector<float>(), in_steps.to_vector<float>());
}

TEST_P(Fusions, ALaunchTakesNewOperandsOrRefusesThem) {
  const Fusion centre([](Value x, Value gain) { return (x - max(x, axes(1), keep_dims)) * gain; });
  Arena arena(device());
  const View first = arena.small_values(f32, {{3, 64}});
  const weft::Launch launch = centre.prepare(device(), out(first), in(first, 2.F));
  EXPECT_TRUE(arena.matches());
  const std::int64_t compiles = weft::cache_counters().compiles;
  const View other = arena.small_values(f32, {{70, 64}});
  const View y = arena.allocate(f32, {{70, 64}});
  launch(stream());
  launch(stream(), out(y), in(other, 3.F));
  EXPECT_FALSE(launch.accepts(out(y), in(arena.small_values(f16, {{70, 64}}), 3.F)));
  EXPECT_EQ(weft::cache_counters().compiles, compiles);
  for (const auto& [output, input, gain] : {std::tuple(first, first, 2), std::tuple(y, other, 3)}) {
    Group expected;
    for (const Group& row : groups_of(arena, input, axes(1))) {
      for (const Number value : row) {
        expected.emplace_back((value - row[static_cast<int>(argmax_of(row).real())]).real() * gain);
      }
    }
    arena.expect(output, expected);
  }
  EXPECT_TRUE(arena.matches());
}

TEST(Philox, GivesRandom123sKnownAnswers) {
  using Words = std::array<unsigned, 4>;
  const auto block = [](std::uint64_t key, std::uint64_t low, std::uint64_t high) {
    return std::to_array(weft::detail::philox_block(key, low, high).lane);
  };
  EXPECT_EQ(block(0, 0, 0), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(block(~0ULL, ~0ULL, ~0ULL), (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(block(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST_P(Fusions, RandomNumbersFollowTheLogicalIndexAndTheDraw) {
  const Fusion draw([](Value x, Value p, Value generator) {
    const Value bits = random_bits(x, generator);
    return std::array{bits, dropout(x, p, generator), normal(x, generator)};
  });
  constexpr std::uint64_t seed = 0x299f31d0a4093822;
  constexpr std::uint64_t offset = 0xffffffff;
  const Tensor state = Tensor::from(device(), std::vector<std::uint64_t>{seed, offset - 7});
  const weft::PhiloxInMemory in_memory{state.data<std::uint64_t>(), 7};
  for (const auto& generator : std::array<weft::Operand, 2>{Philox{seed, offset}, in_memory}) {
    Arena arena(device());
    const View x = arena.small_values(f32, {{5, 37}});
    const View bits = arena.allocate(u32, {{37, 5}}).permute({1, 0}).flip(1);
    const View dropped = arena.allocate(f32, {{5, 37}});
    const Tensor normals(device(), f32, {5, 37});
    draw(stream(), out(bits, dropped, normals), in(x, 0.5, generator));
    EXPECT_EQ(draw.draws(in(x, 0.5, generator)), 4);

    const auto word = [&](int number, std::int64_t index) {
      return weft::detail::philox_block(seed, offset + number, index / 4).lane[index % 4];
    };
    const auto uniform = [&](int number, std::int64_t index) {
      return (word(number, index) >> 8) * 0x1p-24;
    };
    arena.expect(bits, {}, [&](auto /*x*/, std::int64_t index) { return word(0, index); });
    arena.expect(dropped, {x}, [&](auto v, std::int64_t index) {
      return uniform(1, index) >= 0.5 ? v[0] * 2.L : 0;
    });
    EXPECT_TRUE(arena.matches());
    const std::vector<float> found = normals.to_vector<float>();
    for (int i = 0; i < x.size(); ++i) {
      ASSERT_NEAR(found[i],
                  std::sqrt(-2 * std::log(1 - uniform(2, i))) * std::cos(2 * M_PI * uniform(3, i)),
                  1e-5);
    }
  }
}

TEST_P(Fusions, ShardsDrawWhatTheWholeWould) {
  const Fusion draw([](Value x, Value generator) { return random_bits(x, generator); });
  constexpr Philox generator{7, 9};
  const Dims whole = {6, 64};
  Arena arena(device());
  const View bits = arena.allocate(u32, {whole});
  // The second starts within a block of four, and the third is peeled.
  for (const auto& [first, end] : {std::pair(0, 16), std::pair(16, 22), std::pair(22, 64)}) {
    const View part = bits.slice(1, first, end);
    draw(stream(), out(part), in(part, weft::shard(generator, whole, {0, first})));
  }
  arena.expect(bits, {}, [&](auto /*x*/, std::int64_t index) {
    return weft::detail::philox_block(generator.seed, generator.offset, index / 4).lane[index % 4];
  });
  EXPECT_TRUE(
      refuses([&] { draw(stream(), out(bits), in(bits, weft::shard(generator, whole, {1, 0}))); },
              {"input 1 is a shard at [1, 0] of [6, 64]", "draw of shape [6, 64]"}));
  EXPECT_TRUE(refuses([&] { weft::shard(generator, whole, {0}); }, {"differ in rank"}));
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
