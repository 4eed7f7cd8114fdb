#include "fusion/nest/segment.hpp"

#include <numeric>
#include <set>

#include "core/broadcast.hpp"
#include "fusion/nest/line_up.hpp"

namespace weft::detail::fusion {
namespace {

/// A node that one element needs at more positions than this is better stored.
constexpr int most_positions = 40;
constexpr int most_surveyed_scalars = 6000;

i64 elements_of(const Dims& shape) {
  return BufferLayout(shape).size();
}

class Surveyor {
 public:
  Surveyor(const NestContext& context, const Segment& segment)
      : segment_(segment), program_(context, most_surveyed_scalars) {
    for (const i64 extent : segment.domain) {
      at_.push_back(new_variable(extent));
    }
    program_.most_evaluations = most_positions;
    program_.folder = [&](int reduction, const Position& kept) { return fold(reduction, kept); };
    for (const Piece& piece : segment.pieces) {
      const Position own = piece.position_at(program_, at_, segment.domain);
      value_to_store(program_, piece, own);
      stores_.push_back({piece.offset_of(program_, own), size_of(piece.destination.dtype)});
      survey_.written_bytes += piece.bytes();
    }
    for (const Rider& rider : segment.riders) {
      const int operand = context.graph.nodes[rider.reduction].operands[0];
      program_.evaluate(operand, program_.reshaped(at_, segment.domain, context.shapes[operand]));
    }
  }

  /// Returns an axis that some reshape divides evenly, and the divisor.
  std::optional<std::pair<int, i64>> even_split() const {
    for (int id = 0; id < program_.algebra.size(); ++id) {
      const Atom& atom = program_.algebra[id];
      const auto axis = std::ranges::find(at_, atom.a) - at_.begin();
      if (atom.kind == Atom::Kind::quotient && axis < std::ssize(at_) &&
          extents_[axis] % atom.number == 0) {
        return std::pair(axis, atom.number);
      }
    }
    return std::nullopt;
  }

  /// Sets the segment's source and its steps.
  void find_steps(Segment& segment) const {
    i64 most = 0;
    for (const Scalar& own : program_.scalars) {
      if (own.kind != Scalar::Kind::load) {
        continue;
      }
      const auto node = static_cast<int>(own.number);
      const i64 bytes = bytes_of({own.index, size_of(program_.context.stored.at(node).dtype)});
      if (const std::optional<Dims> steps = strides_in(own.index); steps && bytes > most) {
        most = bytes;
        segment.source = node;
        segment.steps = *steps;
      }
    }
  }

  Survey finish() {
    std::vector<Stream> loads;
    std::map<int, Range> spans;
    for (const Scalar& scalar : program_.scalars) {
      if (scalar.kind == Scalar::Kind::load) {
        const auto node = static_cast<int>(scalar.number);
        loads.push_back({scalar.index, size_of(program_.context.stored.at(node).dtype)});
        survey_.read_bytes[node] += bytes_of(loads.back());
        note_if_read_elsewhere(node, scalar.index);
        const Range own = program_.algebra.range_of(scalar.index);
        Range& span = spans.try_emplace(node, own).first->second;
        span = {std::min(span.lowest, own.lowest), std::max(span.highest, own.highest)};
      }
    }
    for (auto& [node, bytes] : survey_.read_bytes) {
      const Stored& stored = program_.context.stored.at(node);
      bytes = std::min(
          bytes, std::min(spans[node].highest - spans[node].lowest + 1, stored.layout.size()) *
                     size_of(stored.dtype));
    }
    add_order(stores_);
    add_order(loads);
    for (const auto& [node, count] : program_.evaluations) {
      survey_.overworked = program_.is_overworked(node) ? node : survey_.overworked;
    }
    loads.insert(loads.end(), stores_.begin(), stores_.end());
    const i64 most = loads.empty() ? 0 : bytes_of(*largest(loads, ~u64{0}));
    std::set<std::size_t> nearest_axes;
    for (const Stream& stream : loads) {
      if (16 * bytes_of(stream) < most) {
        continue;
      }
      survey_.narrowest = std::min(survey_.narrowest, stream.size);
      for (std::size_t axis = 0; axis < at_.size(); ++axis) {
        if (extents_[axis] >= sector_bytes && distance_along(stream, axis) == 1) {
          nearest_axes.insert(axis);
        }
      }
    }
    survey_.is_transposing = nearest_axes.size() > 1;
    return survey_;
  }

