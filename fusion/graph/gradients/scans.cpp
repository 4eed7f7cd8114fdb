// The gradients of scans, which are scans in the other direction.
//
// A scan is y[i] = f(y[i - 1], x[i]). Let A[i] be the derivative of that by y[i - 1], and g the
// gradient that each result is given. The whole gradient of y[i] is then g[i] + m[i + 1], where
// m[i] = A[i] * (g[i] + m[i + 1]). That recurrence is linear, and so is a scan too. With several
// values A is a matrix, of which only the entries that can differ from 0 are kept.
#include <ranges>

#include "core/support/text.hpp"
#include "fusion/graph/gradients/reverse.hpp"

namespace weft::detail::fusion {
namespace {

// In both, a missing entry is 0.
using Vector = std::map<int, Value>;
using Matrix = std::map<std::pair<int, int>, Value>;

template <class Key>
void add_term(std::map<Key, Value>& sums, const Key& key, const Value& term) {
  if (const auto [sum, is_new] = sums.try_emplace(key, term); !is_new) {
    sum->second += term;
  }
}

/// Returns `matrix * vector + start`.
Vector multiply_add(const Matrix& matrix, const Vector& vector, Vector start) {
  for (const auto& [place, entry] : matrix) {
    if (const auto item = vector.find(place.second); item != vector.end()) {
      add_term(start, place.first, entry * item->second);
    }
  }
  return start;
}

Matrix multiply(const Matrix& left, const Matrix& right) {
  Matrix product;
  for (const auto& [place, entry] : left) {
    for (const auto& [other_place, other] : right) {
      if (place.second == other_place.first) {
        add_term(product, {place.first, other_place.second}, entry * other);
      }
    }
  }
  return product;
}

/// Gives each element of `x` the value of the one before it in the scan's direction, and the first
/// one that of `start`.
Value delayed(const Value& x, const Value& start, ScanAxis along) {
  const auto axis = static_cast<int>(along.axis);
  return along.is_reversed ? concatenate({slice(x, axis, 1, {}), slice(start, axis, -1, {})}, axis)
                           : concatenate({slice(start, axis, {}, 1), slice(x, axis, {}, -1)}, axis);
}

/// The map from `m` to `matrix * m + offset`.
struct LinearStep {
  Matrix matrix;
  Vector offset;

  LinearStep after(const LinearStep& first) const {
    return {multiply(matrix, first.matrix), multiply_add(matrix, first.offset, offset)};
  }

  Values entries() const {
    Values all;
    std::ranges::copy(std::views::values(matrix), std::back_inserter(all));
    std::ranges::copy(std::views::values(offset), std::back_inserter(all));
    return all;
  }

  /// Returns a map that has other entries in the same places.
  LinearStep with(const Values& entries) const {
    LinearStep other = *this;
    std::ranges::copy_n(entries.begin(), std::ssize(matrix),
                        std::views::values(other.matrix).begin());
    std::ranges::copy(entries | std::views::drop(matrix.size()),
                      std::views::values(other.offset).begin());
    return other;
  }

