// The CPU as a device. It has no queue: each call does its work before it returns.
#include "backends/runtime.hpp"

#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "backends/host/backend.hpp"
#include "backends/host/scratch_folder.hpp"
#include "backends/shared_library.hpp"
#include "core/support/fork.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

class HostRuntime final : public Runtime {
 public:
  int device_count() const override { return 1; }
  const Target& target(int /*device*/) const override { return host::target(); }
  std::string name(int /*device*/) const override { return "the CPU"; }

  void* allocate(int /*device*/, std::size_t bytes) override {
    // Large tensors ask for huge pages, since prefetchers stop at the end of each page.
    constexpr std::size_t huge_page = std::size_t{2} << 20;
    const bool large = bytes >= 2 * huge_page;
    void* memory = nullptr;
    if (posix_memalign(&memory, large ? huge_page : 256, bytes) != 0) {
      throw BackendError(text_of("cannot allocate {} bytes on the CPU: out of memory", bytes));
    }
    if (large) {
      madvise(memory, bytes, MADV_HUGEPAGE);
    }
    return memory;
  }
  void release(int /*device*/, void* memory) noexcept override { std::free(memory); }

  void upload(int /*device*/, void* to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void download(int device, void* to, const void* from, std::size_t bytes) override {
    upload(device, to, from, bytes);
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

  std::shared_ptr<const void> load(int /*device*/, const Binary& binary,
                                   const char* symbol) override {
    const host::ScratchFolder folder;
    // The loader would take a path that it has seen before for the same library.
    const std::string path =
        folder.write(text_of("kernel-{}.so", loads_++),
                     {reinterpret_cast<const char*>(binary.data()), binary.size()});
    const SharedLibrary library("a compiled CPU kernel (TMPDIR must allow programs to run)", path);
    return {library.symbol(symbol), [library](const void* /*kernel*/) {
              const auto delay = delay_forks();
              library.close();
            }};
  }

 private:
  std::atomic<u64> loads_{0};
};

}  // namespace

Runtime& host_runtime() {
  static auto* const runtime = new HostRuntime;
  return *runtime;
}

}  // namespace weft::detail
