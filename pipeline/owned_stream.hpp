#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "backends/runtime.hpp"
#include "weft/options.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

/// A stream that weft made. Since weft sees it end, it can keep a workspace between calls.
class OwnedStream : Pinned {
 public:
  /// Returns null for a borrowed stream.
  static OwnedStream* of(const Stream& stream) { return stream.owned_.get(); }

  explicit OwnedStream(const Device& device);
  ~OwnedStream();

  void* native() const { return native_; }

  /// Lends the workspace for one call's launches, after which the stream's order protects it.
  /// Returns null while something else has it.
  void* try_take_workspace(std::size_t bytes);
  void return_workspace() { is_taken_.clear(std::memory_order_release); }

 private:
  Device device_;
  void* native_;
  std::atomic_flag is_taken_;
  void* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
};

/// While this object lasts, its thread's calls on `stream` take their scratch memory from a
/// framework's allocator, which can then count it and use it again.
class WorkspaceSource : Pinned {
 public:
  /// Returns memory that lasts as long as this object, or null to leave the job to weft.
  using Allocate = std::function<void*(std::size_t bytes)>;

  WorkspaceSource(const Stream& stream, Allocate allocate);
  ~WorkspaceSource();

  /// Returns null if this thread has no source for `stream`, or its source declines.
  static void* allocate_for(const Stream& stream, std::size_t bytes);

 private:
  const Stream& stream_;
  Allocate allocate_;
  const WorkspaceSource* outer_;
};

/// Scratch memory for the work that is started on a stream while this object lasts.
class WorkspaceLease : Pinned {
 public:
  /// If the caller has `given` a workspace, the memory is the part of it from `offset` on.
  WorkspaceLease(const Stream& stream, std::size_t bytes, const std::optional<Workspace>& given,
                 std::size_t offset) {
    if (bytes != 0 && given) {
      data_ = static_cast<std::byte*>(given->data) + offset;
    } else if (bytes != 0) {
      take(stream, bytes);
    }
  }
  ~WorkspaceLease() {
    if (stream_ != nullptr) {
      give_back();
    }
  }

  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  void take(const Stream& stream, std::size_t bytes);
  void give_back() noexcept;

  /// Is null unless the memory is weft's own.
  const Stream* stream_ = nullptr;
  void* data_ = nullptr;
  bool is_kept_by_stream_ = false;
};

}  // namespace weft::detail
