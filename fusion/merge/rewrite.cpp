#include "fusion/merge/rewrite.hpp"

#include <algorithm>

#include "fusion/graph/shapes.hpp"
#include "fusion/nest/thread_work.hpp"

namespace weft::detail::fusion {
namespace {

/// A gather is moved to the inputs of pointwise work if it takes at most one element in so many.
constexpr i64 sparse_gather = 8;
constexpr int deepest_gather = 16;
/// No more views than this are looked at together.
constexpr std::size_t most_views = 8;
/// The top few elements of a short line are found one by one, which a nest can do beside other
/// work.
constexpr i64 most_top_rounds = 16;
constexpr i64 longest_line_in_rounds = 1024;
/// A reduction is done in two steps if its nearest elements come in runs of at most so many, and it
/// has at least so many runs.
constexpr i64 short_run = 256;
constexpr i64 many_runs = 128;

bool is_mean(const Node& node) {
  return node.op.as<Reduce>().reducer == &BuiltInReducer::named("mean");
}

class NodeBuilder {
 public:
  explicit NodeBuilder(NestContext& context) : context_(context) {}

  int pointwise(Pointwise op, DType dtype, const std::vector<int>& operands) {
    Dims shape;
    for (const int operand : operands) {
      shape = broadcast_shapes(shape, context_.shapes[operand]).value_or(shape);
    }
    const bool is_weak =
        std::ranges::all_of(operands, [&](int id) { return context_.node(id).is_weak; });
    return context_.add({op, dtype, shape.size(), operands, is_weak}, shape);
  }

  /// The operands are already of the type that it computes in.
  int arithmetic(OpId id, int a, int b) {
    const DType type = context_.node(a).held_type();
    return pointwise({id, type}, type, {a, b});
  }

  int constant(u64 bits, DType dtype, DType wanted) {
    const int given = context_.add({Constant{{bits, 0}}, dtype, 0, {}, true}, {});
    return pointwise({OpId::convert, wanted}, wanted, {given});
  }

  /// It is made of extents and not a constant, so that the kernel serves other extents too.
  int count_along(int model, u32 axes, DType type) {
    int count = constant(1, DType::i64, DType::i64);
    for (int axis = 0; axis < context_.node(model).rank; ++axis) {
      if ((axes >> axis & 1) != 0) {
        count = arithmetic(OpId::multiply, count,
                           context_.add({Extent{axis}, DType::i64, 0, {model}, true}, {}));
      }
    }
    return pointwise({OpId::convert, type}, type, {count});
  }

  /// A variance has no correction.
  int reduce(std::string_view reducer, int operand, u32 axes, DType result) {
    const BuiltInReducer& own = BuiltInReducer::named(reducer);
    const bool is_variance = own.outputs > 1;
    const Reduce op{is_variance ? "var" : own.name,
                    &own,
                    axes,
                    context_.node(operand).held_type(),
                    false,
                    is_variance ? std::optional<u64>(0) : std::nullopt};
    return context_.add({op, result, context_.node(operand).rank, {operand}},
                        with_ones(context_.shapes[operand], axes));
  }

  /// Makes node `id` do what the added node `other` does. It keeps its own dtype.
  void replace(int id, int other) {
    context_.graph.nodes[id].op = context_.node(other).op;
    context_.graph.nodes[id].operands = context_.node(other).operands;
  }

 protected:
  NestContext& context_;
};

class Rewriter : NodeBuilder {
 public:
  using NodeBuilder::NodeBuilder;

