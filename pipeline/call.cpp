#include "pipeline/call.hpp"

#include <cstdio>

#include "core/support/environment.hpp"
#include "core/traffic.hpp"
#include "pipeline/memory_checks.hpp"
#include "pipeline/owned_stream.hpp"
#include "pipeline/prepared.hpp"

namespace weft::detail {
namespace {

/// Work that does not fit in `StackBytes` goes to the heap. A compiler may guard against overflow
/// by touching each page of a frame, which costs about 10 ns a page, so the room is kept small.
template <std::size_t StackBytes>
[[gnu::noinline]] void bind_on_stack(const Function& function, Request& request) {
  alignas(std::max_align_t) std::array<std::byte, StackBytes> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  request.memory = &memory;
  const WorkPointer work = function.bind(request);
  check_workspace(function.name(), request, work->all_workspace_bytes());
  if (request.stream != nullptr) {
    execute(function.name(), request, *work, *request.stream);
  }
}

PlanFacts facts_of(const Request& request, const Work& work) {
  PlanFacts facts;
  work.describe({"", {}, work.is_empty() ? 0 : bytes_moved(request.outputs, request.inputs), ""},
                facts);
  return facts;
}

}  // namespace

void execute(std::string_view name, const Request& request, const Work& work,
             const Stream& stream) {
  if (work.is_empty()) {
    return;
  }
  const Device& device = stream.device();
  const Environment& asked = environment();
  if (asked.dump_plan) {
    std::fputs(facts_of(request, work).explanation.c_str(), stderr);
  }
  if (asked.sync) {
    check_pointers(name, request, work);
  }
  const WorkspaceLease workspace(stream, work.workspace_bytes(), request.options.workspace,
                                 work.temporary_bytes());
  work.start(Launcher(stream), workspace.data());
  if (asked.sync && !Runtime::of(device).is_capturing(device.index(), stream.native())) {
    stream.wait();
  }
}

void bind_and_run(const Function& function, Request request) {
  function.has_stages() ? bind_on_stack<48 << 10>(function, request)
                        : bind_on_stack<14 << 10>(function, request);
}

void run_call(const Function& function, const Stream& stream, const Given& given) {
  const Device& device = stream.device();
  bind_and_run(function, {given, device.target(), Purpose::run, &device, nullptr, &stream});
}

Launch prepare_call(std::shared_ptr<const Function> function, const Device& device,
                    const Given& given) {
  return Launch(std::make_shared<const Prepared>(std::move(function), device, given));
}

Plan plan_call(std::shared_ptr<const Function> function, const Target& target, const Given& given) {
  return Plan(std::make_shared<const PlanDetails>(std::move(function), target, given));
}

KeptCall::KeptCall(std::shared_ptr<const Function> function, const Given& given, Target target,
                   const Device* device, Purpose purpose)
    : function_(std::move(function)),
      outputs_(given.outputs),
      inputs_(given.inputs),
      axes_(given.axes),
      options_(given.options),
      target_(std::move(target)),
      device_(device != nullptr ? std::optional(*device) : std::nullopt),
      request_{{outputs_, inputs_, axes_, options_},
               target_,
               purpose,
               device_ ? &*device_ : nullptr,
               &memory_},
      work_(function_->bind(request_)) {}

PlanDetails::PlanDetails(std::shared_ptr<const Function> function, const Target& target,
                         const Given& given)
    : call(std::move(function), given, target, nullptr, Purpose::plan),
      facts(facts_of(call.request(), call.work())) {}

std::size_t PlanDetails::workspace_bytes() const {
  return KeptCall(call.function(), call.request(), call.request().target, nullptr, Purpose::measure)
      .work()
      .all_workspace_bytes();
}

}  // namespace weft::detail
