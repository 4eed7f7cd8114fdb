// A GPU that runs nothing, and writes down each launch that it is given.
#pragma once

#include "backends/gpu_runtime.hpp"
#include "tests/replay/record.hpp"

namespace test::replay {

class RecordingGpu final : public weft::detail::GpuRuntime {
 public:
  /// It must last as long as the process, as every runtime does. So must `record`.
  RecordingGpu(std::string_view architecture, Record& record)
      : target_(weft::Target::parse(architecture)), record_(record) {}

  /// Starts the addresses anew, so that those of one call do not depend on the calls before it.
  void forget_memory() { next_address_ = first_address; }

  int device_count() const override { return 1; }
  const weft::Target& target(int /*device*/) const override { return target_; }
  std::string name(int /*device*/) const override { return target_.architecture; }

  /// The result is only an address, with no memory behind it.
  void* allocate(int device, std::size_t bytes) override;
  void release(int /*device*/, void* /*memory*/) noexcept override {}
  /// Workspace is a stack with no gaps, so it does not matter in how many pieces a call takes it.
  void* allocate_in_order(int device, void* stream, std::size_t bytes) override;
  void release_in_order(int /*device*/, void* /*stream*/, void* memory) noexcept override {
    next_workspace_ = std::min(next_workspace_, reinterpret_cast<std::uintptr_t>(memory));
  }
  void upload(int /*device*/, void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) override {}
  void download(int device, void* to, const void* from, std::size_t bytes) override;
  void copy(int device, void* stream, void* to, const void* from, std::size_t bytes) override;
  void clear(int device, void* stream, void* memory, std::size_t bytes) override;
  bool can_reach(int /*device*/, weft::detail::u64 /*address*/) override { return true; }

  void* create_stream(int /*device*/) override { return nullptr; }
  void destroy_stream(int /*device*/, void* /*stream*/) noexcept override {}
  void wait(int /*device*/, void* /*stream*/) override {}
  bool is_capturing(int /*device*/, void* /*stream*/) override { return false; }

  const weft::detail::Compiler* own_compiler() const override;
  std::shared_ptr<const void> load(int device, const weft::detail::Binary& binary,
                                   const char* symbol) override;
  void start(int device, void* stream, const weft::detail::KernelCode& code,
             weft::detail::Grid grid, std::span<const std::byte> arguments,
             const weft::detail::Reach& reach) override;

  /// Only the loading of a lambda comes here, and there is nothing to load.
  void launch(int /*device*/, void* /*stream*/, const weft::detail::KernelCode& /*code*/,
              weft::detail::Grid /*grid*/, void** /*parameters*/) override {}

 private:
  static constexpr std::uintptr_t first_address = std::uintptr_t{1} << 40;

  weft::Target target_;
  Record& record_;
  std::uintptr_t next_address_ = first_address;
  std::uintptr_t next_workspace_ = first_address << 8;
};

}  // namespace test::replay
