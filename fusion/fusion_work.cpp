#include "backends/runtime.hpp"
#include "core/support/errors.hpp"
#include "fusion/fusion_function.hpp"
#include "jit/cache/compile_batch.hpp"
#include "pipeline/temporaries.hpp"

namespace weft::detail::fusion {
namespace {

/// Says that a merged schedule needs a kernel which cannot be had, so the plain one must serve.
struct MissingKernel : std::exception {};

/// The work of all a fusion's stages. Each is checked, planned and loaded before any is launched.
class FusionWork final : public Work {
 public:
  FusionWork(const FusionFunction& function, const Request& request, bool may_merge);

  bool is_empty() const override { return stages_.empty(); }
  std::size_t workspace_bytes() const override;
  std::size_t temporary_bytes() const override { return execution_->temporary_bytes(); }
  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;
  /// Returns the work that serves the operands which its own kernels do not, or null.
  const Work* plain_work() const { return plain_.get(); }

 private:
  void bind_or_compile_together(const Request& request, std::byte* temporaries);
  void check_same_kernels(const Execution& prepared) const;
  WorkPointer bind_stage(int stage, const Request& request, std::byte* temporaries) const;

  const FusionFunction& function_;
  const Target& target_;
  CheckedCall call_;
  std::shared_ptr<const Execution> execution_;
  Temporaries temporaries_;
  std::pmr::vector<WorkPointer> stages_;
  WorkPointer plain_;
};

FusionWork::FusionWork(const FusionFunction& function, const Request& request, bool may_merge)
    : function_(function),
      target_(request.target),
      call_(request.outputs, request.inputs, request.device, function.is_backward()),
      execution_(function.execution_for(call_, request.target, request.options, may_merge)),
      stages_(request.memory) {
  if (request.prepared != nullptr && execution_->stages() != 0) {
    check_same_kernels(*static_cast<const FusionWork*>(request.prepared)->execution_);
  }
  std::byte* const temporaries = temporaries_.find(fusion_name, request, temporary_bytes());
  stages_.reserve(execution_->stages());
  if (execution_->stages() > 1) {
    bind_or_compile_together(request, temporaries);
  }
  for (auto stage = static_cast<int>(stages_.size()); stage < execution_->stages(); ++stage) {
    stages_.push_back(bind_stage(stage, request, temporaries));
  }
  // A merged schedule serves few other extents, and neither a prepared call nor a program that
  // ships its kernels can compile for the rest.
  if ((request.purpose == Purpose::prepare || request.purpose == Purpose::plan) &&
      execution_->schedule().is_merged) {
    plain_ = request.make<FusionWork>(function, request, false);
  }
}

/// Binds the stages up to the first whose kernel is missing, and compiles all that are.
void FusionWork::bind_or_compile_together(const Request& request, std::byte* temporaries) {
  CompileBatch batch;
  for (int stage = 0; stage < execution_->stages(); ++stage) {
    try {
      WorkPointer work = bind_stage(stage, request, temporaries);
      if (std::ssize(stages_) == stage) {
        stages_.push_back(std::move(work));
      }
    } catch (const CompileBatch::Noted&) {
      continue;
    }
  }
  if (std::ssize(stages_) < execution_->stages()) {
    batch.compile();
  }
}

void FusionWork::check_same_kernels(const Execution& prepared) const {
  bool are_same = execution_->stages() == prepared.stages();
  for (int stage = 0; are_same && stage < prepared.stages(); ++stage) {
    are_same = execution_->function(stage).has_kernels_of(prepared.function(stage)) &&
               execution_->axes(stage).named == prepared.axes(stage).named;
  }
  if (!are_same) {
    refuse(fusion_name, "these operands need other kernels than the prepared ones");
  }
}

WorkPointer FusionWork::bind_stage(int stage, const Request& request,
                                   std::byte* temporaries) const {
  Execution::StageOperands bound;
  execution_->bind(stage, call_, temporaries, bound);
  const auto* prepared = static_cast<const FusionWork*>(request.prepared);
  try {
    return execution_->function(stage).bind(
        request.for_step(bound.outputs, bound.inputs, execution_->axes(stage),
                         prepared != nullptr ? prepared->stages_[stage].get() : nullptr));
  } catch (const ArgumentError&) {
    // The stage's own message would speak of operands that the user has never seen.
    if (prepared != nullptr) {
      refuse(fusion_name, "prepared kernel {} cannot serve these layouts or dtypes", stage);
    }
    throw;
  } catch (const Error&) {
    if (prepared == nullptr && execution_->schedule().is_merged &&
        !can_compile(compiler_for(target_))) {
      execution_->note_missing_kernel();
      throw MissingKernel();
    }
    throw;
  }
}

std::size_t FusionWork::workspace_bytes() const {
  std::size_t most = 0;
  for (const WorkPointer& stage : stages_) {
    most = std::max(most, stage->workspace_bytes());
  }
  return most;
}

void FusionWork::start(const Launcher& launcher, std::byte* workspace) const {
  for (const WorkPointer& stage : stages_) {
    if (!stage->is_empty()) {
      stage->start(launcher, workspace);
    }
  }
}

void FusionWork::describe(const Caption& /*caption*/, PlanFacts& facts) const {
  facts.explanation += text_of("{} on {}: {}\n", function_.name(), target_.architecture,
                               counted(execution_->stages(), "kernel"));
  const std::vector<Temporary>& temporaries = execution_->schedule().temporaries;
  for (std::size_t i = 0; i < temporaries.size(); ++i) {
    facts.explanation +=
        text_of("  {}, so it goes through workspace as {} {} (temporary {})\n",
                temporaries[i].reason(), temporaries[i].dtype, to_text(temporaries[i].shape), i);
  }
  for (int stage = 0; stage < execution_->stages(); ++stage) {
    facts.explanation += text_of("kernel {}: ", stage);
    stages_[stage]->describe(caption_of(*execution_, stage, call_), facts);
  }
  if (execution_->stages() > 1) {
    facts.explanation += text_of("all kernels together move {} bytes\n", facts.bytes_moved);
  }
  facts.other_sources = function_.trace_for(call_).probes(target_);
  if (plain_) {
    PlanFacts plain;
    plain_->describe({}, plain);
    std::ranges::move(plain.sources, std::back_inserter(facts.other_sources));
  }
}

}  // namespace

WorkPointer FusionFunction::bind(const Request& request) const {
  return with_named_errors([&] { return bind_either_way(request); });
}

WorkPointer FusionFunction::bind_either_way(const Request& request) const {
  const auto* prepared = static_cast<const FusionWork*>(request.prepared);
  if (prepared == nullptr) {
    try {
      return request.make<FusionWork>(*this, request, true);
    } catch (const MissingKernel&) {
      return request.make<FusionWork>(*this, request, false);
    }
  }
  if (prepared->plain_work() == nullptr) {
    return request.make<FusionWork>(*this, request, false);
  }
  try {
    return request.make<FusionWork>(*this, request, true);
  } catch (const ArgumentError&) {
    Request plain = request;
    plain.prepared = prepared->plain_work();
    return request.make<FusionWork>(*this, plain, false);
  }
}

}  // namespace weft::detail::fusion
