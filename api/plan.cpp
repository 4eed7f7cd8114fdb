#include "weft/plan.hpp"

#include "api/plan_details.hpp"

namespace weft {

std::string Plan::explain() const {
  return details_->explanation;
}

std::string Plan::source() const {
  const auto& kernel = details_->kernel;
  return kernel ? kernel->request.source : "";
}

std::vector<std::vector<std::byte>> Plan::compile() const {
  const auto& kernel = details_->kernel;
  if (!kernel) {
    return {};
  }
  return {detail::CachedKernel::compile(*kernel).binary};
}

std::int64_t Plan::bytes_moved() const {
  return details_->bytes_moved;
}

std::size_t Plan::workspace_bytes() const {
  return details_->workspace_bytes ? details_->workspace_bytes() : 0;
}

}  // namespace weft