  /// Each round takes the first of the greatest keys, and then sets that key to 0.
  bool find_top_in_rounds(int id) {
    const Node own = context_.node(id);
    if (!own.op.is<Along>() || own.op.as<Along>().kernel != LineKernel::top || context_.on_cpu()) {
      return false;
    }
    const int axis = own.op.as<Along>().axis;
    const int line = own.operands[0];
    const DType type = context_.node(line).held_type();
    const i64 length = context_.shapes[line][axis];
    if (context_.shapes[id][axis] > most_top_rounds || length > longest_line_in_rounds ||
        (type != DType::f32 && size_of(type) > 2)) {
      return false;
    }
    const auto where = [&](int a, int b, int if_equal, int otherwise) {
      const DType kept = context_.node(otherwise).held_type();
      const int are_equal =
          pointwise({OpId::equal, context_.node(a).held_type()}, DType::boolean, {a, b});
      return pointwise({OpId::where, kept}, kept, {are_equal, if_equal, otherwise});
    };
    const int positions = pointwise(
        {OpId::convert, DType::i32}, DType::i32,
        {context_.add({IndexAlong{axis}, DType::i64, own.rank, {line}}, context_.shapes[line])});
    int keys = pointwise({OpId::ranking_key, DType::u32}, DType::u32, {line});
    std::vector<int> parts;
    for (i64 round = 0; round < context_.shapes[id][axis]; ++round) {
      const int candidates = where(keys, reduce("max", keys, 1U << axis, DType::u32), positions,
                                   constant(longest_line_in_rounds, DType::i64, DType::i32));
      const int chosen = reduce("min", candidates, 1U << axis, DType::i32);
      keys = where(positions, chosen, constant(0, DType::i64, DType::u32), keys);
      parts.push_back(own.op.as<Along>().result == 1
                          ? pointwise({OpId::convert, DType::i64}, DType::i64, {chosen})
                          : context_.add({Gather{axis},
                                          own.dtype,
                                          own.rank,
                                          {line, chosen, constant(0, DType::i64, type)}},
                                         context_.shapes[chosen]));
    }
    replace(id, context_.add({Concatenate{axis}, own.dtype, own.rank, parts}, context_.shapes[id]));
    return true;
  }

  /// A cast to the type that a value is already held in changes nothing, but for how e5m2 is
  /// stored.
  bool simplify_cast(int id) {
    Node& own = context_.graph.nodes[id];
    const Node& operand = context_.node(own.operands[0]);
    if (!own.op.is_cast() || own.dtype != operand.held_type() || operand.dtype == DType::e5m2 ||
        own.is_extent) {
      return false;
    }
    own.op = Reshape{};
    return true;
  }

  /// Views that together keep every element in its place are only a reshape.
  bool simplify_view(int id) {
    std::vector<int> views;
    int source = -1;
    for (int next = id; context_.node(next).op.is_view() && views.size() < most_views;) {
      views.insert(views.begin(), next);
      next = context_.node(next).operands[0];
      std::optional<BufferLayout> effect = BufferLayout(context_.shapes[next]);
      for (auto view = views.begin(); effect && view != views.end(); ++view) {
        effect = apply_view(context_.graph, context_.shapes, *view, *effect);
      }
      const bool is_in_order = context_.elements(next) == context_.elements(id) &&
                               effect == BufferLayout(context_.shapes[id]);
      source = is_in_order ? next : source;
    }
    Node& own = context_.graph.nodes[id];
    if (source < 0 || (source == own.operands[0] && own.op.is<Reshape, Squeeze>())) {
      return false;
    }
    own.op = Reshape{};
    own.operands = {source};
    return true;
  }

  /// The device computes a square so anyway, and this shows what it costs.
  bool simplify_square(int id) {
    const Node own = context_.node(id);
    if (!own.op.is(OpId::pow) || kind_of(own.dtype) != Kind::floating ||
        constant_of(context_.graph, own.operands[1]) != 2) {
      return false;
    }
    replace(id, arithmetic(OpId::multiply, own.operands[0], own.operands[0]));
    return true;
  }

  /// A product with the reciprocal of an e8m0 has the same bits as a quotient, and is far cheaper.
  bool multiply_for_power(int id) {
    const Node own = context_.node(id);
    if (!own.op.is(OpId::divide) || own.held_type() != DType::f32) {
      return false;
    }
    int divisor = own.operands[1];
    for (; context_.node(divisor).op.is_view() ||
           (context_.node(divisor).op.is_cast() && context_.node(divisor).dtype == DType::f32);) {
      divisor = context_.node(divisor).operands[0];
    }
    if (context_.exact_dtype(divisor) != DType::e8m0) {
      return false;
    }
    replace(id, arithmetic(OpId::multiply, own.operands[0],
                           pointwise({OpId::reciprocal_of_power, DType::f32}, DType::f32,
                                     {own.operands[1]})));
    return true;
  }

