#include "fusion/graph/packing.hpp"

#include "core/packing.hpp"
#include "fusion/graph/trace.hpp"

namespace weft::detail::fusion {
namespace {

/// Packing e2m1 rounds, so it takes what a cast would have rounded and saves that work.
int before_rounding(Trace& trace, int id, int depth = 0) {
  constexpr int most_views = 8;
  Node own = trace.node(id);
  if (own.op.is_view() && depth < most_views) {
    own.operands[0] = before_rounding(trace, own.operands[0], depth + 1);
    own.dtype = trace.node(own.operands[0]).dtype;
    return trace.add(std::move(own));
  }
  const bool only_rounds = own.op.is_cast() && !own.op.as<Pointwise>().stays_below_one &&
                           trace.node(own.operands[0]).held_type() == DType::f32;
  return only_rounds ? own.operands[0] : id;
}

Value every_nth(const Value& x, int axis, int first, int step) {
  return slice(x, axis, first, {}, step);
}

Value pack_pairs(const Value& x, int axis) {
  Trace& trace = Trace::current("bit_cast");
  const Value source =
      x.dtype() == DType::e2m1 ? trace.value(before_rounding(trace, trace.id_of(x))) : x;
  const std::vector<int> halves = {trace.id_of(every_nth(source, axis, 0, 2)),
                                   trace.id_of(every_nth(source, axis, 1, 2))};
  return trace.value(
      trace.add({Pointwise{OpId::pack_pair, DType::u8, x.dtype()}, DType::u8, x.rank(), halves}));
}

}  // namespace

Value pack_along(const Value& x, int axis, int bits) {
  const Value narrow = bits_of(x.dtype()) == 4
                           ? pack_pairs(x, axis)
                           : bit_cast(x, integer_dtype(size_of(x.dtype()), false));
  const int own_bits = bits_of(narrow.dtype());
  if (own_bits == bits) {
    return narrow;
  }
  const auto placed = [&](int i) {
    return cast(every_nth(narrow, axis, i, bits / own_bits), integer_dtype(bits / 8, false))
           << (i * own_bits);
  };
  Value word = placed(0);
  for (int i = 1; i < bits / own_bits; ++i) {
    word = word | placed(i);
  }
  return word;
}

Value unpack_along(const Value& x, int axis, DType dtype) {
  const int count = bits_of(x.dtype()) / bits_of(dtype);
  const DType word = integer_dtype(size_of(x.dtype()), false);
  Values shape = extents_of(x);
  Values with_places = shape;
  with_places.insert(with_places.begin() + axis + 1, 1);
  const Value single = reshape(x.dtype() == word ? x : bit_cast(x, word), with_places);
  with_places[axis + 1] = count;
  const Value repeated = broadcast_to(single, with_places);
  const Value low = cast(repeated >> cast(index_along(repeated, axis + 1) * bits_of(dtype), word),
                         integer_dtype(size_of(dtype), false));
  // A 4-bit type takes the low half of its byte.
  Trace& trace = Trace::current("bit_cast");
  const Value elements = trace.value(trace.add(
      {Pointwise{OpId::bit_cast, dtype, low.dtype()}, dtype, low.rank(), {trace.id_of(low)}}));
  shape[axis] = shape[axis] * count;
  return reshape(elements, shape);
}

ShapedGraph with_bytes_for_packed(const Graph& graph, const Outputs& outputs, const Inputs& inputs,
                                  const Inputs& byte_inputs) {
  const auto function = [&](std::span<const Value> given) {
    const Trace::Composite composite("packing");
    Trace& trace = composite.trace();
    const std::vector<int> ids = trace.include(graph, [&](int id, Node node) {
      if (!node.op.is<Input>()) {
        return trace.copy(std::move(node));
      }
      const View& view = inputs[id].view();
      return view.is_packed()
                 ? trace.id_of(unpack_along(given[id], packing_axis(view), view.dtype()))
                 : id;
    });
    Values results;
    for (int i = 0; i < outputs.size(); ++i) {
      const View& view = outputs[i].view();
      const Value value = trace.value(ids[i]);
      results.push_back(
          !view.is_packed()
              ? value
              : pack_along(value.dtype() == view.dtype() ? value : cast(value, view.dtype()),
                           packing_axis(view), 8));
    }
    return results;
  };
  return retraced(function, byte_inputs);
}

}  // namespace weft::detail::fusion