  /// Adds zeros wherever a chain of such maps has an entry that this one lacks.
  void close(const Value& zero) {
    for (std::size_t known = 0; std::exchange(known, entries().size()) != entries().size();) {
      const LinearStep twice = after(*this);
      for (const auto& place : std::views::keys(twice.matrix)) {
        matrix.try_emplace(place, zero);
      }
      for (const int place : std::views::keys(twice.offset)) {
        offset.try_emplace(place, zero);
      }
    }
  }
};

/// Applies each element's map in turn, starting from 0. Returns what each of them is applied to.
Vector solve_recurrence(LinearStep maps, const Value& model, ScanAxis along) {
  const Value zeros = spread_like(0, model);
  maps.close(zeros);
  Values entries = maps.entries();
  if (entries.size() > most_scanned_values) {
    throw Obstacle(text_of("the gradient of a scan needs a scan of {} values, and the limit is {}",
                           entries.size(), most_scanned_values));
  }
  for (Value& entry : entries) {
    entry = converted(entry, model.dtype());
  }
  const auto chain = [&](const Values& earlier, const Values& later) {
    const LinearStep first = maps.with(earlier);
    const LinearStep second = maps.with(later);
    LinearStep both = second.after(first);
    for (const auto& place : std::views::keys(maps.matrix)) {
      both.matrix.try_emplace(place, 0);
    }
    return both.entries();
  };
  Vector results = maps.with(scan_many(chain, entries, along)).offset;
  for (Value& result : std::views::values(results)) {
    result = delayed(result, zeros, along);
  }
  return results;
}

/// Adds the nodes of a scan's function on whole tensors, and returns its results.
Values apply_combine(Trace& trace, const Graph& combine, const Values& arguments) {
  std::vector<int> ids;
  for (Node node : combine.nodes) {
    for (int& operand : node.operands) {
      operand = ids[operand];
      node.rank = std::max(node.rank, trace.node(operand).rank);
    }
    ids.push_back(node.op.is<Input>() ? trace.id_of(arguments[ids.size()]) : trace.copy(node));
  }
  Values results;
  for (const int output : combine.outputs) {
    results.push_back(trace.value(ids[output]));
  }
  return results;
}

/// Returns the gradient of each of `arguments`, by its position, for the gradients of the results.
Vector pull_through_combine(const Step& step, Values arguments, const Vector& gradients) {
  // Each argument gets a node of its own, since two of them may be the same value.
  for (Value& argument : arguments) {
    argument = broadcast_to(converted(argument, argument.dtype()), extents_of(step.result));
  }
  const Values results =
      apply_combine(step.trace, *step.node.op.as<Along>().combine_as_traced, arguments);
  Values sources;
  std::ranges::copy_if(arguments, std::back_inserter(sources),
                       [](const Value& argument) { return is_real_float(argument.dtype()); });
  Reversal reversal(sources);
  for (const auto& [result, gradient] : gradients) {
    reversal.add(results[result], gradient);
  }
  reversal.run();
  Vector pulled;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    const auto gradient =
        is_real_float(arguments[i].dtype()) ? reversal.gradient_of(arguments[i]) : std::nullopt;
    if (gradient) {
      const Op& op = step.trace.node(step.trace.id_of(*gradient)).op;
      if (op.is<NoGradient>()) {
        throw Obstacle(op.as<NoGradient>().reason);
      }
      pulled.emplace(i, *gradient);
    }
  }
  return pulled;
}

/// Returns the transpose of A, for the values that have a gradient or lead to one.
Matrix slopes_of(const Step& step, const Values& arguments, const Vector& gradients) {
  const int count = static_cast<int>(step.node.operands.size());
  Matrix slopes;
  std::vector<int> reached;
  std::ranges::copy(std::views::keys(gradients), std::back_inserter(reached));
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const int result = reached[next];
    const Value ones = spread_like(1, arguments[result]);
    for (const auto& [argument, slope] : pull_through_combine(step, arguments, {{result, ones}})) {
      if (argument < count) {
        slopes.emplace(std::pair(argument, result), slope);
        if (std::ranges::count(reached, argument) == 0) {
          reached.push_back(argument);
        }
      }
    }
  }
  return slopes;
}

std::vector<std::optional<Value>> pull_through_function(const Step& step, Vector gradients,
                                                        ScanAxis forwards, ScanAxis backwards) {
  const int count = static_cast<int>(step.node.operands.size());
  Values arguments;
  Values later;
  Value widest = gradients.begin()->second;
  for (int i = 0; i < count; ++i) {
    const Value result = step.trace.value(step.trace.id_of(step.result) + i);
    later.push_back(spread_like(step.operand(i), result));
    arguments.push_back(delayed(result, later.back(), forwards));
    widest = result.dtype() == DType::f64 ? result : widest;
  }
  arguments.insert(arguments.end(), later.begin(), later.end());

  const Matrix slopes = slopes_of(step, arguments, gradients);
  if (const Vector offset = multiply_add(slopes, gradients, {}); !offset.empty()) {
    for (const auto& [result, carried] : solve_recurrence({slopes, offset}, widest, backwards)) {
      add_term(gradients, result, carried);
    }
  }

  // The first result is its own element, and no function of it.
  const auto axis = static_cast<int>(forwards.axis);
  const Value first = forwards.is_reversed ? extent(step.result, axis) - 1 : 0;
  const Value is_first = index_along(step.result, axis) == first;
  const Vector pulled = pull_through_combine(step, arguments, gradients);
  std::vector<std::optional<Value>> own(count);
  for (int i = 0; i < count; ++i) {
    if (gradients.contains(i) || pulled.contains(count + i)) {
      own[i] = where(is_first, gradients.contains(i) ? gradients.at(i) : 0,
                     pulled.contains(count + i) ? pulled.at(count + i) : 0);
    }
  }
  return own;
}

}  // namespace

std::vector<std::optional<Value>> pull_through_scan(
    const Step& first, const std::vector<std::optional<Value>>& gradients) {
  const auto& op = first.node.op.as<Along>();
  const ScanAxis forwards = op.is_reversed ? reversed(op.axis) : op.axis;
  const ScanAxis backwards = op.is_reversed ? op.axis : reversed(op.axis);
  if (!op.reduction) {
    Vector given;
    for (int i = 0; i < std::ssize(gradients); ++i) {
      if (const std::optional<Value>& gradient = gradients[i]) {
        given.emplace(i, *gradient);
      }
    }
    return pull_through_function(first, given, forwards, backwards);
  }
  const Value& g = first.gradient;
  if (op.reduction->reducer->name == "sum") {
    return {cumsum(g, op.is_exclusive ? exclusive(backwards) : backwards)};
  }
  // A product's gradient has no division in it, so zeros need no case of their own.
  const Value x = first.operand(0);
  const LinearStep maps{{{{0, 0}, x}}, {{0, op.is_exclusive ? g : x * g}}};
  const Value carried = solve_recurrence(maps, x, backwards).at(0);
  return {cumprod(x, exclusive(forwards)) * (op.is_exclusive ? carried : g + carried)};
}

}  // namespace weft::detail::fusion
