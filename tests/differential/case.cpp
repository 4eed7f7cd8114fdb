#include "tests/differential/case.hpp"

#include <algorithm>
#include <array>

#include "core/support/text.hpp"
#include "tests/differential/graph_builder.hpp"
#include "tests/differential/typing.hpp"

namespace test::fuzz {
namespace {

using weft::detail::joined;
using weft::detail::text_of;

/// The simulator takes about a second for so many.
constexpr std::int64_t usual_elements = 4500;

Shape choose_shape(Choices& choices) {
  constexpr std::array outer = {2, 1, 3, 4, 5, 8, 9, 16, 33, 70, 136};
  constexpr std::array inner = {4, 1, 2, 3, 7, 8, 16, 24, 33, 64, 67, 136, 259, 528, 1031, 1104};
  constexpr std::array ranks = {1, 2, 3, 0, 4, 5};
  const int rank = ranks.at(choices.weighted("rank", {5, 20, 8, 1, 2, 1}));
  Shape shape(rank);
  std::int64_t room = usual_elements;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const std::string name = text_of("extent{}", rank - 1 - axis);
    shape[axis] = std::min<std::int64_t>(
        axis == rank - 1 ? choices.pick(name, inner) : choices.pick(name, outer), room);
    room /= shape[axis];
  }
  if (rank != 0 && choices.chance("empty", 2)) {
    shape[choices.below("empty.axis", rank)] = 0;
  }
  if (const int most = choices.setting("most_growth"); rank != 0 && most > 1) {
    shape[choices.below("growth.axis", rank)] *= 1 + choices.below("growth", most);
  }
  return shape;
}

std::vector<Shape> choose_sets(Choices& choices) {
  std::vector<Shape> sets(choices.pick("sets", {1, 2, 5, 9}));
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const std::string name = text_of("set{}", i);
    sets[i] = {choices.pick(name + ".extent", {8, 1, 0, 5, 64, 131, 300})};
    if (choices.chance(name + ".matrix", 30)) {
      sets[i].insert(sets[i].begin(), choices.pick(name + ".rows", {2, 3}));
    }
  }
  return sets;
}

void choose_call(Case& made, Choices& choices) {
  made.calling = static_cast<Calling>(choices.weighted("calling", {6, 1, 2, 2}));
  made.batch_invariant = choices.chance("batch_invariant", 8);
  made.dependent_launch = choices.chance("dependent_launch", 10);
  weft::detail::Forced& forced = made.forced;
  if (choices.chance("force.tiles", 35)) {
    forced.map.tiles = true;
    made.tile_bytes = choices.pick("force.tile_bytes", {4096, 512, 1500, 20000});
  }
  forced.map.wide_offsets = choices.chance("force.wide_offsets", 15);
  if (choices.chance("force.full_threads", 40)) {
    forced.map.slots_per_thread = 64;
  }
  forced.thread_elements = choices.chance("force.cpu_threads", 40) ? 16 : forced.thread_elements;
  // A large case would take many thousands of launches.
  const std::int64_t room = choices.setting("most_growth") > 1 ? 4096 : 64;
  forced.launch_room = choices.chance("force.pieces", 20) ? room : forced.launch_room;
  forced.batch_sets = choices.chance("force.short_batches", 40) ? 2 : forced.batch_sets;
  if (choices.chance("force.vector", 10)) {
    forced.map.vector = forced.rows.vector = choices.pick("force.vector_length", {2, 1, 4});
  }
  if (choices.chance("force.team", 20)) {
    forced.reduce.across = choices.chance("force.across", 50);
    forced.reduce.team = choices.pick("force.team_size", {8, 1, 64, 256});
    forced.rows.row_threads = choices.pick("force.row_threads", {16, 64, 256});
  }
  if (made.written == Written::fusion && choices.chance("force.nests", 70)) {
    forced.nests = choices.chance("force.nests.always", 55);
    forced.nest.teams = choices.chance("force.nest_teams", 70);
    forced.nest.vector = choices.pick("force.nest_vector", {4, 1, 2, 8, 16, 32});
    forced.nest.unroll = choices.pick("force.nest_unroll", {1, 2, 4});
    forced.nest.patches = choices.chance("force.nest_patches", 30);
    forced.nest.fitted_teams = choices.chance("force.nest_fitted_teams", 50);
    forced.looping_threads = choices.pick("force.looping_threads", {256, 32, 2048});
  }
  forced.lines.splits_finely = choices.chance("force.fine_lines", 40);
  if (choices.chance("force.line_team", 15)) {
    forced.lines.team = choices.pick("force.line_team_size", {4, 1, 64});
  }
  forced.reduce.parts = choices.pick("force.parts", {1, 1, 1, 2, 7});
  if (const int blocks = choices.pick("force.cluster", {0, 0, 1, 1, 2, 4}); blocks != 0) {
    forced.rows.cluster_blocks = blocks;
    forced.rows.row_threads = 128;
    forced.rows.holding =
        static_cast<weft::detail::Holding>(choices.weighted("force.holding", {1, 3, 2}));
  }
}

