#include "kernels/nest/work.hpp"

#include "backends/host/parallel.hpp"
#include "core/internal.hpp"
#include "kernels/common/arguments.hpp"
#include "kernels/common/generated_text.hpp"

namespace weft::detail {
namespace {

std::string explain_segment(const NestPlan::Segment& segment, bool on_cpu) {
  if (segment.is_tail) {
    return "    and the elements that those vectors leave over, one to a thread\n";
  }
  std::string text = text_of("  shape {}", to_text(segment.domain));
  if (!on_cpu) {
    text += text_of(": a thread takes vectors of {}",
                    counted(segment.choices.vector.value_or(1), "element"));
  }
  if (const int unroll = segment.choices.unroll.value_or(1); unroll > 1) {
    text += text_of(", in {} neighbouring rows", unroll);
  }
  if (segment.team > 1) {
    text += text_of(", and {} threads share a row", segment.team);
  }
  if (segment.riders != 0) {
    text += text_of("; it leaves the parts of {}", counted(segment.riders, "reduction"));
  }
  return text + "\n";
}

}  // namespace

i64 NestPlan::bytes_moved() const {
  i64 bytes = 0;
  for (const Memory& memory : memories) {
    bytes += memory.bytes_moved;
  }
  return bytes;
}

KernelSource NestCode::source(const Target& target, bool fast_math) const {
  const std::string head =
      enclose_user_text(*preamble_, target, "prelude/fused_operations",
                        target.vendor == Vendor::cpu ? "nest/host" : "nest/gpu");
  return kernel_source("nest", preamble_, head + code_, target, fast_math);
}

KernelCode NestCode::load(std::string_view name, const Request& request) const {
  const bool fast_math = request.options.fast_math;
  const auto compile = [&] {
    return CompiledKernel(source(request.target, fast_math), *request.device, false);
  };
  return {loaded_.find_or_load(name, request, fast_math, compile).handle.get()};
}

WorkPointer NestFunction::bind(const Request& request) const {
  return request.make<NestWork>(*this, request);
}

bool NestFunction::has_kernels_of(const Function& other) const {
  const auto* nest = dynamic_cast<const NestFunction*>(&other);
  return nest != nullptr && nest->code_ == code_;
}

NestWork::NestWork(const NestFunction& function, const Request& request)
    : function_(function), target_(request.target), options_(request.options) {
  for (const Operand& output : request.outputs) {
    payloads_.push_back(payload_of(output));
  }
  for (const Operand& input : request.inputs) {
    payloads_.push_back(payload_of(input));
  }
  problem_.count = problem_.rank = 0;
  problem_.outputs = request.outputs.size();
  for (const NestPlan::Segment& segment : plan().segments) {
    problem_.count += segment.is_tail ? 0 : BufferLayout(segment.domain).size();
  }
  for (const NestPlan::Memory& memory : plan().memories) {
    const bool is_output = memory.operand < problem_.outputs;
    problem_.operands.push_back(
        ProblemOperand{.payload = {payloads_[memory.operand][0], 0},
                       .strides = {},
                       .range = memory.range,
                       .dtype = memory.dtype,
                       .use = is_output ? Use::output : Use::input,
                       .position = memory.operand - (is_output ? 0 : problem_.outputs),
                       .selection = 0,
                       .has_memory = true,
                       .has_integer_parameter = false});
  }
  if (request.prepared != nullptr) {
    code_ = static_cast<const NestWork*>(request.prepared)->code_;
  } else if (request.device != nullptr) {
    code_ = function.code().load(function.name(), request);
  }
}

void NestWork::start(const Launcher& launcher, std::byte* /*workspace*/) const {
  KernelLaunch launch;
  launch.grid = plan().grid;
  launch.grid.dependent = options_.dependent_launch;
  std::byte* cursor = launch.arguments.data();
  for (const NestPlan::Word& word : plan().words) {
    append_argument(cursor, payloads_[word.operand][word.half] + word.offset);
  }
  for (const i32 number : plan().numbers) {
    append_argument(cursor, number);
  }
  append_argument(cursor, dependence_of(launch.grid.dependent, launch.grid.blocks));
  launch.used_bytes = cursor - launch.arguments.data();
  if (target_.vendor != Vendor::cpu) {
    launcher.start(code_, launch, {&problem_});
    return;
  }
  host::run_items(code_.loaded, launch.arguments.data(), launch.grid.blocks, cpu_threads());
}

void NestWork::describe(const Caption& caption, PlanFacts& facts) const {
  const bool on_cpu = target_.vendor == Vendor::cpu;
  facts.explanation +=
      text_of("{} on {}: written for these layouts\n", caption.title, target_.architecture);
  for (int i = 0; i < problem_.operands.size(); ++i) {
    const int bytes = plan().memories[i].access_bytes;
    facts.explanation +=
        caption.line_for(problem_, problem_.operands[i],
                         on_cpu ? "" : text_of("up to {} an access", counted(bytes, "byte")));
  }
  for (const NestPlan::Segment& segment : plan().segments) {
    facts.explanation += explain_segment(segment, on_cpu);
  }
  facts.add_kernel(*this, 1, function_.code().source(target_, options_.fast_math));
  facts.add_bytes(caption);
}

}  // namespace weft::detail
