#include "tests/differential/graph_builder.hpp"

#include <algorithm>
#include <numeric>

#include "core/support/text.hpp"
#include "tests/differential/typing.hpp"

namespace test::fuzz {
namespace {

using weft::detail::text_of;
using enum weft::DType;

constexpr std::size_t most_inputs = 7;
constexpr int most_indexed_inputs = 2;

// An operation that stands twice is twice as likely. Negation and maxima are, since compilers have
// merged them wrongly.
constexpr std::array unary_ops = {Op::negate, Op::negate, Op::negate, Op::abs,  Op::floor,
                                  Op::sqrt,   Op::exp,    Op::tanh,   Op::conj, Op::real};
constexpr std::array binary_ops = {Op::add,      Op::add,          Op::subtract,  Op::multiply,
                                   Op::multiply, Op::divide,       Op::maximum,   Op::maximum,
                                   Op::minimum,  Op::floor_divide, Op::remainder, Op::bit_xor,
                                   Op::copysign, Op::less,         Op::equal,     Op::call};
constexpr std::array reductions = {Op::sum,  Op::sum, Op::max, Op::argmax,
                                   Op::mean, Op::var, Op::any};

DType any_dtype(Choices& choices, const std::string& name) {
  constexpr std::array common = {f32, i32, bf16, f16, f64, i16};
  return choices.chance(name + ".rare", 55) ? choices.pick(name, all_dtypes())
                                            : choices.pick(name, common);
}

Shape broadcast(Shape a, Shape b) {
  if (a.size() < b.size()) {
    std::swap(a, b);
  }
  for (std::size_t i = 1; i <= b.size(); ++i) {
    std::int64_t& extent = a[a.size() - i];
    extent = extent == 1 ? b[b.size() - i] : extent;
  }
  return a;
}

}  // namespace

std::int64_t size_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies<>());
}

std::vector<int> GraphBuilder::build() {
  if (case_.written == Written::fusion) {
    return build_fusion();
  }
  return case_.written >= Written::lambda ? build_compiled() : build_source();
}

std::vector<int> GraphBuilder::build_fusion() {
  const auto family = static_cast<Family>(choices_.weighted("family", {3, 2, 6, 3, 2}));
  may_index_ = true;
  case_.has_stray_indices = family < Family::anything && choices_.chance("stray_indices", 50);
  new_tensor(base_);
  take_steps(family == Family::reduction ? Family::pointwise : family, 6);
  if (family == Family::reduction) {
    const int reduced = last();
    std::vector<int> results = {reduction_step("last", reduced, choices_.chance("keeps_axes", 50))};
    if (choices_.chance("sibling", 30)) {
      results.push_back(
          reduce(Op::sum, reduced, node(last()).numbers[0], choices_.chance("keeps_axes", 50)));
    }
    return results;
  }
  std::vector<int> results = {last()};
  for (int i = choices_.weighted("more_outputs", {6, 3, 1}); i > 0; --i) {
    results.push_back(earlier_tensor(text_of("out{}.node", i)));
  }
  if (choices_.chance("beside", 25)) {
    const int id = earlier_tensor("beside.node");
    const auto rank = static_cast<int>(node(id).shape.size());
    const unsigned all = (1U << rank) - 1;
    results.push_back(
        reduce(choices_.pick("beside.reducer", {Op::sum, Op::max, Op::mean, Op::any}), id,
               has_lists() || choices_.chance("beside.whole", 45) ? all : all >> 1, false));
  }
  return results;
}