 private:
  struct Stream {
    Affine offset;
    int size;
  };

  void note_if_read_elsewhere(int node, const Affine& offset) {
    const std::span<const int> overwritten_by = program_.context.request.overwritten_by;
    if (node >= std::ssize(overwritten_by) || overwritten_by[node] < 0) {
      return;
    }
    for (std::size_t i = 0; i < stores_.size(); ++i) {
      const Piece& piece = segment_.pieces[i];
      if (piece.destination.buffer == Buffer{Buffer::Owner::output, overwritten_by[node]} &&
          std::ssize(piece.axes) == segment_.domain.size() && stores_[i].offset == offset &&
          size_of(piece.destination.dtype) == size_of(program_.context.stored.at(node).dtype)) {
        return;
      }
    }
    survey_.read_elsewhere.insert(node);
  }

  /// Returns the distance of a step along each axis of the domain, if those are a tensor's strides.
  std::optional<Dims> strides_in(Affine offset) const {
    std::vector<std::pair<i64, i64>> axes;
    Dims steps;
    for (const Affine& variable : at_) {
      const i64 step = offset.coefficient_of(variable.terms[0].atom);
      steps.push_back(step);
      axes.emplace_back(step, extents_[axes.size()]);
      offset = offset - (variable * step);
    }
    std::ranges::sort(axes);
    bool are_strides = (program_.algebra.variables_of(offset) & ((u64{1} << at_.size()) - 1)) == 0;
    for (i64 end = 1; const auto& [step, extent] : axes) {
      are_strides = are_strides && step >= std::exchange(end, step * extent);
    }
    return are_strides ? std::optional(steps) : std::nullopt;
  }

  Affine new_variable(i64 extent) {
    extents_.push_back(extent);
    return program_.algebra.variable(static_cast<int>(extents_.size()) - 1, extent);
  }

  double positions_of(u64 variables) const {
    double count = 1;
    for (std::size_t i = 0; i < extents_.size(); ++i) {
      count *= (variables >> i & 1) != 0 ? static_cast<double>(extents_[i]) : 1;
    }
    return count;
  }

  i64 bytes_of(const Stream& stream) const {
    const Range range = program_.algebra.range_of(stream.offset);
    return stream.size *
           static_cast<i64>(std::min(positions_of(program_.algebra.variables_of(stream.offset)),
                                     static_cast<double>(range.highest - range.lowest + 1)));
  }

  /// Returns the stream with most bytes among those that depend on one of `variables`, or the
  /// first.
  const Stream* largest(const std::vector<Stream>& streams, u64 variables) const {
    return &*std::ranges::max_element(streams, {}, [&](const Stream& stream) {
      return (program_.algebra.variables_of(stream.offset) & variables) != 0 ? bytes_of(stream) : 0;
    });
  }

  /// Returns the mean distance in memory of a step along a variable, or infinity if there is none.
  /// It takes the lesser of two samples, since one may cross the seam of a join.
  double distance_along(const Stream& stream, std::size_t variable) const {
    double least = std::numeric_limits<double>::infinity();
    for (const i64 percent : {25, 41}) {
      std::vector<i64> values(extents_.size());
      std::ranges::transform(extents_, values.begin(),
                             [&](i64 extent) { return (extent - 1) * percent / 100; });
      const i64 steps = std::min<i64>(extents_[variable] - 1 - values[variable], 4);
      const i64 first = value_of(stream.offset, program_.algebra.evaluate(values));
      values[variable] += steps;
      if (const i64 distance =
              std::abs(value_of(stream.offset, program_.algebra.evaluate(values)) - first);
          distance != 0) {
        least = std::min(least, static_cast<double>(distance) / static_cast<double>(steps));
      }
    }
    return least;
  }

  void add_order(const std::vector<Stream>& streams) {
    std::vector<int> order(at_.size());
    std::iota(order.begin(), order.end(), 0);
    if (!streams.empty()) {
      std::vector<double> distances;
      distances.reserve(order.size());
      for (const int axis : order) {
        distances.push_back(distance_along(*largest(streams, ~u64{0}), axis));
      }
      std::ranges::stable_sort(order, std::greater(), [&](int axis) { return distances[axis]; });
      // An input that is broadcast says nothing of the order.
      if (!survey_.orders.empty() && !order.empty() && std::isinf(distances[order[0]])) {
        return;
      }
    }
    if (survey_.orders.empty() || (!streams.empty() && order != survey_.orders[0])) {
      survey_.orders.push_back(order);
    }
  }

