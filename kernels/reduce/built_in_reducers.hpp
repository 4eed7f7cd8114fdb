// What the host knows of the reducers in weft/device/reduce/reducers.hpp.
#pragma once

#include <string_view>

#include "weft/dtype.hpp"

namespace weft::detail {

struct BuiltInReducer {
  /// How a result's dtype follows from the input's.
  enum class Gives : u8 { same, widened, floating, magnitude, index, boolean };

  /// Refuses any other name, with an error that starts with `caller`.
  static const BuiltInReducer& named(std::string_view name, std::string_view caller = "JitReduce");
  // No user can name these two. device/prelude/fused_operations.hpp says what they give.
  static const BuiltInReducer centred_variance;
  static const BuiltInReducer softmax_totals;

  // `usual_float` is what an integer becomes in the call, where it becomes a float.

  DType result_dtype(DType input, DType usual_float) const;
  /// The reducer's `T`. That is `input`, unless its arithmetic would then be narrower than its
  /// result.
  DType parameter_dtype(DType input, DType usual_float) const;
  /// Of the accumulator for that `T`, in whole words. Generated source asserts it.
  int total_bytes(DType parameter) const;

  bool takes_position() const { return gives == Gives::index; }
  /// Whether it has a `map_batch`, which is quicker than mapping and combining each element.
  bool is_batched() const { return totals > 1 && this != &centred_variance; }
  /// Whether combining two totals takes a division or an exp, and depends on their order.
  bool has_costly_totals() const { return is_batched() && !takes_position(); }

  std::string_view name;
  std::string_view type;
  Gives gives;
  bool takes_complex;
  bool needs_elements = false;
  /// The numbers in its accumulator.
  int totals = 1;
  int outputs = 1;
  /// For a call with a second input.
  std::string_view type_with_scalar = {};  // NOLINT(readability-redundant-member-init)

 private:
  /// Whether it takes integers of this type as they are, and still computes in 64 bits.
  bool averages_in_double(DType parameter) const;
};

}  // namespace weft::detail