  /// Picking a label's log-probability should not need all the others to be stored.
  bool push_gather(int id) {
    const Node own = context_.node(id);
    if (!own.op.is<Gather>() || !context_.node(own.operands[0]).op.is<Pointwise>() ||
        context_.elements(id) * sparse_gather > context_.elements(own.operands[0])) {
      return false;
    }
    const int axis = own.op.as<Gather>().axis;
    const int index = own.operands[1];
    std::map<int, int> known;
    const int value = gathered(own.operands[0], axis, index, 0, known);
    if (value < 0) {
      return false;
    }
    const auto compare = [&](OpId test, int bound) {
      return pointwise({test, DType::i64}, DType::boolean, {index, bound});
    };
    const int is_within = arithmetic(
        OpId::logical_and, compare(OpId::greater_equal, constant(0, DType::i64, DType::i64)),
        compare(OpId::less, count_along(own.operands[0], 1U << axis, DType::i64)));
    replace(id, pointwise({OpId::where, own.held_type()}, own.dtype,
                          {is_within, value, own.operands[2]}));
    return true;
  }

  /// Where a team shares a row, exchanging plain sums is far cheaper than merging variances.
  bool centre_variance(int id) {
    const Node own = context_.node(id);
    const int operand = own.operands[0];
    if (context_.on_cpu() || !own.op.is<Reduce>() || !own.op.as<Reduce>().correction ||
        kind_of(own.op.as<Reduce>().parameter) != Kind::floating ||
        context_.elements(operand) > longest_team_reduction * context_.elements(id)) {
      return false;
    }
    Reduce op = own.op.as<Reduce>();
    const auto mean = std::ranges::find_if(context_.graph.nodes,
                                           [&](const Node& other) {
                                             return other.op.is<Reduce>() && is_mean(other) &&
                                                    other.operands == own.operands &&
                                                    other.op.as<Reduce>().axes == op.axes;
                                           }) -
                      context_.graph.nodes.begin();
    if (mean == std::ssize(context_.shapes)) {
      return false;
    }
    if (const std::vector<int> order = order_in_memory(context_, operand);
        order.empty() || (op.axes >> order.back() & 1) == 0) {
      return false;
    }
    op.reducer = &BuiltInReducer::centred_variance;
    const int distance = arithmetic(OpId::subtract, operand, static_cast<int>(mean));
    replace(id, context_.add({op, own.dtype, own.rank, {distance}}, Dims(context_.shapes[id])));
    return true;
  }

  /// A softmax that no team can hold reads its input once for both the maximum and the sum.
  bool merge_softmax_rounds(int id) {
    const Node own = context_.node(id);
    if (!own.op.is<Reduce>() || own.op.as<Reduce>().reducer->name != "sum" ||
        !context_.node(own.operands[0]).op.is(OpId::softmax_weight)) {
      return false;
    }
    const Node distance = context_.node(context_.node(own.operands[0]).operands[0]);
    if (!distance.op.is(OpId::subtract)) {
      return false;
    }
    const int x = distance.operands[0];
    const int top = distance.operands[1];
    const u32 axes = own.op.as<Reduce>().axes;
    const i64 count = context_.elements(x) / context_.elements(id);
    const std::vector<int> order = order_in_memory(context_, x);
    const bool is_along_memory = order.empty() || (axes >> order.back() & 1) != 0;
    if (!context_.node(top).op.is<Reduce>() ||
        count <= (is_along_memory ? longest_team_reduction : small_reduction)) {
      return false;
    }
    const DType type = own.held_type();
    const DType pair = type == DType::f64 ? DType::c128 : DType::c64;
    const Reduce op{"softmax", &BuiltInReducer::softmax_totals, axes, type, false, std::nullopt};
    const int totals = context_.add({op, pair, own.rank, {x}}, Dims(context_.shapes[id]));
    replace(top, pointwise({OpId::real, pair}, type, {totals}));
    replace(id, pointwise({OpId::imag, pair}, type, {totals}));
    return true;
  }