  /// One symbolic element stands for them all. Reductions of the same extent at the same nesting
  /// share their variable, so that their reads are seen to be the same.
  Fold fold(int reduction, const Position& kept) {
    const NestContext& context = program_.context;
    const int operand = context.graph.nodes[reduction].operands[0];
    const i64 count = elements_of(context.shapes[operand]) / elements_of(context.shapes[reduction]);
    if (count == 0) {
      throw Unfit();
    }
    u64 variables = 0;
    for (const Affine& coordinate : kept) {
      variables |= program_.algebra.variables_of(coordinate) & ~read_position_bit;
    }
    const u64 outer = variables >> at_.size();
    const auto [found, is_new] = places_.try_emplace({outer, count}, extents_.size());
    const int own = found->second;
    const Affine place = is_new ? new_variable(count) : program_.algebra.variable(own, count);
    const int parent = std::exchange(parent_, reduction);
    const int value = program_.evaluate(operand, program_.within_reduction(reduction, kept, place));
    parent_ = parent;

    std::vector<Stream> loads;
    // Another reduction with this variable may run along other axes, so its loads do not count.
    for (std::set<int> waiting = {value}; !waiting.empty();) {
      const Scalar& scalar = program_.scalars[waiting.extract(std::prev(waiting.end())).value()];
      const std::vector<int>& needed = scalar.kind == Scalar::Kind::fold
                                           ? program_.folds[scalar.number].batches[0].values
                                           : scalar.arguments;
      waiting.insert(needed.begin(), needed.end());
      if (scalar.kind == Scalar::Kind::load && (scalar.variables >> own & 1) != 0) {
        loads.insert(loads.begin(),
                     Stream{scalar.index,
                            size_of(context.stored.at(static_cast<int>(scalar.number)).dtype)});
      }
    }
    const bool is_along = loads.empty() || distance_along(*largest(loads, ~u64{0}), own) <= 2;
    survey_.reductions.push_back({reduction, parent, count,
                                  static_cast<u32>(variables & ((u64{1} << at_.size()) - 1)),
                                  outer != 0, is_along,
                                  positions_of(variables | ((u64{1} << at_.size()) - 1)) /
                                      static_cast<double>(elements_of(context.shapes[reduction]))});
    return {{{{value}, place}}, 1, count};
  }