std::vector<int> GraphBuilder::build_source() {
  const bool is_map = case_.written == Written::source_map;
  may_index_ = is_map;
  case_.has_stray_indices = choices_.chance("stray_indices", 50);
  new_tensor(base_);
  const unsigned axes = is_map ? 0 : choose_axes("axes", static_cast<int>(base_.size()));
  const bool keeps_axes = !is_map && choices_.chance("keeps_axes", 50);
  const bool scans = !is_map && !has_lists() && !base_.empty() && choices_.chance("scans", 20);
  if (case_.written == Written::named_reducer && scans) {
    return {running_sum("scan", 0)};
  }
  if (case_.written == Written::named_reducer) {
    const int result = reduce(choices_.pick("reducer", reductions), 0, axes, keeps_axes);
    return node(result).op == Op::var
               ? std::vector{result, reduce(Op::running_mean, 0, axes, keeps_axes)}
               : std::vector{result};
  }
  for (int i = choices_.below("more_inputs", 4); i > 0; --i) {
    const std::string name = text_of("more{}", i);
    choices_.chance(name + ".scalar", 25) ? new_scalar(name, true) : broadcast_partner(name, base_);
  }
  std::vector<const Node*> given;
  given.reserve(case_.nodes.size());
  for (const Node& input : case_.nodes) {
    given.push_back(&input);
  }
  const std::optional<DType> type = promoted(given, usual_float_);
  if (!type) {
    throw Unfit();
  }
  first_usable_ = last() + 1;
  // The first input has the call's whole shape, so it is the last parameter to be converted.
  for (int i = first_usable_ - 1; i >= 0; --i) {
    Input& input = case_.inputs[i];
    if (!node(i).scalar && choices_.chance(text_of("in{}.declared", i), 30)) {
      input.declared = computed_in(node(i).dtype);
    }
    input.is_whole = is_map && i != 0 && !node(i).scalar && !input.is_list && !input.indexed_axis &&
                     choices_.chance(text_of("in{}.whole", i), 12);
    const int source = input.is_whole
                           ? add({Op::whole_at,
                                  f32,
                                  {},
                                  {i},
                                  {choices_.pick(text_of("in{}.at", i), {0, 3, 70, -1})}})
                           : i;
    add({Op::cast, input.declared.value_or(computed_in(*type)), base_, {source}});
  }
  take_steps(Family::pointwise, is_map ? 6 : 3);
  if (scans) {
    return {running_sum("scan", last())};
  }
  if (!is_map) {
    return {reduce(choices_.pick("reducer", {Op::sum, Op::max, Op::argmax, Op::mean}), last(), axes,
                   keeps_axes)};
  }
  return choices_.chance("two_outputs", 35) ? std::vector{last(), earlier_tensor("out1.node")}
                                            : std::vector{last()};
}

/// Each graph says what a function in tests/support computes.
std::vector<int> GraphBuilder::build_compiled() {
  const Compiled which = case_.compiled;
  may_index_ = which == Compiled::selecting_butterfly || which == Compiled::general_butterfly;
  case_.has_stray_indices = choices_.chance("stray_indices", 50);
  const auto parameter = [&](DType type) {
    const std::string name = text_of("in{}", case_.inputs.size());
    // A dtype of the function's own takes its fast kernels.
    const auto dtype =
        choices_.chance(name + ".other_dtype", 45) ? std::nullopt : std::optional(type);
    const int input = case_.inputs.empty() || !choices_.chance(name + ".smaller", 25)
                          ? new_tensor(base_, dtype)
                          : broadcast_partner(name, base_);
    return add({Op::cast, type, base_, {input}});
  };
  if (which == Compiled::complex_copy) {
    return {parameter(c128)};
  }
  if (which == Compiled::negated_maximum) {
    const int a = apply(Op::negate, {parameter(i32)});
    const int b = apply(Op::negate, {parameter(i32)});
    const int c = apply(Op::negate, {parameter(i32)});
    const int largest = apply(Op::maximum, {apply(Op::maximum, {a, b}), c});
    return {largest, cast(apply(Op::flat_index, {a}), i32)};
  }
  const int a = parameter(f32);
  if (case_.written == Written::lambda) {
    const int b = parameter(f32);
    return {apply(Op::add, {a, b}), apply(Op::subtract, {a, b})};
  }
  const unsigned axes = choose_axes("axes", static_cast<int>(base_.size()));
  const bool keeps_axes = choices_.chance("keeps_axes", 50);
  if (which == Compiled::var_mean) {
    return {reduce(Op::var, a, axes, keeps_axes), reduce(Op::running_mean, a, axes, keeps_axes)};
  }
  return {reduce(which == Compiled::sum ? Op::sum : Op::argmax, a, axes, keeps_axes)};
}

