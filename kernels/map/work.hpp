// The map family, as the pipeline sees it.
#pragma once

#include "kernels/common/family.hpp"
#include "kernels/map/plan.hpp"

namespace weft::detail {

using MapProvider = Provider<Problem, MapPlan>;
template <>
WorkPointer MapProvider::bind_kernel(const Request& request) const;

class MapWork final : public KernelWork<Problem, MapPlan> {
 public:
  MapWork(const MapProvider& provider, const Request& request)
      : KernelWork(provider, request, [&] { return make_problem(provider.call_of(request)); }) {}
  MapWork(const MapProvider& provider, const Request& request, const Problem& set,
          const MapPlan& plan, DType promoted)
      : KernelWork(provider, request, set, plan, promoted) {}
  static WorkPointer over_lists(const MapProvider& provider, const Request& request);

  const MapPlan& plan() const { return kernel_plan(); }
  bool has_kernel_of(const MapPlan& other) const {
    return plan().prebuilt == other.prebuilt && plan().cut == other.cut &&
           plan().operands == other.operands;
  }
  i64 launches() const;
  /// One set of CPU loops serves any problem of the same dtypes.
  void run_on_cpu(const Problem& any) const;

  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;
  /// A plan in tiles also depends on how far apart its operands are.
  Patchable patchable() const override {
    return {plan().tiles ? nullptr : &problem(), sizeof(MapHeader)};
  }
};

}  // namespace weft::detail
