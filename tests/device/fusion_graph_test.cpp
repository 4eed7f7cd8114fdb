// Random graphs on random layouts, against an interpreter. Their values are small whole numbers, so
// every order of operations gives the same result.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/array.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/random_layout.hpp"

namespace test {
namespace {

using weft::Value;
using weft::View;
using enum weft::DType;
using Values = std::vector<Value>;

WEFT_DEVICE_SUITE(FusedGraphs);

/// Each step makes one value from earlier ones, for weft and for the interpreter.
class RandomGraph {
 public:
  RandomGraph(Random& random, std::vector<Array> inputs, bool only_rows)
      : random_(random), arrays_(std::move(inputs)), only_rows_(only_rows) {}

  void grow() {
    constexpr std::array all = {
        &RandomGraph::add_pointwise, &RandomGraph::add_pointwise,   &RandomGraph::add_reduction,
        &RandomGraph::add_index,     &RandomGraph::add_permute,     &RandomGraph::add_slice,
        &RandomGraph::add_reshape,   &RandomGraph::add_concatenate, &RandomGraph::add_gather};
    for (const std::size_t before = steps_.size(); steps_.size() == before;) {
      const int operand = pick();
      if (arrays_[operand].rank() > 0) {
        (this->*all.at(random_() % (only_rows_ ? 4 : all.size())))(operand,
                                                                   Array(arrays_[operand]));
      }
    }
  }

  const Array& array(int id) const { return arrays_[id]; }
  int size() const { return static_cast<int>(arrays_.size()); }

  weft::Fusion fusion(const std::vector<int>& outputs) const {
    return weft::Fusion([this, outputs](std::span<const Value> inputs) {
      Values values;
      for (const Value& input : inputs) {
        values.push_back(cast(input, f64));
      }
      for (const auto& step : steps_) {
        values.push_back(step(values));
      }
      Values results;
      for (const int id : outputs) {
        results.push_back(values[id]);
      }
      return results;
    });
  }

 private:
  /// Mostly a recent value, so that graphs are deep.
  int pick() {
    return size() - 1 - static_cast<int>(random_() % (random_() % 3 == 0 ? size() : 2));
  }
  int axis_of(const Array& x) { return static_cast<int>(random_() % x.rank()); }

  void add(Array array, std::function<Value(const Values&)> step) {
    const auto is_large = [](Real value) { return std::abs(value) > 1e9; };
    if (!array.values.empty() && array.values.size() < 8000 &&
        std::ranges::none_of(array.values, is_large)) {
      arrays_.push_back(std::move(array));
      steps_.push_back(std::move(step));
    }
  }

  void add_pointwise(int a, const Array& x) {
    const int b = static_cast<int>(random_() % size());
    const Array y = arrays_[b];
    if (!can_broadcast(x.shape, y.shape)) {
      return;
    }
    if (const auto kind = random_() % 3; kind == 0) {
      add(zip(x, y, [](Real p, Real q) { return p - (2 * q); }),
          [=](const Values& v) { return v[a] - (2 * v[b]); });
    } else if (kind == 1) {
      add(zip(x, y, [](Real p, Real q) { return std::fmod(p * q, 11.L); }),
          [=](const Values& v) { return fmod(cast(v[a], i64) * cast(v[b], i64), 11); });
    } else {
      add(zip(x, y, [](Real p, Real q) { return p < q ? p + 1 : q; }),
          [=](const Values& v) { return where(v[a] < v[b], v[a] + 1, v[b]); });
    }
  }

