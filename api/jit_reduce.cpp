#include "weft/jit_reduce.hpp"

#include "api/prepared_reduce.hpp"
#include "backends/targets.hpp"
#include "core/promotion.hpp"
#include "core/signature.hpp"
#include "core/support/errors.hpp"
#include "jit/kernel_facts.hpp"
#include "kernels/lists/list_reduce.hpp"
#include "kernels/reduce/explain.hpp"
#include "kernels/reduce/reducer_text.hpp"
#include "kernels/reduce/source.hpp"
#include "pipeline/plan_details.hpp"

namespace weft {
namespace detail {

class SourceReducer {
 public:
  explicit SourceReducer(ReducerText text) : text_(std::move(text)) {}

  const std::string& name() const { return text_.user->entry; }
  Call call_with(const Outputs& outputs, const Inputs& inputs, const Device* device) const {
    return {name(), outputs, inputs, text_.may_take_index, device};
  }

  /// Also checks the scalars against the compute type.
  DType promoted_for(const ReduceProblem& problem, const Options& options) const {
    return text_.promoted_for(problem, options.compute_type);
  }
  ReduceVariant variant_of(const Reduction& reduction, const Options& options) const {
    return {reduction.problem, reduction.plan.walk, promoted_for(reduction.problem, options),
            options.fast_math};
  }
  /// Gives the reduction its walk.
  ReduceVariant choose_variant(Reduction& reduction, const Target& target,
                               const Options& options) const {
    if (target.vendor != Vendor::cpu) {
      reduction.plan.walk = walk_for_source(reduction.problem, options.batch_invariant);
    }
    return variant_of(reduction, options);
  }

  KernelSource source(const ReduceProblem& problem, const ReduceVariant& variant,
                      const Target& target) const {
    const std::string type = text_.type_for(problem, variant.compute_type());
    return {text_.user,
            {reduce_source(*text_.user, type, variant, target), target, variant.fast_math, false},
            &compiler_for(target)};
  }

  struct Loaded {
    /// Checks the scalars against the reducer's parameters, and gives the reduction its code.
    ReducerFacts serve(Reduction& reduction) const {
      check_scalar_parameters(reduction.name, reduction.problem,
                              {facts.declared.begin(), facts.declared.end()});
      reduction.code = code;
      return facts.reducer;
    }

    CachedKernel::Handle kernel;
    ReduceCode code;
    KernelFacts facts;
  };

  const Loaded& load(const ReduceProblem& problem, const ReduceVariant& variant,
                     const Device& device, Compiling compiling = Compiling::allowed) {
    return loaded_.find_or_load(device, variant, [&] {
      check_may_compile(name(), compiling);
      return compile(problem, variant, device);
    });
  }

 private:
  Loaded compile(const ReduceProblem& problem, const ReduceVariant& variant,
                 const Device& device) const {
    Loaded fresh{};
    fresh.kernel = load_kernel(source(problem, variant, device.target()), device,
                               [&](const Binary& binary) { fresh.facts = read_facts(binary); });
    if (device.is_gpu()) {
      fresh.code.first_pass.loaded = fresh.kernel.get();
      fresh.code.second_pass = fresh.code.first_pass;
    } else {
      fresh.code.loops = static_cast<const HostReducer*>(fresh.kernel.get());
    }
    return fresh;
  }

  ReducerText text_;
  LoadedKernels<ReduceVariant, Loaded> loaded_;
};

namespace {

class PreparedSourceReduce final : public PreparedReduce {
 public:
  PreparedSourceReduce(const Call& call, const Axes& axes, const Options& options,
                       const Reduction& first, std::shared_ptr<const SourceReducer> reducer,
                       const SourceReducer::Loaded& loaded)
      : PreparedReduce(call, axes, options, first), reducer_(std::move(reducer)), loaded_(loaded) {}

  void complete(Reduction& reduction) const override {
    check_signature(name(), first().problem, reduction.problem);
    // The same signature gives the same type, but the scalars must still fit it.
    reducer_->promoted_for(reduction.problem, options());
    if (device().is_gpu() && reduction.problem.count != 0) {
      reduction.plan.walk = walk_for_same_kernel(name(), reduction.problem,
                                                 options().batch_invariant, first().plan.walk);
    }
    reduction.bind(device().target(), loaded_.serve(reduction));
  }

 private:
  std::shared_ptr<const SourceReducer> reducer_;
  const SourceReducer::Loaded& loaded_;
};

class SourceReducerOverLists final : public ListReduce::Form {
 public:
  SourceReducerOverLists(const Axes& given_axes, const Options& given,
                         std::shared_ptr<SourceReducer> reducer)
      : Form(given_axes, given), reducer_(std::move(reducer)) {}

