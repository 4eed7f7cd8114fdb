#include "weft/plan.hpp"

#include "api/plan_details.hpp"
#include "api/targets.hpp"
#include "jit/diagnostics.hpp"
#include "weft/error.hpp"

namespace weft {

detail::CachedKernel& detail::KernelSource::compile(bool for_device) const {
  try {
    return CachedKernel::get({text, target, fast_math, for_device}, compiler_for(target));
  } catch (const CompileError& error) {
    throw_compile_failure(*user, error.log());
  }
}

std::string Plan::explain() const {
  return details_->explanation;
}

std::string Plan::source() const {
  const auto& kernel = details_->kernel;
  return kernel ? kernel->text : "";
}

std::vector<std::vector<std::byte>> Plan::compile() const {
  const auto& kernel = details_->kernel;
  if (!kernel) {
    return {};
  }
  return {kernel->compile(false).binary()};
}

std::int64_t Plan::bytes_moved() const {
  return details_->bytes_moved;
}

}  // namespace weft
