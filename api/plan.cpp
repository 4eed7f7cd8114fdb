#include "weft/plan.hpp"

#include "pipeline/call.hpp"

namespace weft {

std::string Plan::explain() const {
  return details_->facts.explanation;
}

int Plan::kernels() const {
  return static_cast<int>(details_->facts.kernels.size());
}

std::int64_t Plan::launches() const {
  return details_->facts.launches;
}

std::int64_t Plan::bytes_moved() const {
  return details_->facts.bytes_moved;
}

std::size_t Plan::workspace_bytes() const {
  return details_->workspace_bytes();
}

std::string Plan::source() const {
  std::string text;
  for (const detail::KernelSource& kernel : details_->facts.sources) {
    text += kernel.request.source;
  }
  return text;
}

std::vector<std::vector<std::byte>> Plan::compile() const {
  std::vector<std::vector<std::byte>> binaries;
  binaries.reserve(details_->facts.sources.size());
  for (const detail::KernelSource& kernel : details_->facts.sources) {
    binaries.push_back(detail::CachedKernel::compile(kernel).binary);
  }
  return binaries;
}

}  // namespace weft
