#include "weft/jit_map.hpp"

#include "api/prepared_map.hpp"
#include "api/run_map.hpp"
#include "backends/targets.hpp"
#include "core/promotion.hpp"
#include "core/signature.hpp"
#include "core/support/errors.hpp"
#include "jit/kernel_facts.hpp"
#include "kernels/lists/list_map.hpp"
#include "kernels/map/explain.hpp"
#include "kernels/map/source.hpp"
#include "pipeline/plan_details.hpp"

namespace weft {
namespace detail {

struct LoadedMap {
  /// Checks the scalars against the entry's parameters.
  MapCode code_for(std::string_view call, Problem& problem) const {
    check_scalar_parameters(call, problem, {facts.declared.begin(), facts.declared.end()});
    return {kernel.get(), nullptr};
  }

  CachedKernel::Handle kernel;
  KernelFacts facts;
};

namespace {

/// A call taken as far as it goes without its source text.
struct SourceMap {
  SourceMap(const Call& call, const Target& target, const Options& options)
      : problem(make_problem(call)),
        plan(plan_source_map(problem, MapSetting(call.name, target, options))),
        variant(problem, plan, target,
                choose_promoted_type(call.name, problem, options.compute_type), options.fast_math) {
  }

  Problem problem;
  MapPlan plan;
  MapVariant variant;
};

class PreparedSource final : public PreparedMap {
 public:
  PreparedSource(const Call& call, SourceMap& first, const LoadedMap& loaded,
                 const Options& options)
      : PreparedMap(call, first.problem, first.plan, loaded.code_for(call.name, first.problem)),
        loaded_(loaded),
        setting_(call.name, call.device->target(), options),
        requested_type_(options.compute_type) {}

  void plan_and_run(const Stream* stream, const Outputs& outputs,
                    const Inputs& inputs) const override {
    Problem given = make_problem({name(), outputs, inputs, false, &device()});
    check_signature(name(), problem(), given);
    // The same signature gives the same type, but the scalars must still fit it.
    choose_promoted_type(name(), given, requested_type_);
    const MapCode checked = loaded_.code_for(name(), given);
    const MapPlan planned = plan_same_kernel(name(), given, setting_, plan());
    if (stream != nullptr) {
      run_map(name(), *stream, given, planned, checked);
    }
  }

 private:
  LoadedMap loaded_;
  MapSetting setting_;
  std::optional<DType> requested_type_;
};

}  // namespace

struct SourceFunction {
  KernelSource source(const MapVariant& variant, const Target& target) const {
    return {user,
            {map_source(*user, variant, target), target, variant.fast_math, false},
            &compiler_for(target)};
  }

  const LoadedMap& kernel_for(const MapVariant& variant, const Device& device,
                              Compiling compiling = Compiling::allowed) {
    return loaded.find_or_load(device, variant, [&] {
      check_may_compile(user->entry, compiling);
      LoadedMap fresh{};
      fresh.kernel =
          load_kernel(source(variant, device.target()), device, [&](const Binary& binary) {
            fresh.facts = map_has_facts(*user, variant) ? read_facts(binary) : KernelFacts{};
          });
      return fresh;
    });
  }

  std::shared_ptr<const UserSource> user;
  LoadedKernels<MapVariant, LoadedMap> loaded;
};

namespace {

class SourceOverLists final : public ListMap::Form {
 public:
  SourceOverLists(std::shared_ptr<SourceFunction> function, const Target& target,
                  const Options& options)
      : function_(std::move(function)),
        setting_(function_->user->entry, target, options),
        options_(options) {}

  void check_types(Problem& whole) const override { promoted(whole); }
  MapPlan plan(const Problem& problem) const override { return plan_source_set(problem, setting_); }
  std::optional<MapPlan> plan_batch(const Problem& row) const override {
    return plan_source_batch(row, setting_);
  }
  MapCode load(Problem& problem, const MapPlan& plan, const Device& device,
               Compiling compiling) const override {
    return function_->kernel_for(variant(problem, plan), device, compiling)
        .code_for(function_->user->entry, problem);
  }
  std::optional<KernelSource> source(const Problem& problem, const MapPlan& plan) const override {
    return function_->source(variant(problem, plan), setting_.target);
  }

 private:
  DType promoted(const Problem& problem) const {
    return choose_promoted_type(function_->user->entry, problem, options_.compute_type);
  }
  MapVariant variant(const Problem& problem, const MapPlan& plan) const {
    return {problem, plan, setting_.target, promoted(problem), options_.fast_math};
  }

  std::shared_ptr<SourceFunction> function_;
  MapSetting setting_;
  Options options_;
};

}  // namespace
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
  const detail::Call given{name, outputs, inputs, false, &device};
  if (detail::any_is_list(outputs, inputs)) {
    detail::run_lists<detail::ListMap>(
        stream, given, detail::SourceOverLists(function_, device.target(), options));
    return;
  }
  detail::SourceMap call(given, device.target(), options);
  if (call.problem.count != 0) {
    detail::run_map(name, stream, call.problem, call.plan,
                    function_->kernel_for(call.variant, device).code_for(name, call.problem));
  }
}

Launch JitMap::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Options& options) const {
  const std::string& name = function_->user->entry;
  const detail::Call call{name, outputs, inputs, false, &device};
  if (detail::any_is_list(outputs, inputs)) {
    return detail::prepare_lists<detail::ListMap>(
        call, std::make_shared<detail::SourceOverLists>(function_, device.target(), options));
  }
  detail::SourceMap first(call, device.target(), options);
  detail::check_pointers(name, device, first.problem);
  return Launch(std::make_shared<const detail::PreparedSource>(
      call, first, function_->kernel_for(first.variant, device), options));
}

Plan JitMap::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Options& options) const {
  const std::string& name = function_->user->entry;
  const detail::Call given{name, outputs, inputs, false, nullptr};
  if (detail::any_is_list(outputs, inputs)) {
    return detail::ListMap(given, target, detail::SourceOverLists(function_, target, options))
        .plan();
  }
  const detail::SourceMap call(given, target, options);
  auto details = std::make_shared<detail::PlanDetails>();
  details->explanation =
      detail::explain_map(detail::text_of("{}<{}>", name, call.variant.compute_type()),
                          call.problem, call.plan, target);
  details->bytes_moved = detail::bytes_moved(call.problem);
  if (call.problem.count != 0) {
    details->kernels = {function_->source(call.variant, target)};
    details->steps = {detail::step_of(call.problem, call.plan, target)};
  }
  return Plan(details);
}

}  // namespace weft
