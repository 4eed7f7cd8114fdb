#include "weft/own_kernels.hpp"

#include "core/support/errors.hpp"

namespace weft {

Offsets::Offsets(const View& view) {
  if (view.is_packed() || view.size() > std::int64_t{1} << 31) {
    detail::refuse("Offsets",
                   "the view is {} {}, but must have up to 2^31 elements that are not packed",
                   view.dtype(), detail::to_text(view.shape()));
  }
  std::int64_t extent = 1;
  for (int axis = view.rank() - 1; axis >= 0 && view.size() != 0; --axis) {
    const std::int64_t stride = view.strides()[axis];
    if (view.shape()[axis] == 1) {
      continue;
    }
    if (extent != 1 && stride != extent * outer_stride_) {
      extents_[inner_axes_] = detail::Divider::by(static_cast<unsigned>(std::exchange(extent, 1)));
      strides_[inner_axes_++] = outer_stride_;
    }
    outer_stride_ = extent == 1 ? stride : outer_stride_;
    extent *= view.shape()[axis];
  }
}

}  // namespace weft
