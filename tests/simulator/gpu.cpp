#include "tests/simulator/gpu.hpp"

#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <iterator>

#include "backends/gpu_runtime.hpp"
#include "backends/host/backend.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace test::simulator {
namespace {

using weft::detail::Binary;
using weft::detail::CompileRequest;
using weft::detail::Runtime;
using weft::detail::text_of;
using weft::detail::u64;
namespace host = weft::detail::host;

/// What a compiled kernel's one symbol is.
using Entry = void (*)(void** parameters);

std::vector<std::string> options(const CompileRequest& /*request*/) {
  return {"-std=c++20",
          "-O0",
          "-fno-exceptions",
          "-fno-rtti",
          "-fno-gnu-unique",
          "-ffp-contract=off",
          "-fsanitize=address,undefined",
          "-fno-sanitize-recover=all",
          "-Wl,-Bsymbolic",
          "-D__host__=",
          "-D__device__=",
          "-D__forceinline__=inline",
          text_of("-D{}=weft_thread", weft::detail::kernel_symbol),
          "-include",
          WEFT_SIMULATOR_PRIMITIVES};
}

std::string primitives() {
  std::ifstream file(WEFT_SIMULATOR_PRIMITIVES);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string identity() {
  return host::compiler.identity() + primitives();
}

Binary compile(const CompileRequest& request) {
  // The device headers keep only what the source names, so it must name what the primitives use.
  std::string source = text_of("{}\n#if 0\n{}#endif\n", request.source, primitives());
  // A probe has no kernel to call.
  if (request.source.find(text_of("{}(", weft::detail::kernel_symbol)) != std::string::npos) {
    source += text_of(
        "#undef {0}\nextern \"C\" void {0}(void** weft_parameters) {{\n"
        "  weft::detail::call_kernel(weft_thread, weft_parameters);\n}}\n",
        weft::detail::kernel_symbol);
  }
  return host::compile_library(source, options(request));
}

std::vector<Span> spans_of(const weft::detail::Problem& problem) {
  std::vector<Span> spans;
  for (const weft::detail::ProblemOperand& operand : problem.operands) {
    if (operand.has_memory) {
      const auto [lowest, highest] = operand.range;
      const int halves = operand.is_packed ? 2 : 1;
      spans.push_back({(operand.address() + lowest) / halves,
                       ((operand.address() + highest) / halves) + weft::size_of(operand.dtype)});
    }
  }
  return spans;
}

/// Its memory is the CPU's, and its launches are done when they return.
class SimulatedRuntime final : public weft::detail::GpuRuntime {
 public:
  int index_of(std::string_view architecture) {
    const auto known = std::ranges::find(targets_, architecture, &weft::Target::architecture);
    const auto index = static_cast<int>(known - targets_.begin());
    if (known == targets_.end()) {
      targets_.push_back(weft::Target::parse(architecture));
    }
    return index;
  }

  Machine& machine(int device) const {
    thread_local std::map<int, Machine> machines;
    const auto [found, is_new] = machines.try_emplace(device, target(device).wave_size);
    if (is_new) {
      found->second.shared_bytes = target(device).shared_bytes;
      found->second.cluster_blocks = target(device).cluster_blocks;
    }
    return found->second;
  }

  int device_count() const override { return static_cast<int>(targets_.size()); }
  const weft::Target& target(int device) const override { return targets_[device]; }
  std::string name(int device) const override {
    return text_of("a simulated {}", target(device).architecture);
  }

  void* allocate(int /*device*/, std::size_t bytes) override { return cpu_.allocate(0, bytes); }
  void release(int /*device*/, void* memory) noexcept override { cpu_.release(0, memory); }
  void upload(int /*device*/, void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(int /*device*/, void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void copy(int device, void* /*stream*/, void* to, const void* from, std::size_t bytes) override {
    upload(device, to, from, bytes);
  }
  void clear(int /*device*/, void* /*stream*/, void* memory, std::size_t bytes) override {
    std::memset(memory, 0, bytes);
  }
  bool can_reach(int /*device*/, u64 /*address*/) override { return true; }

  void* create_stream(int /*device*/) override { return nullptr; }
  void destroy_stream(int /*device*/, void* /*stream*/) noexcept override {}
  void wait(int /*device*/, void* /*stream*/) override {}
  bool is_capturing(int /*device*/, void* /*stream*/) override { return false; }

  const weft::detail::Compiler* own_compiler() const override {
    static constexpr weft::detail::Compiler compiler{options, identity, compile, true};
    return &compiler;
  }
  std::shared_ptr<const void> load(int /*device*/, const Binary& binary,
                                   const char* /*symbol*/) override {
    return cpu_.load(0, binary, weft::detail::kernel_symbol);
  }
  int allow_largest_blocks(int device, const void* /*loaded*/, int /*threads*/) override {
    return static_cast<int>(machine(device).cluster_blocks);
  }

  void start(int device, void* stream, const weft::detail::KernelCode& code,
             weft::detail::Grid grid, std::span<const std::byte> arguments,
             const weft::detail::Reach& reach) override {
    if (reach.problem != nullptr) {
      const auto workspace = reinterpret_cast<u64>(reach.workspace.data);
      machine(device).spans = spans_of(*reach.problem);
      machine(device).spans.push_back({workspace, workspace + reach.workspace.bytes});
    }
    GpuRuntime::start(device, stream, code, grid, arguments, reach);
    machine(device).spans.clear();
  }

  /// It is not zero, so that a kernel which counts on that goes wrong.
  void* allocate_in_order(int device, void* /*stream*/, std::size_t bytes) override {
    return std::memset(allocate(device, bytes), 0xff, bytes);
  }
  void release_in_order(int device, void* /*stream*/, void* memory) noexcept override {
    release(device, memory);
  }

  void launch(int device, void* /*stream*/, const weft::detail::KernelCode& code,
              weft::detail::Grid grid, void** parameters) override {
    if (code.launcher != nullptr) {
      check_lambda_launch(device, code.launcher(grid, &machine(device), parameters));
    } else {
      const auto entry = reinterpret_cast<Entry>(const_cast<void*>(code.loaded));
      machine(device).run(grid, [&] { entry(parameters); });
    }
  }

 private:
  Runtime& cpu_ = weft::detail::host_runtime();
  std::deque<weft::Target> targets_;
};

SimulatedRuntime& runtime() {
  static auto* const simulated = new SimulatedRuntime;
  return *simulated;
}

}  // namespace

weft::Device gpu(std::string_view architecture) {
  return runtime().device(runtime().index_of(architecture));
}

Machine& machine_of(const weft::Device& device) {
  return runtime().machine(device.index());
}

}  // namespace test::simulator
