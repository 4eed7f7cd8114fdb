#include "weft/jit_map.hpp"

#include "api/load_kernel.hpp"
#include "api/plan_details.hpp"
#include "api/prepared_map.hpp"
#include "api/run_map.hpp"
#include "api/targets.hpp"
#include "core/errors.hpp"
#include "core/explain.hpp"
#include "core/promotion.hpp"
#include "core/signature.hpp"
#include "jit/map_source.hpp"

namespace weft {
namespace detail {
namespace {

/// A call taken as far as it goes without its source text.
struct SourceMap {
  SourceMap(const MapCall& call, const Target& target, const Options& options)
      : problem(make_problem(call)),
        plan(plan_source_map(problem, MapSetting(call.name, target, options))),
        variant(problem, plan, target,
                choose_compute_type(call.name, problem, options.compute_type), options.fast_math) {}

  KernelSource source(const std::shared_ptr<const UserSource>& user, const Target& target) const {
    return {user,
            {map_source(*user, variant, target), target, variant.fast_math, false},
            &compiler_for(target)};
  }

  MapProblem problem;
  MapPlan plan;
  MapVariant variant;
};

class PreparedSource final : public PreparedMap {
 public:
  PreparedSource(const MapCall& call, const SourceMap& first, const void* kernel,
                 const Options& options)
      : PreparedMap(call, first.problem, first.plan, {kernel, nullptr}),
        setting_(call.name, call.device->target(), options),
        requested_type_(options.compute_type) {}

  void plan_and_run(const Stream* stream, const Outputs& outputs,
                    const Inputs& inputs) const override {
    const MapProblem given = make_problem({name(), outputs, inputs, false, &device()});
    check_signature(name(), problem(), given);
    // The same signature gives the same type, but the scalars must still fit it.
    choose_compute_type(name(), given, requested_type_);
    const MapPlan planned = plan_same_kernel(name(), given, setting_, plan());
    if (stream != nullptr) {
      run_map(name(), *stream, given, planned, code());
    }
  }

 private:
  MapSetting setting_;
  std::optional<DType> requested_type_;
};

}  // namespace

struct SourceFunction {
  const void* kernel_for(const SourceMap& call, const Device& device) {
    return loaded.find_or_load(device, call.variant, [&] {
      return load_kernel(call.source(user, device.target()), device);
    });
  }

  std::shared_ptr<const UserSource> user;
  LoadedKernels<MapVariant> loaded;
};

}  // namespace detail

JitMap::JitMap(std::string_view entry, std::string_view source)
    : JitMap(std::make_shared<const detail::UserSource>("JitMap", entry, source)) {}

JitMap::JitMap(std::shared_ptr<const detail::UserSource> source)
    : function_(std::make_shared<detail::SourceFunction>()) {
  function_->user = std::move(source);
}

void JitMap::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                        const Options& options) const {
  const Device& device = stream.device();
  const std::string& name = function_->user->entry;
  const detail::SourceMap call({name, outputs, inputs, false, &device}, device.target(), options);
  if (call.problem.count != 0) {
    detail::run_map(name, stream, call.problem, call.plan,
                    {function_->kernel_for(call, device), nullptr});
  }
}

Launch JitMap::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Options& options) const {
  const std::string& name = function_->user->entry;
  const detail::MapCall call{name, outputs, inputs, false, &device};
  const detail::SourceMap first(call, device.target(), options);
  detail::check_pointers(name, device, first.problem);
  return Launch(std::make_shared<const detail::PreparedSource>(
      call, first, function_->kernel_for(first, device), options));
}

Plan JitMap::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Options& options) const {
  const std::string& name = function_->user->entry;
  const detail::SourceMap call({name, outputs, inputs, false, nullptr}, target, options);
  auto details = std::make_shared<detail::PlanDetails>();
  details->explanation = detail::explain_map(
      detail::text_of("{}<{}>", name, call.variant.compute_type), call.problem, call.plan, target);
  details->bytes_moved = detail::bytes_moved(call.problem);
  if (call.problem.count != 0) {
    details->kernels = {call.source(function_->user, target)};
  }
  return Plan(details);
}

}  // namespace weft