  /// A group norm in channels-last order reduces a few adjacent channels of every pixel. Reducing
  /// the pixels first keeps all channels, so that it reads whole rows. Its gradients are sums over
  /// different axes, which share one pass if each sums the pixels first.
  bool split_reduction(int id) {
    const Node own = context_.node(id);
    if (!own.op.is<Reduce>() || own.op.as<Reduce>().name == "softmax" ||
        context_.elements(own.operands[0]) <= longest_team_reduction * context_.elements(id)) {
      return false;
    }
    const auto& op = own.op.as<Reduce>();
    const int operand = own.operands[0];
    const auto correction = bit_cast<double>(op.correction.value_or(0));
    const bool is_variance = op.correction && kind_of(op.parameter) == Kind::floating &&
                             correction >= 0 && correction <= 1;
    if (!is_variance && !can_reduce_in_parts(context_, id)) {
      return false;
    }
    const u32 inner = axes_of_short_runs(id) | axes_unlike_siblings(id);
    const u32 outer = op.axes & ~inner;
    if (inner == 0 || outer == 0) {
      return false;
    }
    const DType type = own.held_type();
    replace(id, is_variance ? variance(operand, outer, inner, correction)
                            : reduce(op.reducer->name,
                                     reduce(op.reducer->name, operand, outer, type), inner, type));
    return true;
  }

 private:
  /// Returns a reduction's innermost axes in memory if they make many short runs, and else none.
  u32 axes_of_short_runs(int id) const {
    const int operand = context_.node(id).operands[0];
    const u32 axes = context_.node(id).op.as<Reduce>().axes;
    std::vector<int> order = order_in_memory(context_, operand);
    u32 inner = 0;
    i64 run = 1;
    for (; !order.empty() && (axes >> order.back() & 1) != 0; order.pop_back()) {
      inner |= 1U << order.back();
      run *= context_.shapes[operand][order.back()];
    }
    const bool are_many = context_.elements(operand) >= many_runs * run * context_.elements(id);
    return run <= short_run && are_many && !order.empty() ? inner : 0;
  }

  /// Returns a reduction's axes that another one of the same shape keeps, if those that they all
  /// reduce are long.
  u32 axes_unlike_siblings(int id) const {
    const ScheduleRequest& given = context_.request;
    const Dims& shape = given.shapes[given.graph.nodes[id].operands[0]];
    const u32 axes = context_.node(id).op.as<Reduce>().axes;
    u32 shared = axes;
    for (const Node& other : given.graph.nodes) {
      if (other.op.is<Reduce>() && given.shapes[other.operands[0]] == shape) {
        shared &= other.op.as<Reduce>().axes;
      }
    }
    const i64 parts = BufferLayout(with_ones(shape, shared)).size();
    return BufferLayout(shape).size() >= short_run * parts ? axes & ~shared : 0;
  }

  /// Returns a node that is `id` gathered along an axis of the index, or -1 if that needs a copy.
  int gathered(int id, int axis, int index, int depth, std::map<int, int>& known) {
    if (const auto found = known.find(id); found != known.end()) {
      return found->second;
    }
    Node own = context_.node(id);
    Dims shape;
    const int rank = context_.node(index).rank;
    for (int other = own.rank - rank; other < own.rank; ++other) {
      shape.push_back(other < 0 ? 1 : context_.shapes[id][other]);
    }
    if (shape[axis] == 1) {
      return id;
    }
    if (context_.stored_view(id)) {
      const int source = context_.add({Reshape{}, own.dtype, rank, {id}}, shape);
      const int fill = constant(0, DType::i64, own.held_type());
      return known[id] =
                 context_.add({Gather{axis}, own.dtype, rank, {source, index, fill}},
                              broadcast_shapes(with_ones(shape, 1 << axis), context_.shapes[index])
                                  .value_or(shape));
    }
    if (!own.op.is<Pointwise>() || depth == deepest_gather) {
      return -1;
    }
    for (int& operand : own.operands) {
      operand = gathered(operand, axis, index, depth + 1, known);
      if (operand < 0) {
        return -1;
      }
    }
    return known[id] = pointwise(own.op.as<Pointwise>(), own.dtype, own.operands);
  }