  const Segment& segment_;
  ScalarProgram program_;
  /// The reduction whose operand is being evaluated.
  int parent_ = -1;
  Position at_;
  /// For each variable. The domain's axes come first.
  std::vector<i64> extents_;
  std::map<std::pair<u64, i64>, int> places_;
  std::vector<Stream> stores_;
  Survey survey_;
};

/// The domain is first made as fine as the reshapes that it reads through, so that each group of a
/// row has an axis of its own.
void survey(const NestContext& context, Segment& segment) {
  for (;;) {
    Surveyor surveyor(context, segment);
    const auto split = surveyor.even_split();
    if (!split || segment.domain.size() == max_rank) {
      segment.survey = surveyor.finish();
      if (segment.pieces.size() == 1 && segment.riders.empty()) {
        surveyor.find_steps(segment);
      }
      // No one operand then has all the axes.
      if (segment.is_extended) {
        segment.survey.orders.resize(1);
        std::ranges::sort(segment.survey.orders[0], std::greater(),
                          [&](int axis) { return segment.steps[axis]; });
      }
      return;
    }
    split_axis(segment, split->first, split->second);
  }
}

std::vector<int> all_axes_of(const Segment& segment) {
  std::vector<int> axes(segment.domain.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// Returns the axes of the domain whose owner has a bit in `mask`.
std::vector<int> axes_owned(const std::vector<int>& owners, u32 mask) {
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(owners); ++axis) {
    if (owners[axis] >= 0 && (mask >> owners[axis] & 1) != 0) {
      axes.push_back(axis);
    }
  }
  return axes;
}

}  // namespace

Position Piece::position_at(ScalarProgram& program, const Position& at, const Dims& domain) const {
  Position picked;
  Dims extents;
  for (const int axis : axes) {
    picked.push_back(at[axis]);
    extents.push_back(domain[axis]);
  }
  return program.reshaped(picked, extents, shape());
}

Affine Piece::offset_of(ScalarProgram& program, Position at) const {
  if (box) {
    std::ranges::transform(at, box->origin, at.begin(), std::plus());
    at = program.reshaped(at, box->whole, destination.layout.shape());
  }
  return program.offset_of(at, destination.layout);
}

int value_to_store(ScalarProgram& program, const Piece& piece, const Position& at) {
  const Node& node = program.context.graph.nodes[piece.node];
  const int value =
      piece.is_computed ? program.compute(piece.node, at) : program.evaluate(piece.node, at);
  const std::optional<Pointwise> step = step_before_store(node, piece.destination.dtype);
  return step ? program.add_computed(*step, step->from, {value}) : value;
}

Segment segment_over(const Dims& shape) {
  Segment segment;
  for (const i64 extent : shape) {
    if (extent != 1) {
      segment.domain.push_back(extent);
    }
  }
  return segment;
}

Segment segment_of(const NestContext& context, Piece piece) {
  Segment segment = segment_over(piece.shape());
  piece.axes = all_axes_of(segment);
  segment.pieces = {piece};
  survey(context, segment);
  return segment;
}

std::vector<int> order_in_memory(const NestContext& context, int node) {
  const Dims& shape = context.shapes[node];
  Segment segment = segment_over(shape);
  segment.pieces = {{node, Stored::whole({}, context.node(node).held_type(), BufferLayout(shape)),
                     false, all_axes_of(segment)}};
  std::vector<int> axes;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) {
      axes.push_back(axis);
    }
  }
  std::vector<int> order = Surveyor(context, segment).finish().orders.back();
  for (int& place : order) {
    place = axes[place];
  }
  return order;
}

bool try_to_join(const NestContext& context, Segment& segment, const Segment& single) {
  Piece piece = single.pieces[0];
  Segment joined = segment;
  const bool has_steps = segment.source >= 0 && segment.source == single.source;
  const auto axes = has_steps ? line_up_by_steps(joined, single) : std::nullopt;
  // The CPU would compute each result for both elements of a pair that it lacks.
  if (axes && !(joined.is_extended && context.on_cpu())) {
    piece.axes = *axes;
  } else {
    // In any other way, the two would read their source at different times.
    if (has_steps && piece.destination.buffer != segment.pieces[0].destination.buffer) {
      return false;
    }
    const auto owners = line_up_in_order(joined = segment, piece.shape());
    if (!owners) {
      return false;
    }
    piece.axes = axes_owned(*owners, ~0U);
  }
  joined.pieces.push_back(piece);
  survey(context, joined);
  if (joined.survey.overworked >= 0) {
    return false;
  }
  segment = joined;
  return true;
}

bool try_to_ride(const NestContext& context, Segment& segment, int reduction, const Stored& parts) {
  const Node& node = context.graph.nodes[reduction];
  const Dims& shape = context.shapes[node.operands[0]];
  Segment ridden = segment;
  const auto owners = line_up_in_order(ridden, shape);
  if (!owners || elements_of(shape) != elements_of(segment.domain)) {
    return false;
  }
  ridden.riders.push_back(
      {reduction, mask_of(axes_owned(*owners, node.op.as<Reduce>().axes)), &parts});
  survey(context, ridden);
  const u32 axes = ridden.riders.back().axes;
  const auto is_reduced = [&](int axis) { return (axes >> axis & 1) != 0; };
  // The reduced axes go outermost, which suits memory as long as the innermost axis stays there.
  const bool reduces_all = std::popcount(axes) == ridden.domain.size();
  std::erase_if(ridden.survey.orders, [&](const std::vector<int>& order) {
    return !reduces_all && is_reduced(order.back());
  });
  for (std::vector<int>& order : ridden.survey.orders) {
    std::ranges::stable_partition(order, is_reduced);
  }
  // One grid serves them all, so they must reduce the same axes.
  if (ridden.survey.orders.empty() || ridden.survey.overworked >= 0 || axes == 0 ||
      axes != ridden.riders[0].axes) {
    return false;
  }
  segment = ridden;
  return true;
}

}  // namespace weft::detail::fusion
