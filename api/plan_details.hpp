#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "jit/kernel_cache.hpp"
#include "jit/user_source.hpp"
#include "weft/plan.hpp"

namespace weft::detail {

/// Generated source, with all that is needed to compile it and to report its errors.
struct KernelSource {
  std::shared_ptr<const UserSource> user;
  std::string text;
  Target target;
  bool fast_math;

  CachedKernel& compile(bool for_device) const;
};

struct PlanDetails {
  std::string explanation;
  std::int64_t bytes_moved;
  std::optional<KernelSource> kernel;
};

}  // namespace weft::detail
