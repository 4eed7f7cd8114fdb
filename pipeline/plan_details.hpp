#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "api/plan_steps.hpp"
#include "jit/cache/kernel_cache.hpp"
#include "weft/plan.hpp"

namespace weft::detail {

struct PlanDetails {
  static const PlanDetails& of(const Plan& plan) { return *plan.details_; }

  // NOLINTBEGIN(readability-redundant-member-init): callers name only the members that they set.
  std::string explanation = {};
  std::int64_t bytes_moved = 0;
  std::vector<PlanStep> steps = {};
  std::vector<KernelSource> kernels = {};
  /// What a call compiles beside its kernels, to learn the types that source text declares.
  std::vector<KernelSource> probes = {};
  /// Empty where a call needs none.
  std::function<std::size_t()> workspace_bytes = {};
  // NOLINTEND(readability-redundant-member-init)
};

}  // namespace weft::detail
