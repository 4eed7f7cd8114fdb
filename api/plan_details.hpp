#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "jit/kernel_cache.hpp"
#include "weft/plan.hpp"

namespace weft::detail {

struct PlanDetails {
  static const PlanDetails& of(const Plan& plan) { return *plan.details_; }

  std::string explanation;
  std::int64_t bytes_moved;
  std::vector<KernelSource> kernels;
  /// Empty where a call needs none.
  std::function<std::size_t()> workspace_bytes;
};

}  // namespace weft::detail
