// What the families that take lambdas, source text and lists have in common. A family derives its
// work from `KernelWork`, and each of its providers of code from `Provider`.
#pragma once

#include "core/lists/operand_sets.hpp"
#include "core/promotion.hpp"
#include "core/signature.hpp"
#include "kernels/common/steps.hpp"
#include "pipeline/load_kernel.hpp"

namespace weft::detail {

/// What one plan is made for. A list may have any number of layouts, so its plans are of few kinds.
enum class Scope : u8 {
  call,   ///< A call with no lists.
  set,    ///< One set of a list, which takes launches of its own.
  batch,  ///< All the sets of a list that are one row with the same strides, on a GPU.
};

struct Code {
  /// On the CPU this holds the function's loops.
  KernelCode kernel{};
  /// Combines a reduction's parts, if there are several.
  KernelCode second_pass{};
  ReducerFacts reducer{};
  /// The dtypes of the results and the parameters, where scalars must be checked against them.
  std::span<const DType> declared{};  // NOLINT(readability-redundant-member-init)
};

template <class FamilyProblem, class KernelPlan>
class KernelWork;

// NOLINTBEGIN(portability-template-virtual-member-function): they are valid for every family.

/// Gives a family its code: a prebuilt function, source text or a fusion's stage. A `KernelPlan` is
/// as much of the family's plan as decides the kernel.
template <class FamilyProblem, class KernelPlan>
class Provider : public Function {
 public:
  using Planned = KernelWork<FamilyProblem, KernelPlan>;

  WorkPointer bind(const Request& request) const override {
    const auto bind_own = [](const Function& function, const Request& own) {
      return static_cast<const Provider&>(function).bind_kernel(own);
    };
    return CallSteps::is_needed(*this, request, storages_)
               ? request.make<CallSteps>(*this, request, storages_, bind_own)
               : bind_kernel(request);
  }
  /// Makes the work of its own kernel. Each family defines this.
  WorkPointer bind_kernel(const Request& request) const;
  /// Refuses dtypes and scalars that the function cannot take. Returns the type that source text's
  /// `T` comes from.
  virtual DType check_types(FamilyProblem& problem, const Request& request) const = 0;
  virtual KernelPlan plan(const FamilyProblem& problem, const Request& request,
                          Scope scope) const = 0;
  /// For a request with no device, it gives only the reducer's facts.
  virtual Code load(const Planned& work, const Request& request) const = 0;
  virtual std::optional<KernelSource> source(const Planned& /*work*/) const { return std::nullopt; }

  Call call_of(const Request& request) const { return request.call(name(), takes_position_); }
  bool has_batch_kernel(const Target& target) const {
    return !prebuilt_batches_ || (!prebuilt_batches_->empty() &&
                                  (*prebuilt_batches_)[0].list_bytes <= target.argument_bytes);
  }
  /// A prebuilt function has all its kernels already, so it serves any operands once it is
  /// prepared.
  bool is_prebuilt() const { return prebuilt_batches_.has_value(); }

 protected:
  Provider(std::string_view name, bool takes_position, const Storages& storages = {},
           std::optional<std::span<const PrebuiltKernel>> batches = std::nullopt)
      : Function(name),
        takes_position_(takes_position),
        storages_(storages),
        prebuilt_batches_(batches) {}

  template <class Plain>
  WorkPointer bind_plain_or_lists(const Request& request) const {
    const bool is_over_lists = any_is_list(request.outputs, request.inputs);
    if (request.prepared != nullptr &&
        is_over_lists == (typeid(*request.prepared) == typeid(Plain))) {
      refuse(name(), "{}",
             is_over_lists ? "an operand is a list, but the call was prepared with none"
                           : "it was prepared for lists, but the call has none");
    }
    return is_over_lists ? Plain::over_lists(*this, request) : request.make<Plain>(*this, request);
  }

 private:
  /// Whether it is given each element's position beside its inputs.
  bool takes_position_;
  Storages storages_;
  std::optional<std::span<const PrebuiltKernel>> prebuilt_batches_;
};

/// The steps from a problem to its code, which are the same in each family. The family has an
/// overload of `plan_same_kernel`.
template <class FamilyProblem, class KernelPlan>
class KernelWork : public Work {
 public:
  using SetProblem = FamilyProblem;
  using CodeProvider = Provider<FamilyProblem, KernelPlan>;

  bool is_empty() const final { return problem_.count == 0; }
  const FamilyProblem& problem() const { return problem_; }
  const KernelPlan& kernel_plan() const { return kernel_plan_; }
  const Code& code() const { return code_; }
  const Target& target() const { return target_; }
  const Options& options() const { return options_; }
  DType promoted() const { return promoted_; }
  bool on_cpu() const { return target_.vendor == Vendor::cpu; }
  std::optional<KernelSource> source() const { return provider_.source(*this); }

 protected:
  /// Makes the work of a plain call, whose problem `make()` returns.
  template <std::invocable Maker>
  KernelWork(const CodeProvider& provider, const Request& request, Maker make)
      : provider_(provider),
        target_(request.target),
        options_(request.options),
        problem_(make()),
        promoted_(check_types(request)),
        kernel_plan_(fixed_kernel(request) == nullptr
                         ? provider.plan(problem_, request, Scope::call)
                         : plan_same_kernel(provider.name(), problem_, target_, options_,
                                            fixed_kernel(request)->kernel_plan_)) {
    load(request, static_cast<const KernelWork*>(request.prepared));
  }

  /// Makes the work of one set of a list, or of the first set of a batch.
  // NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
  KernelWork(const CodeProvider& provider, const Request& request, const FamilyProblem& set,
             const KernelPlan& plan, DType promoted)
      : provider_(provider),
        target_(request.target),
        options_(request.options),
        problem_(set),
        promoted_(promoted),
        kernel_plan_(plan) {
    load(request, nullptr);
  }
  // NOLINTEND(modernize-pass-by-value)

  std::string_view name() const { return provider_.name(); }
  /// Returns what an explanation starts with, such as "leaky<f32>".
  std::string title(const Caption& caption) const {
    if (!caption.title.empty()) {
      return caption.title;
    }
    return provider_.is_prebuilt() ? std::string(name())
                                   : text_of("{}<{}>", name(), compute_dtype(promoted_));
  }

 private:
  /// Returns the prepared work whose compiled kernel must serve, or null if any kernel may.
  const KernelWork* fixed_kernel(const Request& request) const {
    return provider_.is_prebuilt() ? nullptr : static_cast<const KernelWork*>(request.prepared);
  }

  DType check_types(const Request& request) {
    if (const KernelWork* first = fixed_kernel(request)) {
      check_signature(name(), first->problem_, problem_);
    }
    return provider_.check_types(problem_, request);
  }

  void load(const Request& request, const KernelWork* first) {
    if (first != nullptr && kernel_plan_.prebuilt == first->kernel_plan_.prebuilt) {
      code_ = first->code_;
    } else if (!is_empty() || request.purpose == Purpose::prepare) {
      code_ = provider_.load(*this, request);
    }
    check_scalar_parameters(name(), problem_, code_.declared);
  }

  const CodeProvider& provider_;
  const Target& target_;
  const Options& options_;
  FamilyProblem problem_;
  DType promoted_;
  KernelPlan kernel_plan_;
  Code code_;
};

// NOLINTEND(portability-template-virtual-member-function)

}  // namespace weft::detail
