// A Value's scans by a function, and its selections.
#include "core/support/errors.hpp"
#include "fusion/graph/scalar_rules.hpp"
#include "fusion/graph/trace.hpp"

namespace weft {
namespace {

using detail::Kind;
using detail::kind_of;
using detail::LineKernel;
using detail::Trace;
using detail::fusion::Along;
using detail::fusion::fusion_name;
using detail::fusion::Graph;

using Combine = std::function<Values(const Values&, const Values&)>;

/// Traces `combine` by itself, on one element of each value. Its results get their operands' types.
Graph trace_combine(const Combine& combine, const Values& xs, DType usual_float) {
  Inputs inputs = in();
  for (std::size_t i = 0; i < 2 * xs.size(); ++i) {
    inputs.push_back(View::placeholder(detail::compute_dtype(xs[i % xs.size()].dtype()), {}));
  }
  const auto call = [&](std::span<const Value> both) {
    const auto middle = both.begin() + std::ssize(xs);
    Values results = combine({both.begin(), middle}, {middle, both.end()});
    if (results.size() != xs.size()) {
      detail::refuse(fusion_name, "scan: its function gives {}, but must give {}",
                     detail::counted(std::ssize(results), "value"), xs.size());
    }
    Trace& own = Trace::current("scan");
    for (std::size_t i = 0; i < xs.size(); ++i) {
      if (kind_of(results[i].dtype()) > kind_of(xs[i].dtype())) {
        detail::refuse(fusion_name,
                       "scan: its function gives {} for value {}, which is {}; cast that first",
                       results[i].dtype(), i, xs[i].dtype());
      }
      results[i] = own.value(own.convert(own.id_of(results[i]), both[i].dtype()));
    }
    return results;
  };
  Graph graph = Trace::of({-1, call}, inputs, usual_float);
  drop_dead(graph);
  for (const detail::fusion::Node& node : graph.nodes) {
    if (!node.op.is<detail::fusion::Input, detail::fusion::Constant, detail::fusion::Pointwise,
                    detail::fusion::Derived>()) {
      detail::refuse(fusion_name,
                     "scan: its function uses {}, but may use only the pointwise operations",
                     node.name());
    }
  }
  detail::fusion::ScalarRules(graph).check(graph, inputs, {}, nullptr);
  return graph;
}

/// Adds the two results of a selection, of which the second is i64.
std::pair<Value, Value> add_pair(Trace& trace, Along op, DType first_dtype, int rank,
                                 const std::vector<int>& operands) {
  const Value first = trace.value(trace.add({op, first_dtype, rank, operands}));
  op.result = 1;
  return {first, trace.value(trace.add({op, DType::i64, rank, operands}))};
}

}  // namespace

Values scan(const Combine& combine, const Values& xs, ScanAxis axis) {
  if (xs.empty() || xs.size() > detail::max_operands / 4) {
    detail::refuse(fusion_name, "scan: it has {} values, but takes from 1 to {}", xs.size(),
                   detail::max_operands / 4);
  }
  if (axis.is_exclusive) {
    detail::refuse(fusion_name,
                   "scan: a function has no identity for an exclusive scan to start from; pad and "
                   "slice the result");
  }
  return detail::scan_many(combine, xs, axis);
}

Values detail::scan_many(const Combine& combine, const Values& xs, ScanAxis axis) {
  const DType usual_float = Trace::for_operation("scan").usual_float();
  const auto as_traced = std::make_shared<const Graph>(trace_combine(combine, xs, usual_float));
  const auto graph = std::make_shared<Graph>(*as_traced);
  simplify(*graph);
  Trace& trace = Trace::current("scan");
  std::vector<int> operands;
  for (const Value& x : xs) {
    operands.push_back(trace.convert(trace.id_of(x), x.dtype()));
  }
  trace.mind_nan_signs(graph->minds_nan_signs);
  const Value& widest = *std::ranges::max_element(xs, {}, &Value::rank);
  Along op{"scan",
           LineKernel::scan,
           trace.axis_of(trace.id_of(widest), axis.axis),
           0,
           false,
           axis.is_reversed,
           std::nullopt,
           graph,
           as_traced};
  Values results;
  for (; op.result < std::ssize(xs); ++op.result) {
    results.push_back(trace.value(trace.add({op, xs[op.result].dtype(), widest.rank(), operands})));
  }
  return results;
}

Value scan(const std::function<Value(const Value&, const Value&)>& combine, const Value& x,
           ScanAxis axis) {
  return scan([&](const Values& earlier,
                  const Values& later) { return Values{combine(earlier[0], later[0])}; },
              Values{x}, axis)[0];
}

std::pair<Value, Value> topk(const Value& x, const Value& k, int axis) {
  Trace& trace = Trace::for_operation("topk");
  const int id = trace.id_of(x);
  if (kind_of(x.dtype()) == Kind::complex) {
    trace.refuse_operands({&id, 1}, "it takes real numbers");
  }
  return add_pair(trace, {"topk", LineKernel::top, trace.axis_of(id, axis)}, x.dtype(), x.rank(),
                  {id, trace.extent_of(k, "k")});
}

std::pair<Value, Value> group_by(const Value& keys, const Value& groups) {
  const Trace::Composite composite("group_by");
  Trace& trace = composite.trace();
  const int id = trace.id_of(keys);
  if (kind_of(keys.dtype()) > Kind::integer) {
    trace.refuse_operands({&id, 1}, "the keys must be integers");
  }
  const int count = trace.extent_of(groups, "the number of groups");
  const int flat = trace.id_of(keys.rank() == 1 ? keys : reshape(keys, {-1}));
  return add_pair(trace, {"group_by", LineKernel::sort, 0}, DType::i64, 1,
                  {trace.convert(flat, DType::i64), count});
}

}  // namespace weft
