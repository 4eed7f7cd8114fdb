#include "weft/jit_map.hpp"

#include "api/plan_details.hpp"
#include "api/run_map.hpp"
#include "core/errors.hpp"
#include "core/explain.hpp"
#include "core/promotion.hpp"
#include "jit/append_only_list.hpp"
#include "jit/map_source.hpp"

namespace weft {
namespace detail {
namespace {

/// A call taken as far as it goes without its source text.
struct SourceMap {
  SourceMap(const MapCall& call, const Target& target, const Options& options)
      : problem(make_problem(call)),
        plan(plan_source_map(problem, target, choose_tuning(call.name, target, options))),
        variant(problem, plan, target,
                choose_compute_type(call.name, problem, options.compute_type), options.fast_math) {}

  KernelSource source(const std::shared_ptr<const UserSource>& user, const Target& target) const {
    return {user, map_source(*user, variant, target), target, variant.fast_math};
  }

  MapProblem problem;
  MapPlan plan;
  MapVariant variant;
};

}  // namespace

struct LoadedVariant {
  Device device;
  MapVariant variant;
  const void* kernel;
};

}  // namespace detail

struct JitMap::State {
  std::shared_ptr<const detail::UserSource> user;
  /// Lets a warm call find its kernel with no lock, and without hashing any source.
  detail::AppendOnlyList<detail::LoadedVariant> loaded;
};

JitMap::JitMap(std::string_view entry, std::string_view source)
    : state_(std::make_shared<State>()) {
  state_->user = std::make_shared<const detail::UserSource>(entry, source);
}

void JitMap::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                        const Options& options) const {
  const Device& device = stream.device();
  const std::string& name = state_->user->entry;
  const detail::SourceMap call({name, outputs, inputs, false, &device}, device.target(), options);
  if (call.problem.count == 0) {
    return;
  }
  const detail::LoadedVariant* loaded =
      state_->loaded.find([&](const detail::LoadedVariant& known) {
        return known.device == device && known.variant == call.variant;
      });
  if (loaded == nullptr) {
    detail::CachedKernel& cached = call.source(state_->user, device.target()).compile(true);
    const void* kernel = cached.loaded_on(device, [&](const detail::Binary& binary) {
      return detail::Runtime::of(device).load(device.index(), binary);
    });
    loaded = &state_->loaded.add({device, call.variant, kernel});
  }
  detail::run_map(name, stream, call.problem, call.plan, {loaded->kernel, nullptr});
}

Plan JitMap::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Options& options) const {
  const std::string& name = state_->user->entry;
  const detail::SourceMap call({name, outputs, inputs, false, nullptr}, target, options);
  auto details = std::make_shared<detail::PlanDetails>();
  details->explanation = detail::explain_map(
      detail::text_of("{}<{}>", name, call.variant.compute_type), call.problem, call.plan, target);
  details->bytes_moved = detail::bytes_moved(call.problem);
  if (call.problem.count != 0) {
    details->kernel = call.source(state_->user, target);
  }
  return Plan(details);
}

}  // namespace weft