bool takes_selectors(const Case& made) {
  return made.written == Written::fusion || made.written == Written::source_map ||
         made.compiled == Compiled::selecting_butterfly ||
         made.compiled == Compiled::general_butterfly;
}

void choose_home(const Case& made, Choices& choices, const std::string& name, Output& output) {
  const Node& value = made.nodes[output.node];
  std::vector<int> homes;
  for (int i = 0; i < std::ssize(made.inputs); ++i) {
    const Input& input = made.inputs[i];
    const Node& node = made.node_of(input);
    const bool is_taken =
        std::ranges::count(made.outputs, std::optional(i), &Output::in_place_of) != 0;
    if (!is_taken && !node.scalar && !input.indexed_axis && !input.is_whole &&
        input.repeated_axes == 0 && node.shape == value.shape &&
        converts(value.dtype, node.dtype) &&
        (!input.is_list || made.written == Written::fusion || !is_reduction(value.op))) {
      homes.push_back(i);
    }
  }
  if (!homes.empty() && choices.chance(name + ".in_place", 25)) {
    const int home = choices.pick(name + ".home", homes);
    output.in_place_of = home;
    output.dtype = made.node_of(made.inputs[home]).dtype;
    output.is_list = made.inputs[home].is_list;
  }
}

Output choose_output(const Case& made, Choices& choices, int node) {
  const std::string name = text_of("out{}", made.outputs.size());
  const Node& value = made.nodes[node];
  const auto rank = static_cast<int>(value.shape.size());
  Output output{node, value.dtype};
  if (choices.chance(name + ".converts", 35)) {
    const DType other = choices.pick(name + ".dtype", all_dtypes());
    output.dtype = converts(value.dtype, other) ? other : value.dtype;
  }
  output.is_list = !made.sets.empty() && value.shape == made.nodes[0].shape &&
                   !choices.chance(name + ".plain", 15);
  choose_home(made, choices, name, output);
  // A uniform number that is added to another need not stay below 1.
  output.is_accumulated = takes_selectors(made) && !output.in_place_of && made.sets.empty() &&
                          !made.has(Op::uniform) && choices.chance(name + ".accumulated", 8);
  if (!takes_selectors(made) ||
      !choices.chance(name + ".selected", output.is_accumulated ? 80 : 25)) {
    return output;
  }
  if (!made.sets.empty() || rank == 0) {
    output.mask = Output::Mask::flags;
    output.mask_axes = ~0U;
    return output;
  }
  output.mask = static_cast<Output::Mask>(choices.below(name + ".mask", 3));
  output.mask_axes =
      choices.below(name + ".mask_axes", output.mask == Output::Mask::flags ? 1 << rank : rank);
  if (!output.in_place_of && output.mask != Output::Mask::counts &&
      (output.mask == Output::Mask::none || choices.chance(name + ".scatters", 30))) {
    output.scatter_axis = choices.below(name + ".scatter_axis", rank);
  }
  return output;
}

/// For source text, the type that is stored is the call's. In a fusion it is the value's own.
bool keeps_infinities(const Case& made, const Output& output, DType usual_float) {
  const DType own = made.nodes[output.node].dtype;
  if (made.written == Written::fusion || made.written >= Written::lambda) {
    return own == DType::e5m2;
  }
  std::vector<const Node*> inputs;
  inputs.reserve(made.inputs.size());
  for (const Input& input : made.inputs) {
    inputs.push_back(&made.node_of(input));
  }
  return promoted(inputs, usual_float) == DType::e5m2 && held_in(own) == DType::f32;
}

