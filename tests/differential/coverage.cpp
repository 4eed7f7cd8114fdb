#include "tests/differential/coverage.hpp"

#include <algorithm>
#include <array>

#include "core/internal.hpp"
#include "core/selectors.hpp"
#include "core/support/among.hpp"
#include "core/support/text.hpp"
#include "kernels/common/row_access.hpp"
#include "tests/differential/typing.hpp"
#include "weft/device/operands/selection.hpp"

namespace test::fuzz {
namespace {

using weft::detail::is_among;
using weft::detail::Problem;
using weft::detail::ProblemOperand;
using weft::detail::text_of;
using weft::detail::Use;

constexpr std::array way_names = {"cpu_map",
                                  "cpu_reduce",
                                  "cpu_rows",
                                  "cpu_nest",
                                  "cpu_nest_riders",
                                  "cpu_lines",
                                  "cpu_threads",
                                  "map_rows",
                                  "map_peeled",
                                  "map_spread",
                                  "map_singles",
                                  "map_wide_offsets",
                                  "map_in_pieces",
                                  "map_tiles",
                                  "map_tiles_spread",
                                  "map_batch",
                                  "reduce_along",
                                  "reduce_across",
                                  "reduce_peeled",
                                  "reduce_spread",
                                  "reduce_split",
                                  "reduce_in_pieces",
                                  "reduce_batch",
                                  "rows_in_registers",
                                  "rows_in_shared_memory",
                                  "rows_not_held",
                                  "rows_in_cluster",
                                  "rows_across",
                                  "rows_peeled",
                                  "rows_in_pieces",
                                  "scan",
                                  "segments",
                                  "sorted_segments",
                                  "tally",
                                  "top",
                                  "sort",
                                  "nest_vectors",
                                  "nest_unrolled",
                                  "nest_with_tail",
                                  "nest_segments",
                                  "nest_runs",
                                  "nest_patches",
                                  "nest_teams",
                                  "nest_large_teams",
                                  "nest_riders",
                                  "nest_global_riders"};
static_assert(way_names.size() == static_cast<int>(Way::count));

constexpr std::array feature_names = {"lambda",
                                      "source_text",
                                      "fusion",
                                      "boolean",
                                      "signed_integer",
                                      "unsigned_integer",
                                      "fp8",
                                      "half",
                                      "single",
                                      "wide_float",
                                      "complex",
                                      "packed",
                                      "negative_stride",
                                      "stepped",
                                      "broadcast",
                                      "gather",
                                      "scatter",
                                      "flags",
                                      "counts",
                                      "list",
                                      "random",
                                      "position",
                                      "counts_in_groups",
                                      "several_outputs",
                                      "in_place",
                                      "prepared"};
static_assert(feature_names.size() == static_cast<int>(Feature::count));

Feature feature_of(DType dtype) {
  if (kind_of(dtype) == Kind::floating) {
    return dtype == DType::f64
               ? Feature::wide_float
               : (dtype == DType::f32 ? Feature::single
                                      : (bytes_of(dtype) == 2 ? Feature::half : Feature::fp8));
  }
  if (kind_of(dtype) == Kind::integer) {
    return convert(-1, DType::i64, dtype).real() < 0 ? Feature::signed_integer
                                                     : Feature::unsigned_integer;
  }
  return is_complex(dtype) ? Feature::complex : Feature::boolean;
}

/// Null for a temporary.
const Buffer* buffer_of(const Placement& placement, const ProblemOperand& operand) {
  const auto found = std::ranges::find_if(placement.buffers(), [&](const Buffer& buffer) {
    return (operand.address() / (operand.is_packed ? 2 : 1)) -
               reinterpret_cast<std::uintptr_t>(buffer.memory.data()) <
           static_cast<std::uint64_t>(buffer.memory.size());
  });
  return found == placement.buffers().end() ? nullptr : &*found;
}

void add_layout_features(const Buffer& buffer, std::set<Feature>& features) {
  const weft::View& view = buffer.view;
  std::int64_t nearest = 0;
  for (int axis = 0; axis < view.rank(); ++axis) {
    const std::int64_t stride = view.shape()[axis] > 1 ? view.strides()[axis] : 0;
    nearest =
        nearest == 0 || (stride != 0 && std::abs(stride) < nearest) ? std::abs(stride) : nearest;
    if (stride < 0) {
      features.insert(Feature::negative_stride);
    }
  }
  if (nearest > 1) {
    features.insert(Feature::stepped);
  }
  if (view.is_packed()) {
    features.insert(Feature::packed);
  }
  if (buffer.is_in_list) {
    features.insert(Feature::list);
  }
}

bool has_groups(const Problem& problem, const ProblemOperand& operand) {
  constexpr std::int64_t group = weft::detail::index_group;
  return operand.use == Use::index && operand.strides[0] == 1 && problem.extents[0] >= 2 * group &&
         weft::detail::is_contiguous(problem.operands[0]) &&
         std::all_of(operand.strides.begin() + 1, operand.strides.begin() + problem.rank,
                     [](std::int64_t stride) { return stride % group == 0; });
}

std::set<Feature> features_of(const Case& made, const Placement& placement,
                              const Problem& problem) {
  std::set<Feature> features;
  const auto add_if = [&](bool holds, Feature feature) {
    if (holds) {
      features.insert(feature);
    }
  };
  features.insert(made.written == Written::fusion
                      ? Feature::fusion
                      : (made.written >= Written::lambda ? Feature::lambda : Feature::source_text));
  add_if(made.calling == Calling::prepared || made.calling == Calling::prepared_elsewhere,
         Feature::prepared);
  add_if(problem.outputs > 1, Feature::several_outputs);
  // A draw takes its generator as two arguments of u64, and a gather takes an address as one.
  const auto words = std::ranges::count_if(problem.operands, [](const ProblemOperand& operand) {
    return operand.use == Use::argument && operand.dtype == DType::u64;
  });
  const bool has_draws =
      words != 0 && !made.has(Op::gather) && !made.has(Op::roll) && !made.has(Op::pad);
  std::set<const Buffer*> written;
  for (const ProblemOperand& operand : problem.operands) {
    add_if(operand.use == Use::index, has_draws ? Feature::random : Feature::position);
    add_if(made.written < Written::lambda && has_groups(problem, operand),
           Feature::counts_in_groups);
    if (operand.use == Use::selector) {
      add_if((operand.selection & weft::detail::keeps_nonzero) != 0, Feature::flags);
      add_if((operand.selection & weft::detail::keeps_above_next) != 0, Feature::counts);
    }
    const Buffer* buffer = operand.is_tensor() ? buffer_of(placement, operand) : nullptr;
    if (buffer == nullptr) {
      continue;
    }
    const bool is_output = operand.use == Use::output;
    const bool is_indexed = mover_of(problem, operand) != nullptr;
    features.insert(feature_of(operand.dtype));
    add_layout_features(*buffer, features);
    add_if(is_indexed, is_output ? Feature::scatter : Feature::gather);
    for (int axis = 0; axis < problem.rank; ++axis) {
      add_if(!is_output && !is_indexed && problem.extents[axis] > 1 && operand.strides[axis] == 0,
             Feature::broadcast);
    }
    add_if(!is_output && written.contains(buffer), Feature::in_place);
    if (is_output) {
      written.insert(buffer);
    }
  }
  return features;
}

bool is_nest(Way way) {
  return way == Way::cpu_nest || way == Way::cpu_nest_riders || way >= Way::nest_vectors;
}

bool is_on(const weft::Target& target, Way way) {
  return (way <= Way::cpu_threads) == (target.vendor == weft::Vendor::cpu) &&
         (way != Way::rows_in_cluster || target.cluster_blocks > 1);
}

/// A nest's problem does not show these, so they are taken from the whole case.
void add_nest_features(const Case& made, const Placement& placement, std::set<Feature>& features) {
  const auto is_broadcast = [](const weft::Operand& input) {
    const weft::View& view = input.view();
    for (int axis = 0; axis < view.rank(); ++axis) {
      if (view.shape()[axis] == 1 || view.strides()[axis] == 0) {
        return true;
      }
    }
    return false;
  };
  if (std::ranges::any_of(placement.inputs(), is_broadcast)) {
    features.insert(Feature::broadcast);
  }
  if (std::ranges::any_of(placement.inputs(), [](const weft::Operand& input) {
        return is_generator(weft::detail::role_of(input));
      })) {
    features.insert(Feature::random);
  }
  if (made.has(Op::index_along)) {
    features.insert(Feature::position);
  }
}

bool is_along_lines(Way way) {
  return way == Way::cpu_lines || (way >= Way::scan && way <= Way::sort);
}

bool can_meet_along_lines(Way way, Feature feature) {
  using enum Feature;
  const bool accumulates = is_among(way, {Way::sorted_segments, Way::tally});
  const bool is_any = way == Way::cpu_lines;
  switch (feature) {
    // These go to a map before or after. An accumulated output's indices are the keys of a sort.
    case scatter:
    case counts:
    case list:
      return false;
    case gather:
      return is_any || is_among(way, {Way::segments, Way::sorted_segments});
    case flags:
      return is_any || way == Way::sorted_segments;
    // An accumulated output is alone in its kernel, which also reads it.
    case several_outputs:
      return !accumulates;
    case in_place:
      return is_any || accumulates || way == Way::scan;
    // The cases have no compiled scans, segments only in fusions, and no draws that are
    // accumulated.
    case lambda:
      return is_any || accumulates || way == Way::sort;
    case source_text:
      return !is_among(way, {Way::segments, Way::top});
    case random:
      return !accumulates;
    default:
      return true;
  }
}

/// Each rule gives the reason why weft never takes such a pair.
bool can_meet(Way way, Feature feature) {
  using enum Feature;
  // The others get a packed operand's elements from one of these, or see only its bytes.
  if (feature == packed) {
    return is_among(
        way, {Way::cpu_map, Way::cpu_nest, Way::cpu_threads, Way::map_rows, Way::map_wide_offsets,
              Way::map_in_pieces, Way::nest_vectors, Way::nest_unrolled, Way::nest_teams});
  }
  if (is_along_lines(way)) {
    return can_meet_along_lines(way, feature);
  }
  const bool is_reduction =
      way == Way::cpu_reduce || (way >= Way::reduce_along && way <= Way::reduce_batch);
  const bool is_row_kernel =
      way == Way::cpu_rows || (way >= Way::rows_in_registers && way <= Way::rows_in_pieces);
  const bool is_selector = is_among(feature, {gather, scatter, flags, counts});
  // Only a fusion has nests, and with no lists or selectors. A nest has no operand that counts.
  if (is_nest(way) &&
      (is_selector || is_among(feature, {lambda, source_text, list, counts_in_groups}))) {
    return false;
  }
  // Only a fusion has row kernels, and never over lists.
  if (is_row_kernel && is_among(feature, {lambda, source_text, list})) {
    return false;
  }
  // A fusion that reduces with selectors takes a row kernel, which then lies along the rows.
  if (is_selector &&
      (is_reduction || is_among(way, {Way::map_tiles, Way::map_tiles_spread, Way::rows_across}))) {
    return false;
  }
  // Beside lists, only one flag for all may select.
  if (way == Way::map_batch && is_among(feature, {gather, scatter, counts})) {
    return false;
  }
  // Only a lambda spreads its rows, and only those of contiguous elements of 4 bytes or more.
  if (way == Way::map_spread &&
      is_among(feature, {source_text, fusion, random, counts_in_groups})) {
    return false;
  }
  // The total of a list has no rows to count along.
  if (way == Way::reduce_batch && feature == counts_in_groups) {
    return false;
  }
  // A list is reduced whole, which leaves no axis to lie across. And where a thread has several
  // outputs, some are computed twice, which in place would be wrong.
  return way != Way::reduce_across || !is_among(feature, {list, in_place});
}

}  // namespace

Pairs pairs_in(const Case& made, const Placement& placement, const weft::Plan& plan) {
  Pairs pairs;
  for (const PlanStep& step : steps_of(plan)) {
    std::set<Feature> features = features_of(made, placement, step.problem);
    if (std::ranges::any_of(step.ways, is_nest)) {
      add_nest_features(made, placement, features);
    }
    for (const Feature feature : features) {
      for (const Way way : step.ways) {
        if (feature != Feature::packed || can_meet(way, feature)) {
          pairs.emplace(way, feature);
        }
      }
    }
  }
  return pairs;
}

Pairs valid_pairs(const weft::Target& target) {
  Pairs pairs;
  for (std::size_t way = 0; way < way_names.size(); ++way) {
    for (std::size_t feature = 0; feature < feature_names.size(); ++feature) {
      const Pair pair(static_cast<Way>(way), static_cast<Feature>(feature));
      if (is_on(target, pair.first) && can_meet(pair.first, pair.second)) {
        pairs.insert(pair);
      }
    }
  }
  return pairs;
}

std::string name_of(Pair pair) {
  return text_of("{} with {}", way_names.at(static_cast<int>(pair.first)),
                 feature_names.at(static_cast<int>(pair.second)));
}

std::string report(const Pairs& reached, const Pairs& valid) {
  std::string text;
  for (std::size_t feature = 0; feature < feature_names.size(); ++feature) {
    text += text_of("{:22}", "");
    for (std::size_t earlier = 0; earlier < feature; ++earlier) {
      text += "| ";
    }
    text += text_of("{}\n", feature_names.at(feature));
  }
  for (std::size_t way = 0; way < way_names.size(); ++way) {
    std::string marks;
    for (std::size_t feature = 0; feature < feature_names.size(); ++feature) {
      const Pair pair(static_cast<Way>(way), static_cast<Feature>(feature));
      marks += reached.contains(pair) ? "+ " : (valid.contains(pair) ? "? " : ". ");
    }
    if (marks.find_first_not_of(". ") != std::string::npos) {
      text += text_of("{:22}{}\n", way_names.at(way), marks);
    }
  }
  return text +
         text_of("{} of {} valid pairs were reached (+); ? was not, and . is not valid\n",
                 std::ranges::count_if(valid, [&](Pair pair) { return reached.contains(pair); }),
                 valid.size());
}

}  // namespace test::fuzz