int GraphBuilder::add(Node made) {
  const bool is_too_large = size_of(made.shape) > std::max<std::int64_t>(4 * size_of(base_), 64);
  if (is_too_large || (!made.operands.empty() && !assign_types(made, case_.nodes, usual_float_))) {
    throw Unfit();
  }
  const bool is_source =
      case_.written == Written::source_map || case_.written == Written::source_reducer;
  if (is_source && made.op != Op::cast && is_integer(made.common) && width_of(made.common) == 4) {
    throw Unfit();
  }
  case_.nodes.push_back(std::move(made));
  return last();
}

int GraphBuilder::apply(Op op, const std::vector<int>& operands) {
  Shape shape;
  for (const int id : operands) {
    if (!can_broadcast(shape, node(id).shape)) {
      throw Unfit();
    }
    shape = broadcast(shape, node(id).shape);
  }
  return add({op, f32, shape, operands});
}

int GraphBuilder::reduce(Op op, int id, unsigned axes, bool keeps_axes) {
  Shape shape;
  for (std::size_t axis = 0; axis < node(id).shape.size(); ++axis) {
    const bool is_reduced = (axes >> axis & 1) != 0;
    if (is_reduced && node(id).shape[axis] == 0 && (op == Op::max || op == Op::argmax)) {
      throw Unfit();
    }
    if (!is_reduced || keeps_axes) {
      shape.push_back(is_reduced ? 1 : node(id).shape[axis]);
    }
  }
  return add({op, f32, shape, {id}, {axes}});
}

int GraphBuilder::new_tensor(const Shape& shape, std::optional<DType> dtype) {
  if (case_.inputs.size() == most_inputs) {
    throw Unfit();
  }
  const auto position = std::ssize(case_.inputs);
  const std::string name = text_of("in{}", position);
  if (!dtype) {
    const bool is_like_first = position != 0 && !choices_.chance(name + ".own_dtype", 45);
    dtype = is_like_first ? node(0).dtype : any_dtype(choices_, name + ".dtype");
  }
  Input input{add({Op::input, *dtype, shape, {}, {position}})};
  const auto rank = static_cast<int>(shape.size());
  const auto indexed_so_far = std::ranges::count_if(
      case_.inputs, [](const Input& other) { return other.indexed_axis.has_value(); });
  if (has_lists()) {
    input.is_list = shape == base_ && (position == 0 || !choices_.chance(name + ".plain", 15));
  } else if (rank > 0 && may_index_ && indexed_so_far < most_indexed_inputs &&
             choices_.chance(name + ".indexed", 10)) {
    input.indexed_axis = choices_.below(name + ".axis", rank);
  }
  if (!input.indexed_axis && choices_.chance(name + ".repeats", 8)) {
    input.repeated_axes = choices_.below(name + ".repeated_axes", 1 << rank);
  }
  case_.inputs.push_back(input);
  return input.node;
}

int GraphBuilder::new_scalar(const std::string& name, bool is_input) {
  return add_scalar(choices_.pick(name + ".value", {1.0, 2.0, 5.0, 0.5, 0.1, -1.5}), is_input);
}

int GraphBuilder::add_scalar(Real value, bool is_input) {
  const DType dtype = value == std::trunc(value) ? i64 : f64;
  if (!is_input || case_.inputs.size() == most_inputs) {
    return add({.op = Op::constant, .dtype = dtype, .shape = {}, .scalar = value});
  }
  case_.inputs.push_back(
      {add({Op::input, dtype, {}, {}, {std::ssize(case_.inputs)}, dtype, value})});
  return last();
}

/// A new input that broadcasts to `shape`.
int GraphBuilder::broadcast_partner(const std::string& name, const Shape& shape) {
  if (!choices_.chance(name + ".broadcasts", 40)) {
    return new_tensor(shape);
  }
  Shape own = shape;
  const int ones = has_lists() ? 1 : choices_.below(name + ".ones", 1 << shape.size());
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    own[axis] = (ones >> axis & 1) != 0 ? 1 : own[axis];
  }
  if (!own.empty() && choices_.chance(name + ".lower_rank", 30)) {
    own.erase(own.begin());
  }
  return new_tensor(own);
}

