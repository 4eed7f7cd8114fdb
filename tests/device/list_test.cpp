// Maps and reductions over lists, in every form.
#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::all_axes;
using weft::Dims;
using weft::each;
using weft::in;
using weft::out;
using weft::View;
using Views = std::vector<View>;
using enum weft::DType;

/// Empty, of one element, short, of several blocks, misaligned, of two axes, and transposed.
const std::vector<Layout> mixed_layouts = {
    {{0}}, {{}}, {{3}}, {{5003}}, {{777}, std::nullopt, 4}, {{6, 8}}, {{5, 7}, Dims{1, 5}}};

Views list_of(Arena& arena, weft::DType dtype, const std::vector<Layout>& layouts) {
  Views views;
  views.reserve(layouts.size());
  for (const Layout& layout : layouts) {
    views.push_back(arena.small_values(dtype, layout));
  }
  return views;
}

/// The same shapes, all dense and aligned.
Views dense_like(Arena& arena, weft::DType dtype, const Views& model) {
  Views views;
  for (const View& view : model) {
    views.push_back(arena.small_values(dtype, {view.shape()}));
  }
  return views;
}

Group joined_values(const Arena& arena, const Views& views) {
  Group all;
  for (const View& view : views) {
    std::ranges::copy(view.size() == 0 ? Group() : arena.initial(view), std::back_inserter(all));
  }
  return all;
}

void expect_butterflies(Arena& arena, const Views& sums, const Views& differences, const Views& a,
                        const Views& b) {
  for (std::size_t set = 0; set < a.size(); ++set) {
    if (a[set].size() != 0) {
      arena.expect(sums[set], {a[set], b[set]}, [](auto x, auto /*i*/) { return x[0] + x[1]; });
      arena.expect(differences[set], {a[set], b[set]},
                   [](auto x, auto /*i*/) { return x[0] - x[1]; });
    }
  }
}

WEFT_DEVICE_SUITE(Lists);

TEST_P(Lists, SetsOfAnySizeAndLayoutAreMapped) {
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const Views a = list_of(arena, f32, mixed_layouts);
    const Views b = list_of(arena, f32, mixed_layouts);
    const Views in_step = list_of(arena, f32, mixed_layouts);
    const Views dense = dense_like(arena, f32, a);
    form.run(stream(), out(each(a), each(in_step)), in(each(a), each(b)));
    expect_butterflies(arena, a, in_step, a, b);
    const Views c = list_of(arena, f32, mixed_layouts);
    form.run(stream(), out(each(dense), each(c)), in(each(c), each(b)));
    expect_butterflies(arena, dense, c, c, b);
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Lists, ManySetsTakeSeveralTables) {
  const int sets = device().target().argument_bytes / 24;
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const auto rows_of = [&](const View& matrix) {
      Views rows;
      for (int set = 0; set < sets; ++set) {
        rows.push_back(matrix.select(0, set).slice(0, 0, 1 + (set % 8)));
      }
      return rows;
    };
    const Views a = rows_of(arena.small_values(f32, {{sets, 8}}));
    const Views b = rows_of(arena.small_values(f32, {{sets, 8}}));
    form.prepare(device(), out(each(a), each(b)), in(each(a), each(b)), {})(stream());
    expect_butterflies(arena, a, b, a, b);
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Lists, OtherOperandsAreOneElementOrTheWhole) {
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const Views a = list_of(arena, f32, {{{40}}, {{2, 3}, Dims{1, 2}}, {{9}}});
    const Views scales = list_of(arena, f32, {{{}}, {{3}}, {{1}}});
    const View flat = arena.allocate(f32, {{55}});
    const Views skipped = dense_like(arena, f32, a);
    const View flags = arena.with_values(i32, {0, 1});
    form.run(stream(),
             out(masked(flat, flags.select(0, 1)), masked(each(skipped), flags.select(0, 0))),
             in(each(a), each(scales)));
    for (const auto& [set, first] : {std::pair{0, 0}, {1, 40}, {2, 46}}) {
      arena.expect(flat.slice(0, first, first + a[set].size()).reshape(a[set].shape()),
                   {a[set], scales[set]}, [](auto x, auto /*i*/) { return x[0] + x[1]; });
    }
    const View shared = arena.small_values(f32, {{1, 1}});
    const Views sums = dense_like(arena, f32, a);
    const Views differences = dense_like(arena, f32, a);
    form.run(stream(), out(each(sums), each(differences)), in(each(a), shared));
    expect_butterflies(arena, sums, differences, a, Views(3, shared.reshape({})));
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Lists, TheIndexGoesOnFromSetToSet) {
  Arena arena(device());
  const Views x = list_of(arena, f32, mixed_layouts);
  const Views y = dense_like(arena, f64, x);
  indexed_lambda().run(stream(), out(each(y)), in(each(x)));
  std::int64_t first = 0;
  for (std::size_t set = 1; set < x.size(); first += x[set++].size()) {
    arena.expect(y[set], {x[set]}, [&](auto v, std::int64_t i) {
      return static_cast<Real>(first + i) + (v[0] * Real{0.5});
    });
  }
  EXPECT_TRUE(arena.matches());
}

