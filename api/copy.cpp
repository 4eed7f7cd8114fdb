#include "weft/copy.hpp"

#include "backends/runtime.hpp"
#include "core/internal.hpp"
#include "core/overlap/footprints.hpp"
#include "core/packing.hpp"
#include "core/support/errors.hpp"
#include "kernels/common/steps.hpp"
#include "pipeline/call.hpp"
#include "weft/tensor.hpp"

namespace weft {
namespace {

using detail::Internal;
using detail::refuse;
using detail::Runtime;

constexpr std::string_view call_name = "copy";

void check_operands(const View& to, const View& from) {
  if (to.dtype() != from.dtype() || to.shape() != from.shape()) {
    refuse(call_name, "it would copy {} {} to {} {}; a map can convert and broadcast", from.dtype(),
           detail::to_text(from.shape()), to.dtype(), detail::to_text(to.shape()));
  }
  if (to.size() != 0 && (to.data() == nullptr || from.data() == nullptr)) {
    refuse(call_name, "{} has no memory", to.data() == nullptr ? "output 0" : "input 0");
  }
  const Outputs outputs = out(to);
  const Inputs inputs = in(from);
  const detail::Call call{call_name, outputs, inputs, false, nullptr};
  detail::Footprints(call).check_overlap();
}

/// A view of a raw pointer does not know its device.
Device device_of(const View& view, const Stream& stream) {
  const Device& own = stream.device();
  if (view.device()) {
    return *view.device();
  }
  return Runtime::of(own).can_reach(own.index(), Internal::address(view)) ? own : Device::host();
}

/// Whether both views are all of the bytes from their first element on, in one order. The output
/// is known not to overlap itself.
bool are_blocks_alike(const View& to, const View& from) {
  std::int64_t span = 1;
  for (int axis = 0; axis < to.rank(); ++axis) {
    const std::int64_t steps = to.shape()[axis] - 1;
    if (steps != 0 && (to.strides()[axis] < 0 || to.strides()[axis] != from.strides()[axis])) {
      return false;
    }
    span += steps * to.strides()[axis];
  }
  return span == to.size() && to.is_packed() == from.is_packed();
}

/// A real float is moved as an integer, so that a NaN keeps its bits.
View as_bits(const View& view) {
  const bool is_half_a_byte = bits_of(view.dtype()) == 4;
  const bool is_complex = detail::kind_of(view.dtype()) == detail::Kind::complex;
  const DType word = detail::integer_dtype(size_of(view.dtype()), false);
  return is_half_a_byte || is_complex ? view : view.bit_cast(word);
}

/// Does `work` on a stream of `device`, after the earlier work of `stream`.
void in_order_on(const Device& device, const Stream& stream, const auto& work) {
  if (device == stream.device()) {
    work(stream);
    return;
  }
  stream.wait();
  const Stream own(device);
  work(own);
  own.wait();
}

/// Dense memory on one device, with a byte or more for each element.
struct Staging {
  Staging(const Device& device, const View& like)
      : memory(device, bits_of(like.dtype()) == 4 ? DType::u8 : like.dtype(), like.shape()),
        view(Internal::unpacked(memory, like.dtype())) {}

  Tensor memory;
  View view;
};

}  // namespace

void copy(const Stream& stream, const View& to, const View& from) {
  check_operands(to, from);
  if (to.size() == 0 || detail::has_same_elements(to, from)) {
    return;
  }
  const Device target = device_of(to, stream);
  const Device source = device_of(from, stream);
  if (are_blocks_alike(to, from)) {
    const bool has_own_gpu = source.is_gpu() && (source == stream.device() || !target.is_gpu());
    in_order_on(has_own_gpu ? source : target, stream, [&](const Stream& own) {
      Runtime::of(own.device())
          .copy(own.device().index(), own.native(), to.data(), from.data(),
                detail::dense_bytes(to));
    });
  } else if (source == target) {
    in_order_on(source, stream, [&](const Stream& own) {
      detail::run_call(detail::copying_map(), own,
                       {out(as_bits(to)), in(as_bits(from)), detail::no_axes, {}});
    });
  } else {
    const Staging packed(source, from);
    const Staging arrived(target, to);
    copy(stream, packed.view, from);
    copy(stream, arrived.view, packed.view);
    copy(stream, to, arrived.view);
    stream.wait();
  }
}

}  // namespace weft