  void add_reduction(int a, const Array& x) {
    if (only_rows_ && x.shape != arrays_[0].shape) {
      return;
    }
    const unsigned mask = only_rows_ ? 1U << (x.rank() - 1) : random_() % (1U << x.rank());
    const auto keep = only_rows_ || random_() % 3 != 0 ? weft::keep_dims : weft::KeepDims::no;
    const bool is_sum = random_() % 3 != 0;
    Array result = reduce(x, mask, [&](const std::vector<Real>& row) {
      return is_sum ? std::reduce(row.begin(), row.end())
                    : static_cast<Real>(std::ranges::max_element(row) - row.begin());
    });
    weft::Axes axes;
    for (int axis = x.rank() - 1; axis >= 0; --axis) {
      if ((mask >> axis & 1) != 0) {
        axes.named.push_back(axis);
        result.shape.erase(result.shape.begin() + axis,
                           result.shape.begin() + axis + (keep == weft::keep_dims ? 0 : 1));
      }
    }
    add(result,
        [=](const Values& v) { return is_sum ? sum(v[a], axes, keep) : argmax(v[a], axes, keep); });
  }

  void add_index(int a, const Array& x) {
    const int axis = axis_of(x);
    add(Array::generate(x.shape,
                        [&](const Shape& at) { return x.at(at) + at[axis] - x.shape[axis]; }),
        [=](const Values& v) { return v[a] + index_along(v[a], axis) - extent(v[a], axis); });
  }

  void add_permute(int a, const Array& x) {
    Shape order(x.rank());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, random_);
    Shape shape = order;
    std::ranges::transform(order, shape.begin(), [&](std::int64_t axis) { return x.shape[axis]; });
    add(Array::generate(shape,
                        [&](const Shape& at) {
                          Shape from = at;
                          for (int axis = 0; axis < x.rank(); ++axis) {
                            from[order[axis]] = at[axis];
                          }
                          return x.at(from);
                        }),
        [=](const Values& v) { return permute(v[a], order); });
  }

  void add_slice(int a, const Array& x) {
    const int axis = axis_of(x);
    const int step = std::array{1, 2, -1}.at(random_() % 3);
    const std::int64_t start =
        step > 0 ? static_cast<std::int64_t>(random_() % 2) : x.shape[axis] - 1;
    Shape shape = x.shape;
    shape[axis] = step > 0 ? (x.shape[axis] - start + step - 1) / step : x.shape[axis];
    add(Array::generate(shape,
                        [&](Shape at) {
                          at[axis] = start + (at[axis] * step);
                          return x.at(at);
                        }),
        [=](const Values& v) { return slice(v[a], axis, start, std::nullopt, step); });
  }

  void add_reshape(int a, const Array& x) {
    const int axis = axis_of(x);
    const std::int64_t last = x.shape[axis];
    add({{std::ssize(x.values) / last, last}, x.values},
        [=](const Values& v) { return reshape(v[a], {-1, extent(v[a], axis)}); });
  }

  void add_concatenate(int a, const Array& x) {
    const int axis = axis_of(x);
    Shape shape = x.shape;
    shape[axis] *= 2;
    add(Array::generate(
            shape, [&](const Shape& at) { return x.at(at) + (at[axis] < x.shape[axis] ? 0 : 3); }),
        [=](const Values& v) { return weft::concatenate({v[a], v[a] + 3}, axis); });
  }

  /// By its own values, some of which are out of range.
  void add_gather(int a, const Array& x) {
    const int axis = axis_of(x);
    add(Array::generate(x.shape,
                        [&](Shape at) {
                          at[axis] = static_cast<std::int64_t>(x.at(at)) - 1;
                          return at[axis] >= 0 && at[axis] < x.shape[axis] ? x.at(at) : -5;
                        }),
        [=](const Values& v) { return gather(v[a], axis, cast(v[a], i64) - 1, -5); });
  }