TEST_P(Lists, AReductionGoesAcrossAllSets) {
  for (const bool invariant : {false, true}) {
    for (const Form& form : sum_forms(all_axes)) {
      Arena arena(device());
      Views x = list_of(arena, f32, mixed_layouts);
      x.push_back(arena.small_values(f32, {{4000}, Dims{3}}));
      const View totals = arena.allocate(f32, {{2}});
      form.run(stream(), out(totals.select(0, 0)), in(each(x)), {.batch_invariant = invariant});
      form.run(stream(), out(totals.select(0, 1)), in(each(Views())));
      arena.expect(totals, {sum_of(joined_values(arena, x)), 0});
      EXPECT_TRUE(arena.matches()) << form.name;
    }
  }
}

TEST_P(Lists, EachSetCanHaveItsOwnResults) {
  constexpr weft::detail::Forced few{.launch_room = 2048, .batch_sets = 2};
  for (const Form& form : moment_forms(all_axes)) {
    Arena arena(device());
    const Views x = list_of(arena, f32, mixed_layouts);
    const View scaled = arena.allocate(f64, {{x.size()}});
    const Views weighted = list_of(arena, i64, std::vector<Layout>(x.size(), {{}}));
    Group sums;
    for (std::size_t set = 0; set < x.size(); ++set) {
      const Group values = arena.initial(x[set]);
      Number total = static_cast<Real>(values.size());
      for (std::size_t i = 0; i < values.size(); ++i) {
        total += values[i] * static_cast<Real>(i);
      }
      sums.push_back(sum_of(values) * Real{6});
      arena.expect(weighted[set], {total});
    }
    arena.expect(scaled, sums);
    form.run(stream(), out(scaled, each(weighted)), in(each(x), 2.F, 3.F), {.forced = &few});
    EXPECT_TRUE(arena.matches()) << form.name;
    EXPECT_TRUE(refuses(
        [&] {
          form.run(stream(), out(scaled.slice(0, 1, {}), each(weighted)), in(each(x), 2.F, 3.F));
        },
        {"output 0 has shape [6]", "each of its 7 sets"}));
  }
}

