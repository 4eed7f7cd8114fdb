#pragma once

#include <memory>
#include <utility>

#include "weft/operands.hpp"
#include "weft/stream.hpp"

namespace weft {
namespace detail {
class Prepared;
}

/// A call that has been checked, planned, compiled and loaded for one device. It never compiles,
/// and owns none of its operands' memory. Safe to share between threads and streams.
class Launch {
 public:
  explicit Launch(std::shared_ptr<const detail::Prepared> prepared)
      : prepared_(std::move(prepared)) {}

  /// Runs with the operands that it was prepared for.
  void operator()(const Stream& stream) const;
  /// Runs with other pointers, scalars and extents. Throws an ArgumentError if its kernels cannot
  /// serve them.
  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs) const;
  /// Returns whether the kernels can serve these operands.
  bool accepts(const Outputs& outputs, const Inputs& inputs) const;

 private:
  std::shared_ptr<const detail::Prepared> prepared_;
};

}  // namespace weft