  Random& random_;
  std::vector<Array> arrays_;
  bool only_rows_;
  std::vector<std::function<Value(const Values&)>> steps_;
};

class GraphTrial {
 public:
  GraphTrial(const weft::Stream& stream, int seed, bool only_rows)
      : stream_(stream), random_(seed), arena_(stream.device()) {
    weft::Dims shape;
    for (auto rank = 1 + (random_() % 3); rank > 1; --rank) {
      shape.push_back(1 + (random_() % 5));
    }
    shape.push_back(std::array{3, 8, 24, 67, 264}.at(random_() % 5));
    std::vector<Array> arrays;
    for (const weft::DType dtype : {bf16, f32, u8}) {
      const View& view = inputs_.emplace_back(
          arena_.small_values(dtype, random_layout(random_, shape, dtype, !arrays.empty())));
      Array& array = arrays.emplace_back(Array{{view.shape().begin(), view.shape().end()}, {}});
      std::ranges::transform(arena_.initial(view), std::back_inserter(array.values),
                             [](Number x) { return x.real(); });
    }
    graph_.emplace(random_, arrays, only_rows);
  }

  RandomGraph& graph() { return *graph_; }  // NOLINT(bugprone-unchecked-optional-access)
  const std::string& plan() const { return plan_; }

  bool is_right(const std::vector<int>& ids) {
    Arena arena(stream_.device());
    std::vector<View> outputs;
    outputs.reserve(ids.size());
    for (const int id : ids) {
      outputs.push_back(
          arena.allocate(f64, random_layout(random_, graph().array(id).shape, f64, false)));
    }
    const weft::Fusion fusion = graph().fusion(ids);
    plan_ =
        fusion.plan(weft::Target::parse("sm_90"), weft::out(outputs), weft::in(inputs_)).explain();
    fusion(stream_, weft::out(outputs), weft::in(inputs_));
    for (std::size_t i = 0; i < ids.size(); ++i) {
      // The sign of a zero depends on the type that it was computed in.
      const std::vector<Number> found = arena.current(outputs[i]);
      if (!std::ranges::equal(found, graph().array(ids[i]).values, {},
                              [](Number x) { return x.real(); })) {
        return false;
      }
      arena.expect(outputs[i], found);
    }
    return arena.matches() && arena_.matches();
  }

  /// Shrinks a failure to the first value that is wrong by itself.
  testing::AssertionResult check(const std::vector<int>& ids) {
    if (is_right(ids)) {
      return testing::AssertionSuccess();
    }
    const std::string whole = plan_;
    for (int id = 0; id < graph().size(); ++id) {
      if (!is_right({id})) {
        return testing::AssertionFailure() << "value " << id << " is wrong:\n" << plan_;
      }
    }
    return testing::AssertionFailure() << "they are wrong only together:\n" << whole;
  }

 private:
  const weft::Stream& stream_;
  Random random_;
  Arena arena_;
  std::vector<View> inputs_;
  std::optional<RandomGraph> graph_;
  std::string plan_;
};

/// Every kernel is a compile, and a real GPU's machine can afford more of them.
int graphs_on(const std::string& device) {
  return device.starts_with("gpu") ? 60 : 4;
}

TEST_P(FusedGraphs, AnyOperationsMatchTheInterpreter) {
  for (int seed = 0; seed < graphs_on(GetParam()); ++seed) {
    GraphTrial trial(stream(), seed, false);
    for (int step = 0; step < 9; ++step) {
      trial.graph().grow();
    }
    const int last = trial.graph().size() - 1;
    ASSERT_TRUE(trial.check({last, last - 1 - (seed % 5)})) << "seed " << seed;
  }
}

TEST_P(FusedGraphs, PointwiseWorkAndRowReductionsAreOneKernel) {
  for (int seed = 0; seed < graphs_on(GetParam()); ++seed) {
    GraphTrial trial(stream(), seed, true);
    for (int step = 0; step < 12; ++step) {
      trial.graph().grow();
    }
    ASSERT_TRUE(trial.check({trial.graph().size() - 1})) << "seed " << seed;
    EXPECT_TRUE(contains_all(trial.plan(), {": 1 kernel\n"})) << "seed " << seed;
  }
}

}  // namespace
}  // namespace test
