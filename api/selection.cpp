#include "weft/selection.hpp"

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "weft/axes.hpp"

namespace weft::detail {
namespace {

int selected_axis(std::string_view call, int axis, const View& view) {
  if (axis < -view.rank() || axis >= view.rank()) {
    refuse(call, "axis {} is out of range for the shape {}", axis, to_text(view.shape()));
  }
  return axis < 0 ? axis + view.rank() : axis;
}

void check_integers(std::string_view call, std::string_view noun, const View& view) {
  if (kind_of(view.dtype()) != Kind::integer || bits_of(view.dtype()) < 8) {
    refuse(call, "the {} are {}, but must be of an integer type of 8 bits or more", noun,
           view.dtype());
  }
}

Operand with_more(std::string_view call, const Operand& output,
                  std::initializer_list<Selector> more) {
  if (role_of(output) == Role::absent) {
    return output;
  }
  if (role_of(output) != Role::tensor && role_of(output) != Role::list) {
    refuse(call, "it takes a view or a list of them");
  }
  const std::span<const Selector> earlier = Internal::selectors(output);
  if (earlier.size() + more.size() > max_operand_selectors) {
    refuse(call, "one operand's indices and masks are past the limit of {}, where a count takes 2",
           max_operand_selectors);
  }
  std::vector<Selector> all(earlier.begin(), earlier.end());
  all.insert(all.end(), more);
  return Internal::with_selectors(output, std::move(all));
}

}  // namespace

Operand with_indices(const View& view, int axis, const View& indices) {
  axis = selected_axis("indexed", axis, view);
  check_integers("indexed", "indices", indices);
  Dims shape;
  Dims strides;
  Dims index_strides;
  const auto add_axis = [&](i64 extent, i64 stride, i64 index_stride) {
    shape.push_back(extent);
    strides.push_back(stride);
    index_strides.push_back(index_stride);
  };
  for (int own = 0; own < view.rank(); ++own) {
    if (own != axis) {
      add_axis(view.shape()[own], view.strides()[own], 0);
    }
    for (int i = 0; own == axis && i < indices.rank(); ++i) {
      add_axis(indices.shape()[i], 0, indices.strides()[i]);
    }
  }
  return with_more(
      "indexed", Internal::with_layout(view, shape, strides, 0),
      {{Selector::Kind::index, Internal::with_layout(indices, shape, index_strides, 0),
        view.shape()[axis], view.strides()[axis], ((1U << indices.rank()) - 1) << axis}});
}

Operand with_flags(const Operand& output, const View& flags) {
  if (kind_of(flags.dtype()) > Kind::integer || bits_of(flags.dtype()) < 8) {
    refuse("masked", "the flags are {}, but must be bools or integers of 8 bits or more",
           flags.dtype());
  }
  const Dims& shape = output.view().shape();
  if (role_of(output) == Role::tensor && !broadcasts_to(flags.shape(), shape)) {
    refuse("masked", "the flags have shape {}, which does not broadcast to the output's shape {}",
           to_text(flags.shape()), to_text(shape));
  }
  return with_more("masked", output, {{Selector::Kind::flag, flags}});
}

Operand with_counts(const Operand& output, int axis, const View& counts) {
  check_integers("masked_rows", "counts", counts);
  if (role_of(output) == Role::absent) {
    return output;
  }
  const Dims& shape = output.view().shape();
  axis = selected_axis("masked_rows", axis, output.view());
  const Dims outer = std::span(shape.begin(), axis);
  if (!broadcasts_to(counts.shape(), outer)) {
    refuse("masked_rows",
           "the counts have shape {}, which does not broadcast to the {} before axis {}",
           to_text(counts.shape()), to_text(outer), axis);
  }
  Dims count_strides;
  Dims position_strides;
  for (int own = 0; own < shape.size(); ++own) {
    count_strides.push_back(own < axis ? broadcast_stride(counts, outer.size(), own) : 0);
    position_strides.push_back(own == axis ? 1 : 0);
  }
  return with_more("masked_rows", output,
                   {{Selector::Kind::count, Internal::with_layout(counts, shape, count_strides, 0)},
                    {Selector::Kind::position, View(nullptr, DType::u8, shape, position_strides)}});
}

Operand as_whole(const View& view) {
  if (view.size() >> whole_size_bits != 0) {
    refuse("whole", "the shape {} has more elements than any memory", to_text(view.shape()));
  }
  return Internal::whole(view);
}

Operand as_accumulated(const Operand& output) {
  if (role_of(output) == Role::absent) {
    return output;
  }
  if (role_of(output) != Role::tensor) {
    refuse("accumulated", "it takes a view, which may be indexed or masked");
  }
  if (output.view().is_packed() && index_of(output) != nullptr) {
    refuse("accumulated", "an output of packed {} cannot be both indexed and accumulated",
           output.view().dtype());
  }
  return Internal::accumulated(output, true);
}

}  // namespace weft::detail

weft::Segments weft::segments(int axis, const View& offsets) {
  detail::check_integers("segments", "offsets", offsets);
  if (offsets.rank() != 1 || offsets.size() == 0) {
    detail::refuse("segments",
                   "the offsets have shape {}, but must have rank 1 and at least one element",
                   detail::to_text(offsets.shape()));
  }
  return {{.named = Dims{axis}, .offsets = std::make_shared<const View>(offsets)}};
}