void GraphBuilder::take_steps(Family family, int most) {
  enum class Step : std::uint8_t {
    none,
    pointwise,
    position,
    normalise,
    reduction,
    view,
    neighbours,
    groups,
    line
  };
  const int positions = case_.written == Written::fusion ? 3 : 0;
  const int rounds = family == Family::pointwise ? 0 : (family == Family::rows ? 7 : 2);
  const int others = family == Family::anything ? 2 : (family == Family::lines ? 1 : 0);
  for (int i = 0; i < most; ++i) {
    const std::string name = text_of("s{}", i);
    const std::vector<int> weights = {7,
                                      10,
                                      positions,
                                      rounds,
                                      others,
                                      has_lists() ? 0 : 5 * others,
                                      has_lists() ? 0 : 2 * others,
                                      has_lists() ? 0 : others,
                                      has_lists() || family != Family::lines ? 0 : 14};
    const int chosen = choices_.weighted(name, weights);
    const auto step = static_cast<Step>(weights[chosen] == 0 ? 0 : chosen);
    if (step == Step::none) {
      continue;
    }
    const int id = earlier_tensor(name + ".from");
    const std::size_t nodes = case_.nodes.size();
    const std::size_t inputs = case_.inputs.size();
    const int draws = draws_;
    try {
      if (step == Step::pointwise) {
        pointwise_step(name, id);
      } else if (step == Step::position) {
        position_step(name, id);
      } else if (step == Step::normalise) {
        const int total = reduction_step(name, id, true);
        apply(choices_.pick(name + ".with",
                            {Op::add, Op::subtract, Op::multiply, Op::equal, Op::divide}),
              {id, total});
      } else if (step == Step::reduction) {
        reduction_step(name, id, choices_.chance(name + ".keeps_axes", 50));
      } else if (step == Step::neighbours) {
        neighbours_step(name, id);
      } else if (step == Step::line) {
        line_step(name, id);
      } else if (step == Step::groups) {
        groups_step(name, id);
      } else {
        choices_.chance(name + ".rearranges", 50) ? rearranging_step(name, id)
                                                  : view_step(name, id);
        case_.nodes.back().computes_extents = choices_.chance(name + ".computes_extents", 50);
      }
    } catch (const Unfit&) {
      case_.nodes.erase(case_.nodes.begin() + static_cast<std::ptrdiff_t>(nodes),
                        case_.nodes.end());
      case_.inputs.erase(case_.inputs.begin() + static_cast<std::ptrdiff_t>(inputs),
                         case_.inputs.end());
      draws_ = draws;
    }
  }
}

int GraphBuilder::earlier_tensor(const std::string& name) {
  std::vector<int> tensors;
  for (int id = last(); id >= first_usable_; --id) {
    if (!node(id).scalar && node(id).op != Op::whole_at) {
      tensors.push_back(id);
    }
  }
  return choices_.chance(name + ".earlier", 35) ? choices_.pick(name, tensors) : tensors[0];
}

int GraphBuilder::partner(const std::string& name, int id) {
  const int source =
      case_.written == Written::fusion ? choices_.weighted(name + ".source", {3, 4, 1, 1}) : 0;
  if (source == 0) {
    const int chosen = first_usable_ + choices_.below(name, last() + 1 - first_usable_);
    // Only the cast that follows an element of a whole input may use it.
    return node(chosen).op == Op::whole_at ? chosen + 1 : chosen;
  }
  return source == 1 ? broadcast_partner(name, Shape(node(id).shape))
                     : new_scalar(name, source == 3);
}

/// Most reductions of one case share their axes, so that they can share a kernel.
unsigned GraphBuilder::choose_axes(const std::string& name, int rank) {
  if (has_lists() || rank == 0) {
    return (1U << rank) - 1;
  }
  const std::string own = choices_.chance(name + ".own_axes", 15) ? name : "all";
  const int style = choices_.weighted(own + ".axes_style", {5, 2, 3});
  return style == 0 ? 1U << (rank - 1)
                    : (style == 1 ? 1U : choices_.below(own + ".axes", 1 << rank));
}

