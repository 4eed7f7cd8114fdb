#include "kernels/map/work.hpp"

#include "kernels/lines/work.hpp"
#include "kernels/map/launches.hpp"

namespace weft::detail {

template <>
WorkPointer MapProvider::bind_kernel(const Request& request) const {
  if (request.prepared != nullptr && dynamic_cast<const LineWork*>(request.prepared) != nullptr) {
    refuse(name(),
           "it was prepared for an output that is indexed and accumulated, but the call has none");
  }
  return bind_plain_or_lists<MapWork>(request);
}

i64 MapWork::launches() const {
  return on_cpu() ? 1 : MapLaunches(problem(), plan()).count();
}

void MapWork::start(const Launcher& launcher, std::byte* /*workspace*/) const {
  if (on_cpu()) {
    run_on_cpu(problem());
    return;
  }
  const MapLaunches launches(problem(), plan());
  KernelLaunch next;
  for (i64 i = 0; i < launches.count(); ++i) {
    launches.write(i, next);
    launcher.start(code().kernel, next, {&problem()});
  }
}

void MapWork::describe(const Caption& caption, PlanFacts& facts) const {
  facts.explanation += explain_map(title(caption), caption, problem(), plan(), target());
  if (!is_empty()) {
    facts.add_kernel(*this, launches(), source());
    facts.add_bytes(caption);
  }
}

}  // namespace weft::detail
