// Remembers the dtypes and shapes of a function's last results. Finding them is a tenth of a small
// call, and a loop mostly asks for the same ones again.
#pragma once

#include <algorithm>

#include "python/src/arguments.hpp"

namespace weft::detail::python {

/// The GIL guards it.
class LastResults {
 public:
  /// They are shared, since another thread may call the function while their arrays are made.
  using Results = std::shared_ptr<const std::vector<Result>>;

  /// Returns null unless the inputs differ from the last ones only in their memory and strides.
  Results find(const Inputs& inputs, const Device& device) const {
    return device == device_ && std::ranges::equal(inputs, inputs_, is_like) ? results_ : nullptr;
  }

  void keep(const Inputs& inputs, const Device& device, Results results) {
    if (std::ranges::all_of(inputs, is_plain)) {
      inputs_.assign(inputs.begin(), inputs.end());
      device_ = device;
      results_ = std::move(results);
    }
  }

 private:
  static bool is_plain(const Operand& input) {
    return (role_of(input) == Role::tensor || role_of(input) == Role::scalar) &&
           Internal::selectors(input).empty();
  }

  /// A scalar's value counts, since it may be an extent.
  static bool is_like(const Operand& input, const Operand& kept) {
    return is_plain(input) && role_of(input) == role_of(kept) &&
           input.view().dtype() == kept.view().dtype() &&
           input.view().shape() == kept.view().shape() &&
           (role_of(input) == Role::tensor || payload_of(input) == payload_of(kept));
  }

  std::vector<Operand> inputs_;
  Device device_ = Device::host();
  Results results_;
};

}  // namespace weft::detail::python