void GraphBuilder::pointwise_step(const std::string& name, int id) {
  const int arity = choices_.weighted(name + ".kind", {10, 6, 3, 1, 2});
  if (arity == 0) {
    std::vector operands = {id, partner(name + ".b", id)};
    if (choices_.chance(name + ".swapped", 40)) {
      std::swap(operands[0], operands[1]);
    }
    apply(choices_.pick(name + ".op", binary_ops), operands);
  } else if (arity == 1) {
    apply(choices_.pick(name + ".op", unary_ops), {id});
  } else if (arity == 4) {
    const int other = partner(name + ".b", id);
    apply(Op::where, {apply(Op::less, {id, partner(name + ".c", id)}), id, other});
  } else {
    const DType dtype = any_dtype(choices_, name + ".dtype");
    add({arity == 2 ? Op::cast : Op::bit_cast, dtype, node(id).shape, {id}});
  }
  // Source text holds every value in a compute type.
  if (case_.written != Written::fusion && node(last()).dtype != computed_in(node(last()).dtype)) {
    cast(last(), computed_in(node(last()).dtype));
  }
}

void GraphBuilder::position_step(const std::string& name, int id) {
  const Shape shape = node(id).shape;
  const bool is_random = shape.empty() || choices_.chance(name + ".random", 50);
  if (!is_random && choices_.chance(name + ".arange", 25)) {
    apply(Op::add, {id, add({Op::arange, i64, {shape.back()}, {id}})});
    return;
  }
  const int own = is_random
                      ? add({Op::uniform, f32, shape, {id}, {draws_++}})
                      : add({Op::index_along,
                             i64,
                             shape,
                             {id},
                             {choices_.below(name + ".axis", static_cast<int>(shape.size()))}});
  apply(choices_.pick(name + ".with", {Op::add, Op::add, Op::multiply, Op::maximum}), {id, own});
}

int GraphBuilder::reduction_step(const std::string& name, int id, bool keeps_axes) {
  const unsigned axes = choose_axes(name, static_cast<int>(node(id).shape.size()));
  return reduce(choices_.pick(name + ".reducer", reductions), id, axes, keeps_axes);
}

int GraphBuilder::sliced(const std::string& name, int id, int axis) {
  Shape shape = node(id).shape;
  const std::int64_t step = choices_.pick(name + ".step", {1, -1, 2, -3});
  const std::int64_t skipped = choices_.pick(name + ".skipped", {0, 1, 4});
  if (skipped >= shape[axis]) {
    throw Unfit();
  }
  const std::int64_t start = step > 0 ? skipped : shape[axis] - 1 - skipped;
  shape[axis] = ((shape[axis] - skipped - 1) / std::abs(step)) + 1;
  return add({Op::slice, f32, shape, {id}, {axis, start, step}});
}

/// Combines slices of one value along an axis, as a stencil, a pooling or a rotation of halves
/// does.
void GraphBuilder::neighbours_step(const std::string& name, int id) {
  Shape shape = node(id).shape;
  const int axis = choices_.below(name + ".axis", std::max(static_cast<int>(shape.size()), 1));
  if (shape.empty() || shape[axis] < 3) {
    throw Unfit();
  }
  const int style = choices_.below(name + ".style", 3);
  const std::int64_t distance = std::array<std::int64_t, 3>{2, 1, shape[axis] / 2}.at(style);
  const std::int64_t step = style == 1 ? 2 : 1;
  shape[axis] = style == 0 ? shape[axis] - 2 : shape[axis] / 2;
  const int first = add({Op::slice, f32, shape, {id}, {axis, 0, step}});
  const int second = add({Op::slice, f32, shape, {id}, {axis, distance, step}});
  const int both =
      apply(choices_.pick(name + ".with", {Op::add, Op::maximum, Op::multiply}), {first, second});
  if (choices_.chance(name + ".rejoins", 40)) {
    const int other = apply(Op::minimum, {first, second});
    shape[axis] *= 2;
    add({Op::concatenate, f32, shape, {both, other}, {axis}});
  }
}

