#include "fusion/nest/context.hpp"

#include <algorithm>
#include <ranges>

#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

/// A search for a narrower dtype gives up this far from where it started.
constexpr int deepest_search = 6;

}  // namespace

Stored Stored::whole(Buffer buffer, DType dtype, const BufferLayout& layout, u64 address) {
  Range span{0, 0};
  for (int axis = 0; axis < layout.rank() && layout.size() != 0; ++axis) {
    const i64 reach = layout.strides()[axis] * (layout.shape()[axis] - 1);
    (reach < 0 ? span.lowest : span.highest) += reach;
  }
  return {buffer, dtype, layout, span, static_cast<int>(address % widest_access)};
}

NestContext::NestContext(const ScheduleRequest& given)
    : request(given), graph(given.graph), shapes(given.shapes) {
  for (int i = 0; i < request.inputs.size(); ++i) {
    if (const View& view = request.inputs[i].view(); role_of(request.inputs[i]) == Role::tensor) {
      stored.emplace(i, Stored::whole({Buffer::Owner::input, i}, view.dtype(),
                                      {view.shape(), view.strides()}, Internal::address(view)));
    }
  }
}

bool NestContext::is_in_place() const {
  return std::ranges::any_of(request.overwritten_by, [](int output) { return output >= 0; });
}

DType NestContext::exact_dtype(int id, int depth) const {
  const Node& own = node(id);
  const Op& op = own.op;
  if (const auto found = stored.find(id); found != stored.end()) {
    return found->second.dtype;
  }
  if ((op.is_cast() && own.dtype != own.held_type()) || op.is(OpId::power_below) ||
      op.is(OpId::power_above)) {
    return own.dtype;
  }
  // These give one of their operands' values, or its negation.
  const bool picks =
      op.is_view() || op.is<Concatenate>() || op.is_cast() ||
      (op.is<Reduce>() && op.as<Reduce>().reducer->gives == BuiltInReducer::Gives::same) ||
      op.is(OpId::maximum) || op.is(OpId::minimum) || op.is(OpId::abs) || op.is(OpId::negate);
  if (!picks || own.held_type() != DType::f32 || depth == deepest_search || own.values_read() > 3) {
    return own.held_type();
  }
  const DType first = exact_dtype(own.operands[0], depth + 1);
  bool is_half = first == DType::f16 || first == DType::bf16;
  for (int i = 1; i < own.values_read(); ++i) {
    is_half = is_half && exact_dtype(own.operands[i], depth + 1) == first;
  }
  return is_half ? first : own.held_type();
}

std::optional<Stored> NestContext::stored_view(int id) const {
  std::vector<int> views;
  for (; !stored.contains(id); id = node(id).operands[0]) {
    if (!node(views.emplace_back(id)).op.is_view()) {
      return std::nullopt;
    }
  }
  Stored result = stored.at(id);
  for (const int view : std::views::reverse(views)) {
    const std::optional<BufferLayout> viewed = apply_view(graph, shapes, view, result.layout);
    if (!viewed) {
      return std::nullopt;
    }
    result.layout = *viewed;
  }
  return result;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the declaration gives the reason.
int NestContext::add(Node wanted, Dims shape) {
  for (auto id = static_cast<int>(request.shapes.size()); id < std::ssize(shapes); ++id) {
    if (node(id) == wanted && shapes[id] == shape) {
      return id;
    }
  }
  shapes.push_back(shape);
  graph.nodes.push_back(std::move(wanted));
  return static_cast<int>(shapes.size()) - 1;
}

Stored& NestContext::add_temporary(int id, DType dtype, const BufferLayout& layout, Cut reason) {
  const Buffer buffer{Buffer::Owner::temporary, static_cast<int>(temporaries.size())};
  temporaries.push_back({dtype, layout.shape(), node(id).name(), reason});
  return stored.insert_or_assign(id, Stored::whole(buffer, dtype, layout)).first->second;
}

}  // namespace weft::detail::fusion
