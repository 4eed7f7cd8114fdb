#include <map>
#include <set>

#include "core/support/errors.hpp"
#include "jit/cache/folder.hpp"
#include "pipeline/call.hpp"
#include "weft/cache.hpp"

namespace weft {
namespace {

/// An extent decides a kernel through its value while it is small, its low bits, which align rows,
/// and a few thresholds on the problem's size. So the small ones are all tried, and after that a
/// stretch of neighbours at each step of a quarter.
std::set<std::int64_t> telling_extents(std::int64_t first, std::int64_t last) {
  constexpr std::int64_t small = 2048;
  constexpr std::int64_t stretch = 32;
  std::set<std::int64_t> extents;
  const auto add_stretch = [&](std::int64_t start) {
    for (std::int64_t i = 0; i < stretch && i <= last - start; ++i) {
      extents.insert(start + i);
    }
  };
  for (std::int64_t start = first;;) {
    add_stretch(start);
    const std::int64_t step = start < small ? stretch : start / 4;
    if (step > last - start) {
      break;
    }
    start += step;
  }
  add_stretch(std::max(first, last - stretch + 1));
  return extents;
}

}  // namespace

int warm_up(const std::string& folder, std::int64_t first, std::int64_t last,
            const std::function<Plan(std::int64_t)>& plan_for) {
  using detail::CacheFolder;
  if (first < 0 || last < first) {
    detail::refuse("warm_up", "{} to {} is not a range of extents", first, last);
  }
  if (folder.empty() || folder.find('\0') != std::string::npos) {
    detail::refuse("warm_up", "the folder's name is empty or has a null character");
  }
  // Every plan is made first, so that a bad one leaves the folder as it was.
  std::map<detail::Digest, detail::KernelSource> kernels;
  for (const std::int64_t extent : telling_extents(first, last)) {
    const Plan plan = plan_for(extent);
    const detail::PlanFacts& facts = detail::PlanDetails::of(plan).facts;
    for (const auto* sources : {&facts.sources, &facts.other_sources}) {
      for (const detail::KernelSource& kernel : *sources) {
        kernels.try_emplace(kernel.key(), kernel);
      }
    }
  }
  for (const auto& [key, kernel] : kernels) {
    const detail::CacheEntry entry = detail::CachedKernel::compile(kernel);
    CacheFolder target(folder, CacheFolder::Mode::create, kernel.compiler->makes_cpu_code);
    if (!target.store(entry)) {
      throw BackendError(
          detail::text_of("warm_up: cannot write to {}: {}", folder, target.fault()));
    }
  }
  return static_cast<int>(kernels.size());
}

}  // namespace weft
