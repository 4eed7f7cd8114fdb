#include "weft/plan.hpp"

#include "pipeline/plan_details.hpp"

namespace weft {

std::string Plan::explain() const {
  return details_->explanation;
}

std::string Plan::source() const {
  std::string text;
  for (const detail::KernelSource& kernel : details_->kernels) {
    text += kernel.request.source;
  }
  return text;
}

std::vector<std::vector<std::byte>> Plan::compile() const {
  std::vector<std::vector<std::byte>> binaries;
  binaries.reserve(details_->kernels.size());
  for (const detail::KernelSource& kernel : details_->kernels) {
    binaries.push_back(detail::CachedKernel::compile(kernel).binary);
  }
  return binaries;
}

std::int64_t Plan::bytes_moved() const {
  return details_->bytes_moved;
}

std::size_t Plan::workspace_bytes() const {
  return details_->workspace_bytes ? details_->workspace_bytes() : 0;
}

}  // namespace weft
