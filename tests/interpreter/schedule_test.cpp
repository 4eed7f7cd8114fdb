// Random graphs give what their schedules give, whichever target those are for.
#include <gtest/gtest.h>

#include "fusion/graph/shapes.hpp"
#include "fusion/graph/trace.hpp"
#include "fusion/merge/merge.hpp"
#include "tests/interpreter/interpreter.hpp"
#include "tests/interpreter/random_graph.hpp"

namespace test::interpreter {
namespace {

using weft::DType;
using weft::View;

constexpr int graphs_in_batch = 250;

/// Its axes may be in any order, and its rows may be padded, reversed or misaligned.
View random_view(Random& random, DType dtype, const Dims& shape) {
  if (shape.empty() || below(random, 2) == 0) {
    return View::placeholder(dtype, shape);
  }
  const int last = shape.size() - 1;
  const int nearest = below(random, 3) == 0 ? below(random, shape.size()) : last;
  const int skipped = pick(random, {0, 0, 1, 8});
  Dims whole = shape;
  std::vector<i64> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[nearest], order[last]);
  std::swap(whole[nearest], whole[last]);
  whole[last] += skipped;
  const View view =
      View::placeholder(dtype, whole).slice(last, skipped, std::nullopt).permute(order);
  return below(random, 6) == 0 ? view.flip(below(random, shape.size())) : view;
}

BufferLayout layout_of(const weft::Operand& operand) {
  return {operand.view().shape(), operand.view().strides()};
}

weft::detail::Forced random_choices(Random& random) {
  weft::detail::Forced forced;
  if (below(random, 4) != 0) {
    forced.nests = true;
    forced.looping_threads = pick(random, {32, 256, 4096});
  }
  if (below(random, 2) == 0) {
    forced.nest = {below(random, 4) != 0, pick(random, {1, 2, 4, 8, 16}), pick(random, {1, 2, 4}),
                   below(random, 4) == 0};
  }
  return forced;
}

void check(const fusion::ScheduleRequest& request, const fusion::Schedule& schedule,
           const std::vector<Elements>& inputs, const std::vector<Elements>& expected) {
  Memory memory(request.overwritten_by);
  for (int i = 0; i < request.inputs.size(); ++i) {
    memory.fill_input(i, layout_of(request.inputs[i]), inputs[i]);
  }
  for (const fusion::Stage& stage : schedule.stages) {
    stage.nest ? run_nest(stage, memory) : run_plain_stage(stage, memory);
  }
  for (int i = 0; i < request.outputs.size(); ++i) {
    const fusion::Buffer output{fusion::Buffer::Owner::output, i};
    require(memory.written_to(output) == std::ssize(expected[i]),
            "nothing but an output's elements is written");
    const auto is_close = [](double a, double b) {
      return std::abs(a - b) <= 1e-7 * (1 + std::abs(b));
    };
    require(std::ranges::equal(memory.read(output, layout_of(request.outputs[i])), expected[i],
                               is_close),
            "an output has its node's value");
  }
}

/// Returns whether the graph had a merged schedule too.
bool check_graph(int seed) {
  Random random(seed);
  const Dims base = pick<Dims>(random, {{7},
                                        {203},
                                        {5, 3},
                                        {4, 16},
                                        {70, 4},
                                        {3, 136},
                                        {16, 32},
                                        {67, 6},
                                        {2, 5, 8},
                                        {3, 4, 12},
                                        {9, 8, 4},
                                        {2, 3, 4, 6}});
  const std::vector<Dims> given_shapes = {
      base, weft::detail::with_ones(base, below(random, 1 << base.size()))};
  weft::Inputs inputs = weft::in();
  std::vector<Elements> data;
  for (const Dims& shape : given_shapes) {
    inputs.push_back(
        random_view(random, pick(random, {DType::f32, DType::bf16, DType::f64}), shape));
    std::ranges::generate(data.emplace_back(BufferLayout(shape).size()),
                          [&] { return below(random, 12) - 2; });
  }
  fusion::Graph graph =
      weft::detail::Trace::of({-1,
                               [&](std::span<const weft::Value> given) {
                                 return random_results(random, given, given_shapes);
                               }},
                              inputs, DType::f32);
  simplify(graph);
  const std::vector<Dims> shapes = infer_shapes(graph, inputs);
  weft::Outputs outputs = weft::out();
  std::vector<int> overwritten_by = {-1, -1};
  for (const int id : graph.outputs) {
    const bool is_in_place = shapes[id] == base && overwritten_by[0] < 0 && below(random, 2) == 0;
    overwritten_by[0] = is_in_place ? outputs.size() : overwritten_by[0];
    outputs.push_back(is_in_place ? inputs[0].view()
                                  : random_view(random, graph.nodes[id].dtype, shapes[id]));
  }
  const weft::Target target =
      weft::Target::parse(pick(random, {"sm_90", "sm_90", "gfx942", "host"}));
  const weft::detail::Forced forced = random_choices(random);
  const fusion::ScheduleRequest request{graph,          shapes, outputs, inputs,
                                        overwritten_by, target, false,   forced};
  const std::vector<Elements> expected = run_graph(request, data);
  const fusion::Schedule plain = make_schedule(request);
  const fusion::Schedule merged =
      merged_if_cheaper(request, {plain, cost_of(request, plain)}).schedule;
  EXPECT_NO_THROW(check(request, plain, data, expected)) << "seed " << seed << "\n" << print(graph);
  if (merged.is_merged) {
    EXPECT_NO_THROW(check(request, merged, data, expected)) << "seed " << seed << "\n"
                                                            << print(graph);
  }
  return merged.is_merged;
}

class InterpretedSchedules : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(Batch, InterpretedSchedules, testing::Range(0, 8));

TEST_P(InterpretedSchedules, GiveWhatTheirGraphsGive) {
  int merged = 0;
  for (int i = 0; i < graphs_in_batch && !HasFailure(); ++i) {
    merged += check_graph((GetParam() * graphs_in_batch) + i) ? 1 : 0;
  }
  EXPECT_GT(merged, graphs_in_batch / 2);
}

}  // namespace
}  // namespace test::interpreter
