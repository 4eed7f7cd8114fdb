#pragma once

#include "kernels/common/probes.hpp"
#include "kernels/map/adding.hpp"
#include "kernels/map/source.hpp"
#include "kernels/map/work.hpp"

namespace weft::detail {

/// A map that is compiled at run time, from a user's source text or from a fusion's stage.
class SourceMap final : public MapProvider {
 public:
  explicit SourceMap(const std::shared_ptr<const UserSource>& user)
      : MapProvider(user->entry, false, {.is_map = true, .packed_vector = 2}),
        user_(user),
        results_(user, false),
        adding_(user) {}

  const DeclaredResults& results() const { return results_; }

  WorkPointer bind(const Request& request) const override {
    return AddingMap::serves(request) ? adding_.bind(request) : MapProvider::bind(request);
  }

  DType check_types(Problem& problem, const Request& request) const override {
    return user_->is_own ? unused_t
                         : choose_promoted_type(name(), problem, request.options.compute_type);
  }

  MapPlan plan(const Problem& problem, const Request& request, Scope scope) const override {
    constexpr std::array planners = {plan_source_map, plan_source_set, plan_source_batch};
    return planners.at(static_cast<int>(scope))(problem, {name(), request.target, request.options});
  }

  Code load(const Planned& work, const Request& request) const override {
    if (request.device == nullptr) {
      return {};
    }
    const MapVariant variant = variant_of(work);
    const CompiledKernel& kernel = loaded_.find_or_load(name(), request, variant, [&] {
      return CompiledKernel(source_of(variant, work.target()), *request.device,
                            map_has_facts(*user_, variant));
    });
    return {.kernel = {kernel.handle.get()}, .declared = kernel.declared()};
  }

  std::optional<KernelSource> source(const Planned& work) const override {
    return source_of(variant_of(work), work.target());
  }

 private:
  static MapVariant variant_of(const Planned& work) {
    return {work.problem(), work.kernel_plan(), work.target(), work.promoted(),
            work.options().fast_math};
  }
  KernelSource source_of(const MapVariant& variant, const Target& target) const {
    return kernel_source("map", user_, map_source(*user_, variant, target), target,
                         variant.fast_math);
  }

  std::shared_ptr<const UserSource> user_;
  LoadedKernels<MapVariant> loaded_;
  DeclaredResults results_;
  AddingMap adding_;
};

}  // namespace weft::detail
