// The three verbs that every function has: run, prepare and plan.
#pragma once

#include "pipeline/work.hpp"
#include "weft/launch.hpp"
#include "weft/plan.hpp"

namespace weft::detail {

/// Stands for the axes of a call that reduces none.
inline const Axes no_axes;

void run_call(const Function& function, const Stream& stream, const Given& given);
Launch prepare_call(std::shared_ptr<const Function> function, const Device& device,
                    const Given& given);
Plan plan_call(std::shared_ptr<const Function> function, const Target& target, const Given& given);

/// Makes a request's work on the stack, and runs it if the request has a stream.
void bind_and_run(const Function& function, Request request);

/// Runs work that `request` made, with the checks and the printing that the environment asks for.
void execute(std::string_view name, const Request& request, const Work& work, const Stream& stream);

/// Work with its own copy of all that it refers to, for a Launch or a Plan to hold.
class KeptCall {
 public:
  KeptCall(std::shared_ptr<const Function> function, const Given& given, Target target,
           const Device* device, Purpose purpose);

  const std::shared_ptr<const Function>& function() const { return function_; }
  const Request& request() const { return request_; }
  const Work& work() const { return *work_; }

 private:
  std::shared_ptr<const Function> function_;
  Outputs outputs_;
  Inputs inputs_;
  Axes axes_;
  Options options_;
  Target target_;
  std::optional<Device> device_;
  std::pmr::monotonic_buffer_resource memory_;
  Request request_;
  WorkPointer work_;
};

/// What a Plan holds.
struct PlanDetails {
  static const PlanDetails& of(const Plan& plan) { return *plan.details_; }

  PlanDetails(std::shared_ptr<const Function> function, const Target& target, const Given& given);

  /// Compiles a kernel if only the compiler knows the size of its accumulator.
  std::size_t workspace_bytes() const;

  KeptCall call;
  PlanFacts facts;
};

}  // namespace weft::detail