  void check_types(ReduceProblem& whole) const override { reducer_->promoted_for(whole, options); }
  ReduceWalk walk(const ReduceProblem& problem) const override {
    return walk_for_source_set(problem, options.batch_invariant);
  }
  std::optional<ReduceWalk> walk_batch(const ReduceProblem& row,
                                       const Target& target) const override {
    return walk_for_source_batch(row, target);
  }
  ReducerFacts load(Reduction& reduction, const Device& device,
                    Compiling compiling) const override {
    return reducer_
        ->load(reduction.problem, reducer_->variant_of(reduction, options), device, compiling)
        .serve(reduction);
  }
  std::optional<KernelSource> source(const Reduction& reduction,
                                     const Target& target) const override {
    return reducer_->source(reduction.problem, reducer_->variant_of(reduction, options), target);
  }

 private:
  std::shared_ptr<SourceReducer> reducer_;
};

}  // namespace
}  // namespace detail

JitReduce::JitReduce(std::string_view entry, std::string_view source)
    : JitReduce(std::make_shared<const detail::UserSource>("JitReduce", entry, source)) {}

JitReduce::JitReduce(std::shared_ptr<const detail::UserSource> source)
    : reducer_(std::make_shared<detail::SourceReducer>(detail::ReducerText(std::move(source)))) {}

JitReduce::JitReduce(std::string_view built_in)
    : reducer_(std::make_shared<detail::SourceReducer>(detail::ReducerText(built_in))) {}

void JitReduce::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                           const Axes& axes, const Options& options) const {
  const Device& device = stream.device();
  const detail::Call call = reducer_->call_with(outputs, inputs, &device);
  if (detail::any_is_list(outputs, inputs)) {
    detail::run_lists<detail::ListReduce>(stream, call,
                                          detail::SourceReducerOverLists(axes, options, reducer_));
    return;
  }
  detail::Reduction reduction(call, axes, options);
  const detail::ReduceVariant variant =
      reducer_->choose_variant(reduction, device.target(), options);
  if (reduction.problem.count != 0) {
    reduction.bind(device.target(),
                   reducer_->load(reduction.problem, variant, device).serve(reduction));
    reduction.run(stream);
  }
}

Launch JitReduce::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                          const Axes& axes, const Options& options) const {
  const detail::Call call = reducer_->call_with(outputs, inputs, &device);
  if (detail::any_is_list(outputs, inputs)) {
    return detail::prepare_lists<detail::ListReduce>(
        call, std::make_shared<detail::SourceReducerOverLists>(axes, options, reducer_));
  }
  detail::Reduction first(call, axes, options);
  const detail::SourceReducer::Loaded& loaded = reducer_->load(
      first.problem, reducer_->choose_variant(first, device.target(), options), device);
  first.bind(device.target(), loaded.serve(first));
  return Launch(std::make_shared<const detail::PreparedSourceReduce>(call, axes, options, first,
                                                                     reducer_, loaded));
}

Plan JitReduce::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                     const Axes& axes, const Options& options) const {
  const detail::Call call = reducer_->call_with(outputs, inputs, nullptr);
  if (detail::any_is_list(outputs, inputs)) {
    return detail::ListReduce::plan(
        call, target, std::make_shared<detail::SourceReducerOverLists>(axes, options, reducer_),
        {sizeof(float), false});
  }
  detail::Reduction reduction(call, axes, options);
  reduction.workspace.reset();
  const detail::ReduceVariant variant = reducer_->choose_variant(reduction, target, options);
  // The explanation needs no compiler, so it takes the accumulator to be one T.
  reduction.bind(target, {size_of(variant.compute_type()), false});

  auto details = std::make_shared<detail::PlanDetails>();
  details->explanation =
      detail::explain_reduce(detail::text_of("{}<{}>", reduction.name, variant.compute_type()),
                             reduction.problem, reduction.plan, target);
  details->bytes_moved = reduction.problem.bytes_moved();
  if (reduction.problem.count == 0) {
    return Plan(details);
  }
  details->steps = {detail::step_of(reduction.problem, reduction.plan, target)};
  const detail::KernelSource& kernel =
      details->kernels.emplace_back(reducer_->source(reduction.problem, variant, target));
  if (target.vendor != Vendor::cpu) {
    details->workspace_bytes = [kernel, reduction]() {
      detail::Reduction exact = reduction;
      exact.bind(kernel.request.target,
                 detail::read_facts(detail::CachedKernel::compile(kernel).binary).reducer);
      return exact.plan.teams.workspace_bytes;
    };
  }
  return Plan(details);
}

}  // namespace weft