Case make_case(Choices& choices, DType usual_float) {
  Case made{};
  made.written = static_cast<Written>(choices.weighted("written", {12, 3, 2, 2, 4, 1}));
  if (made.written >= Written::lambda) {
    const bool is_map = made.written == Written::lambda;
    made.compiled = static_cast<Compiled>(is_map ? choices.weighted("compiled", {2, 2, 2, 3, 1})
                                                 : static_cast<int>(Compiled::sum) +
                                                       choices.below("compiled", 3));
  }
  choose_call(made, choices);
  Shape base = {0};
  if (choices.chance("lists", 15)) {
    made.sets = choose_sets(choices);
    for (const Shape& set : made.sets) {
      base[0] += size_of(set);
    }
    // A list of one element could not be told from a tensor that stands beside it.
    if (base[0] == 1) {
      throw GraphBuilder::Unfit();
    }
  } else {
    base = choose_shape(choices);
  }
  for (const int node : GraphBuilder(made, choices, base, usual_float).build()) {
    Output output = choose_output(made, choices, node);
    output.keeps_infinities = keeps_infinities(made, output, usual_float);
    made.outputs.push_back(output);
  }
  return made;
}

}  // namespace

const char* name_of(Op op) {
  constexpr std::array names = {
      "input",         "constant",    "cast",         "bit_cast",     "negate",
      "abs",           "floor",       "sqrt",         "exp",          "tanh",
      "conj",          "real",        "add",          "subtract",     "multiply",
      "divide",        "maximum",     "minimum",      "floor_divide", "remainder",
      "bit_xor",       "copysign",    "less",         "equal",        "call",
      "where",         "index_along", "arange",       "flat_index",   "uniform",
      "permute",       "slice",       "reshape",      "broadcast_to", "flip",
      "select",        "roll",        "stack",        "concatenate",  "pad",
      "gather",        "whole_at",    "cumsum",       "last_nonzero", "top_values",
      "top_positions", "segment_sum", "segment_mean", "group_order",  "group_offsets",
      "sum",           "max",         "argmax",       "mean",         "var",
      "running_mean",  "any"};
  static_assert(names.size() == static_cast<int>(Op::any) + 1);
  return names.at(static_cast<int>(op));
}

/// The usual float follows from the tensors, whose dtypes follow from it, so both are tried.
std::optional<Case> Case::from(Choices& choices) {
  for (const DType usual_float : {DType::f32, DType::f64}) {
    try {
      if (Case made = make_case(choices, usual_float); usual_float_of(made) == usual_float) {
        return made;
      }
    } catch (const GraphBuilder::Unfit&) {
      continue;
    }
  }
  return std::nullopt;
}

bool Case::has(Op op) const {
  return std::ranges::count(nodes, op, &Node::op) != 0;
}

weft::Options Case::options() const {
  weft::Options options{
      .batch_invariant = batch_invariant, .dependent_launch = dependent_launch, .forced = &forced};
  if (tile_bytes != 0) {
    options.tuning = weft::Tuning{.tile_bytes = tile_bytes};
  }
  return options;
}

std::string Case::describe() const {
  constexpr std::array forms = {
      "a Fusion", "a JitMap",          "a JitReduce of source text", "a JitReduce by name",
      "a lambda", "a compiled reducer"};
  constexpr std::array callings = {"called directly", "prepared", "prepared for other memory",
                                   "prepared for other layouts"};
  std::string text = text_of("{}, {}\n", forms.at(static_cast<int>(written)),
                             callings.at(static_cast<int>(calling)));
  for (std::size_t id = 0; id < nodes.size(); ++id) {
    const Node& node = nodes[id];
    text +=
        text_of("  v{}: {} [{}] = {}", id, node.dtype, joined(node.shape, ", "), name_of(node.op));
    text += node.operands.empty() ? "" : " v" + joined(node.operands, " v");
    text += node.numbers.empty() ? "" : text_of(" ({})", joined(node.numbers, ", "));
    text += node.scalar ? text_of(", the scalar {}\n", static_cast<double>(*node.scalar)) : "\n";
  }
  for (const Output& output : outputs) {
    text += text_of("  store v{} as {}", output.node, output.dtype);
    text += output.in_place_of ? text_of(", in place of input {}", *output.in_place_of) : "";
    text += output.scatter_axis ? text_of(", scattered along axis {}", *output.scatter_axis) : "";
    text += output.is_accumulated ? ", accumulated" : "";
    text += output.mask == Output::Mask::none ? "\n" : ", masked\n";
  }
  return text;
}

}  // namespace test::fuzz
