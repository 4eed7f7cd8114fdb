#include "tests/replay/recording_gpu.hpp"

#include <stdexcept>

#include "backends/runtime.hpp"
#include "core/support/text.hpp"
#include "jit/cache/digest.hpp"

namespace test::replay {
namespace {

using weft::detail::Binary;
using weft::detail::CompileRequest;
using weft::detail::text_of;

std::string_view text_in(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// The "code" is the source and a zero byte. The real code follows only where the host will read
/// facts from it, such as an accumulator's size, since compiling is nearly all of a run's time.
Binary compile(const CompileRequest& request) {
  const auto source = std::as_bytes(std::span(request.source.c_str(), request.source.size() + 1));
  Binary code(source.begin(), source.end());
  if (request.source.find("weft_facts") != std::string::npos) {
    const Binary real = weft::detail::compiler_for(request.target).compile(request);
    code.insert(code.end(), real.begin(), real.end());
  }
  return code;
}

std::vector<std::string> options(const CompileRequest& request) {
  return {request.fast_math ? "recorded with fast_math" : "recorded"};
}

std::string identity() {
  return "the recording GPU";
}

}  // namespace

void* RecordingGpu::allocate(int /*device*/, std::size_t bytes) {
  constexpr std::uintptr_t alignment = 1 << 16;
  const std::uintptr_t end = next_address_ + (((bytes / alignment) + 1) * alignment);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing ever reads through it.
  return reinterpret_cast<void*>(std::exchange(next_address_, end));
}

void* RecordingGpu::allocate_in_order(int /*device*/, void* /*stream*/, std::size_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing ever reads through it.
  return reinterpret_cast<void*>(std::exchange(next_workspace_, next_workspace_ + bytes));
}

void RecordingGpu::download(int /*device*/, void* /*to*/, const void* /*from*/,
                            std::size_t /*bytes*/) {
  throw std::logic_error("a recording GPU has no results to download");
}

void RecordingGpu::copy(int /*device*/, void* /*stream*/, void* to, const void* from,
                        std::size_t bytes) {
  record_.add(text_of("copies {} bytes from {} to {}", bytes, from, to));
}

void RecordingGpu::clear(int /*device*/, void* /*stream*/, void* memory, std::size_t bytes) {
  record_.add(text_of("clears {} bytes at {}", bytes, memory));
}

const weft::detail::Compiler* RecordingGpu::own_compiler() const {
  static constexpr weft::detail::Compiler compiler{options, identity, compile, false};
  return &compiler;
}

std::shared_ptr<const void> RecordingGpu::load(int /*device*/, const Binary& binary,
                                               const char* /*symbol*/) {
  const std::string_view code = text_in(binary);
  return std::make_shared<const std::string>(record_.keep(code.substr(0, code.find('\0'))));
}

void RecordingGpu::start(int /*device*/, void* /*stream*/, const weft::detail::KernelCode& code,
                         weft::detail::Grid grid, std::span<const std::byte> arguments,
                         const weft::detail::Reach& /*reach*/) {
  // The unused end of the arguments is zeros, and its length is no part of a launch.
  const std::string_view all = text_in(arguments);
  const std::string_view used = all.substr(0, all.find_last_not_of('\0') + 1);
  record_.add(
      text_of("{} in {} blocks of {} threads, {} shared bytes, clusters of {}, {}arguments {}",
              code.launcher != nullptr ? "a lambda" : *static_cast<const std::string*>(code.loaded),
              grid.blocks, grid.threads, grid.shared_bytes, grid.cluster_blocks,
              grid.dependent ? "dependent, " : "", weft::detail::Digest::of(used).text()));
}

}  // namespace test::replay
