// What the host knows of the reducers in weft/device/reducers.hpp.
#pragma once

#include <string_view>

#include "weft/dtype.hpp"

namespace weft::detail {

struct BuiltInReducer {
  /// How a result's dtype follows from the input's.
  enum class Gives : u8 { same, widened, floating, magnitude, index, boolean };

  /// Refuses any other name.
  static const BuiltInReducer& named(std::string_view name);

  DType result_dtype(DType input) const;

  std::string_view name;
  std::string_view type;
  Gives gives;
  bool takes_complex;
  bool needs_elements = false;
  int outputs = 1;
  /// For a call with a second input.
  std::string_view type_with_scalar = {};  // NOLINT(readability-redundant-member-init)
};

}  // namespace weft::detail