  /// The variance is the mean of the parts' variances, plus the variance of their means.
  int variance(int operand, u32 outer, u32 inner, double correction) {
    const DType type = context_.node(operand).held_type();
    // The means are rounded, which matters if the values lie close together and far from 0. So
    // values with as many digits as the means are measured from the first one.
    int values = operand;
    if (context_.exact_dtype(operand) == type) {
      int first = operand;
      for (int axis = 0; axis < context_.node(operand).rank; ++axis) {
        if (const Dims shape = context_.shapes[first]; ((outer | inner) >> axis & 1) != 0) {
          first = context_.add(
              {Split{axis, 0, static_cast<int>(shape[axis])}, type, shape.size(), {first}},
              with_ones(shape, 1 << axis));
        }
      }
      values = arithmetic(OpId::subtract, operand, first);
    }
    const int within = reduce("mean", reduce("var_mean", values, outer, type), inner, type);
    const int between = reduce("var_mean", reduce("mean", values, outer, type), inner, type);
    const int whole = arithmetic(OpId::add, within, between);
    if (correction == 0) {
      return whole;
    }
    const int count = count_along(operand, outer | inner, type);
    const int divisor =
        arithmetic(OpId::subtract, count, constant(bit_cast<u64>(correction), DType::f64, type));
    return arithmetic(OpId::multiply, whole, arithmetic(OpId::divide, count, divisor));
  }
};

}  // namespace

bool rewrite(NestContext& context) {
  Rewriter rewriter(context);
  bool has_changed = false;
  for (int id = 0; id < std::ssize(context.request.shapes); ++id) {
    if (context.elements(id) != 0 && context.node(id).values_read() != 0 &&
        context.elements(context.node(id).operands[0]) <= Algebra::reach) {
      has_changed = rewriter.simplify_cast(id) || rewriter.simplify_view(id) ||
                    rewriter.simplify_square(id) || rewriter.multiply_for_power(id) ||
                    rewriter.push_gather(id) || rewriter.centre_variance(id) ||
                    rewriter.merge_softmax_rounds(id) || rewriter.split_reduction(id) ||
                    rewriter.find_top_in_rounds(id) || has_changed;
    }
  }
  return has_changed;
}

bool can_reduce_in_parts(const NestContext& context, int reduction) {
  using Gives = BuiltInReducer::Gives;
  const auto& op = context.node(reduction).op.as<Reduce>();
  // A mean of integers is computed in a wider type than its result has.
  const bool averages =
      op.reducer->gives == Gives::floating || op.reducer->gives == Gives::magnitude;
  return !op.correction && op.reducer != &BuiltInReducer::softmax_totals &&
         !op.reducer->takes_position() && (!averages || kind_of(op.parameter) == Kind::floating);
}

int add_partial(NestContext& context, int reduction) {
  const Node own = context.node(reduction);
  const auto& op = own.op.as<Reduce>();
  return NodeBuilder(context).reduce(is_mean(own) ? "sum" : op.reducer->name, own.operands[0],
                                     op.axes, own.held_type());
}

void finish_from_parts(NestContext& context, int reduction, int parts) {
  const Node own = context.node(reduction);
  const auto& op = own.op.as<Reduce>();
  NodeBuilder builder(context);
  int result =
      builder.reduce(is_mean(own) ? "sum" : op.reducer->name, parts, op.axes, own.held_type());
  if (is_mean(own)) {
    result = builder.arithmetic(OpId::divide, result,
                                builder.count_along(own.operands[0], op.axes, own.held_type()));
  }
  builder.replace(reduction, result);
}

}  // namespace weft::detail::fusion