TEST_P(Lists, AReducerGetsItsScalarsTheCountAndTheIndex) {
  for (const Form& form : moment_forms(all_axes)) {
    Arena arena(device());
    const Views a = list_of(arena, f32, mixed_layouts);
    const Views b = dense_like(arena, f32, a);
    const View products = arena.allocate(f64, {});
    const View weighted = arena.allocate(i64, {{1}});
    const auto inputs = in(each(a), each(b), 0.5F);
    // Only a compiler can tell how much source text needs.
    const std::size_t bytes =
        missing_compiler(device().target())
            ? 4096
            : form.plan(device().target(), out(products, weighted), inputs, {}).workspace_bytes();
    const weft::Tensor workspace(device(), u8, {bytes + 1});
    form.prepare(device(), out(products, weighted), inputs,
                 {.workspace = weft::Workspace{workspace.data(), bytes}})(stream());
    const Group all_a = joined_values(arena, a);
    const Group all_b = joined_values(arena, b);
    Number product = 0;
    auto moment = static_cast<Real>(all_a.size());
    for (std::size_t i = 0; i < all_a.size(); ++i) {
      product += all_a[i] * all_b[i] * Real{0.5};
      moment += all_a[i].real() * static_cast<Real>(i);
    }
    arena.expect(products, {product});
    arena.expect(weighted, {moment});
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Lists, BadSetsAreRefusedByNameAndNothingIsWritten) {
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const Views a = list_of(arena, f32, {{{8}}, {{8}}, {{2, 4}}});
    const Views b = dense_like(arena, f32, a);
    const auto refused = [&](const weft::Operand& last,
                             std::initializer_list<std::string_view> parts) {
      return refuses([&] { form.run(stream(), out(each(a), each(b)), in(each(a), last)); }, parts);
    };
    const View free = arena.allocate(f32, {{8}});
    EXPECT_TRUE(refused(each(Views{b[0], b[1]}), {"input 1 is a list of 2 views", "list of 3"}));
    EXPECT_TRUE(refused(each(Views{b[0], b[1], free}), {"input 1 of set 2", "[8]", "[2, 4]"}));
    EXPECT_TRUE(
        refused(each(Views{b[0], b[0], b[2]}), {"output 1 of set 0 overlaps input 1 of set 1"}));
    EXPECT_TRUE(
        refused(each(Views{b[0], View(nullptr, f32, {8}), b[2]}), {"input 1 of set 1 has a null"}));
    EXPECT_TRUE(refused(a[1].select(0, 3), {"output 0 of set 1 overlaps input 1"}));
    EXPECT_TRUE(refused(free, {"input 1 has shape [8]", "[24]"}));
    const Views twice = {free, free, b[2]};
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(each(a), each(twice)), in(each(a), 1.F)); },
                        {"output 1 of set", "overlaps output 1 of set"}));
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Lists, SetsMayInterleaveIfTheyShareNoByte) {
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const View matrix = arena.small_values(f32, {{50, 4}});
    const Views a = {matrix.select(1, 0), matrix.select(1, 1)};
    const Views b = {matrix.select(1, 2), matrix.select(1, 3)};
    form.run(stream(), out(each(a), each(b)), in(each(a), each(b)));
    expect_butterflies(arena, a, b, a, b);
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST_P(Lists, ALaunchTakesOtherListsThatNeedNoNewKernel) {
  for (const Form& form : selecting_forms()) {
    Arena arena(device());
    const Views a = list_of(arena, f32, {{{16}}, {{24}}});
    const Views b = dense_like(arena, f32, a);
    const weft::Launch launch =
        form.prepare(device(), out(each(a), each(b)), in(each(a), each(b)), {});
    const Views c = list_of(arena, f32, {{{5}}, {{700}}, {{2}}});
    const Views d = dense_like(arena, f32, c);
    launch(stream(), out(each(c), each(d)), in(each(c), each(d)));
    expect_butterflies(arena, c, d, c, d);
    EXPECT_FALSE(launch.accepts(out(a[0], b[0]), in(a[0], b[0])));
    EXPECT_TRUE(arena.matches()) << form.name;
  }
}

TEST(ListPlans, ThousandsOfSetsTakeAFewLaunches) {
  Views a;
  Views b;
  const View memory = View::placeholder(f32, {2, 3000, 1024});
  for (int set = 0; set < 3000; ++set) {
    a.push_back(memory.select(0, 0).select(0, set).slice(0, set % 3, 1000));
    b.push_back(memory.select(0, 1).select(0, set).slice(0, set % 3, 1000));
  }
  const weft::Plan plan = selecting_forms().back().plan(
      weft::Target::parse("sm_90"), out(each(a), each(b)), in(each(a), each(b)), {});
  EXPECT_EQ(plan.launches(), 3);
  EXPECT_EQ(vector_bytes(plan), (Widths{16, 16, 16, 16}));
  EXPECT_EQ(plan.bytes_moved(), 4 * 4 * 3000 * 999);
  EXPECT_TRUE(refuses([&] { each(Views{a[0], a[1].bit_cast(i32)}); }, {"set 1 is i32", "f32"}));
}

TEST(ListPlans, SetsOfManyLayoutsShareAFewKernels) {
  Views a;
  Views b;
  const View memory = View::placeholder(f32, {2, 700, 16, 64});
  for (int set = 0; set < 700; ++set) {
    const auto part = [&](int side, int style) {
      const View rows = memory.select(0, side).select(0, set).slice(0, 0, 1 + (set % 5));
      const int step = 1 + (style % 3);
      const View view = rows.slice(1, style % 4, (style % 4) + (step * (1 + (set % 19))), step);
      return style % 5 == 0 ? view.flip(1) : view;
    };
    a.push_back(part(0, set));
    b.push_back(part(1, set / 7));
  }
  const weft::Plan plan = selecting_forms().back().plan(
      weft::Target::parse("sm_90"), out(each(a), each(b)), in(each(a), each(b)), {});
  EXPECT_LE(weft::detail::PlanDetails::of(plan).facts.sources.size(), 4U);
}

TEST(ListPlans, EveryColumnOfAMatrixMayBeASet) {
  const weft::Tensor matrix(weft::Device::host(), f32, {64, 10000});
  Views columns;
  for (int column = 0; column < 10000; ++column) {
    columns.push_back(matrix.select(1, column));
  }
  const auto plan = [&] {
    copy_source().plan(weft::Target::parse("sm_90"), out(each(columns)), in(each(columns)), {});
  };
  EXPECT_NO_THROW(plan());
  columns[9000] = columns[17];
  EXPECT_TRUE(refuses(plan, {"set 17", "set 9000"}));
}

TEST(ListPlans, AReductionIsOfWholeSets) {
  const Views x = {View::placeholder(f32, {4})};
  const auto plan = [&](const weft::Axes& axes, const weft::Outputs& outputs) {
    return [=] { sum_forms(axes)[1].plan(weft::Target::parse("sm_90"), outputs, in(each(x)), {}); };
  };
  EXPECT_TRUE(refuses(plan(all_axes, out(each(x))), {"output 0 has shape [4]", "one for each"}));
  EXPECT_TRUE(refuses(plan(weft::axes(), out(x[0])), {"all_axes"}));
}

}  // namespace
}  // namespace test
