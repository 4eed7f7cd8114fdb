#include "weft/lists.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {

Operand list_of(std::vector<View> views) {
  const DType dtype = views.empty() ? DType::f32 : views[0].dtype();
  i64 elements = 0;
  for (std::size_t set = 0; set < views.size(); ++set) {
    if (views[set].dtype() != dtype) {
      refuse("each", "the view of set {} is {}, but that of set 0 is {}", set, views[set].dtype(),
             dtype);
    }
    if (views[set].is_packed()) {
      refuse("each", "the view of set {} is packed {}, which a list cannot hold; bit_cast it to u8",
             set, dtype);
    }
    if (__builtin_add_overflow(elements, views[set].size(), &elements)) {
      refuse("each", "the views have more than 2^63 elements");
    }
  }
  return Internal::with_sets(Internal::unpacked(View::placeholder(dtype, {elements})),
                             std::move(views));
}

}  // namespace weft::detail