/// Combines each element with a reduction of its group along the last axis, as a block scale does.
void GraphBuilder::groups_step(const std::string& name, int id) {
  const Shape shape = node(id).shape;
  if (shape.empty() || shape.back() == 0) {
    throw Unfit();
  }
  Shape grouped = shape;
  grouped.push_back(std::gcd(shape.back(), choices_.pick(name + ".group", {4, 2, 3, 16, 64})));
  grouped[shape.size() - 1] /= grouped.back();
  const int groups = add({Op::reshape, f32, grouped, {id}});
  const int total =
      reduce(choices_.pick(name + ".reducer", reductions), groups, 1U << shape.size(), true);
  add({Op::reshape,
       f32,
       shape,
       {apply(choices_.pick(name + ".with", {Op::add, Op::divide}), {groups, total})}});
}

int GraphBuilder::running_sum(const std::string& name, int id) {
  const int axis = choices_.below(name + ".axis", static_cast<int>(node(id).shape.size()));
  return add(
      {Op::cumsum,
       f32,
       node(id).shape,
       {id},
       {axis, choices_.below(name + ".reversed", 2), choices_.below(name + ".exclusive", 2)}});
}

void GraphBuilder::line_step(const std::string& name, int id) {
  Shape shape = node(id).shape;
  if (shape.empty()) {
    throw Unfit();
  }
  const int axis = choices_.below(name + ".axis", static_cast<int>(shape.size()));
  const Op op = choices_.pick(name + ".line", {Op::cumsum, Op::last_nonzero, Op::top_values,
                                               Op::segment_sum, Op::segment_mean, Op::group_order});
  if (op == Op::cumsum) {
    running_sum(name, id);
  } else if (op == Op::last_nonzero) {
    add({op, f32, shape, {id}, {axis, choices_.below(name + ".reversed", 2)}});
  } else if (op == Op::top_values) {
    shape[axis] = std::min<std::int64_t>(shape[axis], choices_.pick(name + ".k", {20, 1, 3, 300}));
    add({Op::top_positions, f32, shape, {id}, {axis}});
    add({op, f32, shape, {id}, {axis}});
  } else if (op == Op::group_order) {
    const int keys = is_integer(node(id).dtype) ? id : cast(id, i32);
    const int groups = choices_.pick(name + ".groups", {5, 1, 40, 1500});
    add({Op::group_offsets, f32, {groups + 1}, {keys}, {groups}});
    add({op, f32, {size_of(shape)}, {keys}, {groups}});
  } else {
    const std::int64_t extent =
        std::exchange(shape[axis], choices_.pick(name + ".ranges", {3, 1, 40}));
    const int offsets =
        new_tensor({shape[axis] + 1}, choices_.pick(name + ".offset_dtype", {i64, i32, u8}));
    case_.inputs.back() = {.node = offsets, .picks_from = extent + 1, .rises = true};
    add({op, f32, shape, {id, offsets}, {axis}});
  }
}

void GraphBuilder::view_step(const std::string& name, int id) {
  Shape shape = node(id).shape;
  const auto rank = static_cast<int>(shape.size());
  if (rank == 0) {
    throw Unfit();
  }
  const int axis = choices_.below(name + ".axis", rank);
  const Op op = choices_.pick(name + ".view",
                              {Op::slice, Op::permute, Op::reshape, Op::concatenate, Op::gather});
  if (op == Op::slice) {
    sliced(name, id, axis);
  } else if (op == Op::permute) {
    Shape order(rank);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[axis], order.back());
    std::swap(shape[axis], shape.back());
    add({op, f32, shape, {id}, order});
  } else if (op == Op::reshape) {
    // It merges an axis with the next, and then splits off a factor.
    if (axis + 1 < rank && choices_.chance(name + ".merges", 60)) {
      shape[axis] *= shape[axis + 1];
      shape.erase(shape.begin() + axis + 1);
    }
    const std::int64_t factor =
        std::gcd(shape[axis], choices_.pick(name + ".factor", {1, 2, 3, 8}));
    shape[axis] /= factor;
    shape.insert(shape.begin() + axis + 1, factor);
    add({op, f32, shape, {id}});
  } else if (op == Op::concatenate) {
    std::vector parts = {id};
    for (int i = choices_.weighted(name + ".parts", {4, 2, 1, 1}); i >= 0; --i) {
      const std::string part = text_of("{}.part{}", name, i);
      parts.push_back(choices_.chance(part + ".new", 40) ? new_tensor(Shape(node(id).shape))
                                                         : sliced(part, id, axis));
      shape[axis] += node(parts.back()).shape[axis];
    }
    add({op, f32, shape, parts, {axis}});
  } else {
    const std::int64_t extent =
        std::exchange(shape[axis], choices_.pick(name + ".picks", {1, 3, 16}));
    const int indices = new_tensor(shape, choices_.pick(name + ".index_dtype", {i64, i32, u8}));
    case_.inputs.back().picks_from = extent;
    add({op, f32, shape, {id, indices}, {axis}});
  }
}

