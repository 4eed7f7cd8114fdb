#include "pipeline/owned_stream.hpp"

#include <utility>

#include "backends/gpu_runtime.hpp"

namespace weft::detail {
namespace {

thread_local const WorkspaceSource* innermost_source = nullptr;

}  // namespace

OwnedStream::OwnedStream(const Device& device)
    : device_(device), native_(Runtime::of(device).create_stream(device.index())) {}

OwnedStream::~OwnedStream() {
  if (workspace_ != nullptr) {
    GpuRuntime::of(device_).release_in_order(device_.index(), native_, workspace_);
  }
  Runtime::of(device_).destroy_stream(device_.index(), native_);
}

void* OwnedStream::try_take_workspace(std::size_t bytes) {
  if (is_taken_.test_and_set(std::memory_order_acquire)) {
    return nullptr;
  }
  if (bytes > workspace_bytes_) {
    GpuRuntime& runtime = GpuRuntime::of(device_);
    void* larger = nullptr;
    try {
      larger = runtime.allocate_in_order(device_.index(), native_, bytes);
    } catch (...) {
      return_workspace();
      throw;
    }
    if (void* smaller = std::exchange(workspace_, larger)) {
      runtime.release_in_order(device_.index(), native_, smaller);
    }
    workspace_bytes_ = bytes;
  }
  return workspace_;
}

WorkspaceSource::WorkspaceSource(const Stream& stream, Allocate allocate)
    : stream_(stream),
      allocate_(std::move(allocate)),
      outer_(std::exchange(innermost_source, this)) {}

WorkspaceSource::~WorkspaceSource() {
  innermost_source = outer_;
}

void* WorkspaceSource::allocate_for(const Stream& stream, std::size_t bytes) {
  const WorkspaceSource* const source = innermost_source;
  const bool serves_stream = source != nullptr && source->stream_.device() == stream.device() &&
                             source->stream_.native() == stream.native();
  return serves_stream ? source->allocate_(bytes) : nullptr;
}

void WorkspaceLease::take(const Stream& stream, std::size_t bytes) {
  data_ = WorkspaceSource::allocate_for(stream, bytes);
  if (data_ != nullptr) {
    return;
  }
  const Device& device = stream.device();
  if (!device.is_gpu()) {
    data_ = Runtime::of(device).allocate(device.index(), bytes);
  } else {
    GpuRuntime& runtime = GpuRuntime::of(device);
    OwnedStream* owned = OwnedStream::of(stream);
    // A graph may be replayed on any stream, so it gets memory of its own.
    if (owned != nullptr && !runtime.is_capturing(device.index(), stream.native())) {
      data_ = owned->try_take_workspace(bytes);
    }
    is_kept_by_stream_ = data_ != nullptr;
    if (!is_kept_by_stream_) {
      data_ = runtime.allocate_in_order(device.index(), stream.native(), bytes);
    }
  }
  stream_ = &stream;
}

void WorkspaceLease::give_back() noexcept {
  const Device& device = stream_->device();
  if (is_kept_by_stream_) {
    OwnedStream::of(*stream_)->return_workspace();
  } else if (device.is_gpu()) {
    GpuRuntime::of(device).release_in_order(device.index(), stream_->native(), data_);
  } else {
    Runtime::of(device).release(device.index(), data_);
  }
}

}  // namespace weft::detail