void GraphBuilder::rearranging_step(const std::string& name, int id) {
  Shape shape = node(id).shape;
  if (shape.empty()) {
    throw Unfit();
  }
  const int axis = choices_.below(name + ".axis", static_cast<int>(shape.size()));
  const Op op = choices_.pick(name + ".view", {Op::flip, Op::broadcast_to, Op::select, Op::stack,
                                               Op::roll, Op::roll, Op::pad, Op::pad, Op::pad});
  if (op == Op::flip) {
    add({op, f32, shape, {id}, {axis}});
  } else if (op == Op::broadcast_to) {
    for (std::size_t own = 0; own < shape.size() && shape.size() == base_.size(); ++own) {
      shape[own] = shape[own] == 1 ? base_[own] : shape[own];
    }
    if (choices_.chance(name + ".adds_axis", 50)) {
      shape.insert(shape.begin(), choices_.pick(name + ".repeats", {2, 1, 3}));
    }
    add({op, f32, shape, {id}});
  } else if (op == Op::select) {
    const std::int64_t index = choices_.pick(name + ".index", {0, -1, 1, -3});
    if (index < -shape[axis] || index >= shape[axis]) {
      throw Unfit();
    }
    shape.erase(shape.begin() + axis);
    add({op, f32, shape, {id}, {axis, index}});
  } else if (op == Op::stack) {
    std::vector parts = {id};
    for (int i = choices_.weighted(name + ".parts", {1, 4, 2}); i > 0; --i) {
      parts.push_back(choices_.chance(text_of("{}.part{}.new", name, i), 50)
                          ? new_tensor(shape)
                          : add({Op::flip, f32, shape, {parts.back()}, {axis}}));
    }
    const int along = axis + choices_.below(name + ".after", 2);
    shape.insert(shape.begin() + along, std::ssize(parts));
    add({op, f32, shape, parts, {along}});
  } else if (op == Op::roll) {
    // Later steps may take the scalar too, so it is small, and the factor gives the sign and size.
    const int shift = add_scalar(choices_.pick(name + ".shift", {1.0, 2.0, 5.0}),
                                 choices_.chance(name + ".shift_is_input", 50));
    add({op,
         f32,
         shape,
         {id, shift},
         {axis, choices_.pick(name + ".factor", {1, -1, 8, -1'000'003})}});
  } else {
    padding_step(name, id, axis);
  }
}

/// It always pads `axis`, and sometimes the others too.
void GraphBuilder::padding_step(const std::string& name, int id, int axis) {
  using enum weft::PadMode;
  Shape shape = node(id).shape;
  const weft::PadMode mode = choices_.pick(name + ".mode", {constant, edge, wrap, reflect});
  std::vector<std::int64_t> numbers = {static_cast<int>(mode)};
  for (int own = 0; own < std::ssize(shape); ++own) {
    constexpr std::array<std::pair<int, int>, 6> widths = {
        {{1, 1}, {0, 3}, {2, 0}, {8, 8}, {1, 12}, {11, 2}}};
    const std::string pair = text_of("{}.widths{}", name, own);
    const bool is_padded = own == axis || choices_.chance(pair + ".given", 30);
    if (is_padded && shape[own] == 0 && mode != constant) {
      throw Unfit();
    }
    const auto [before, after] = is_padded ? choices_.pick(pair, widths) : std::pair(0, 0);
    numbers.insert(numbers.end(), {before, after});
    shape[own] += before + after;
  }
  add({Op::pad, f32, shape, {id}, numbers});
}

}  // namespace test::fuzz
