#pragma once

#include <atomic>
#include <cstddef>

#include "backends/runtime.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

/// A stream that weft made. Since weft sees it end, it can keep a workspace between calls.
class OwnedStream {
 public:
  /// Null for a borrowed stream.
  static OwnedStream* of(const Stream& stream) { return stream.owned_.get(); }

  explicit OwnedStream(const Device& device);
  OwnedStream(const OwnedStream&) = delete;
  OwnedStream& operator=(const OwnedStream&) = delete;
  ~OwnedStream();

  void* native() const { return native_; }

  /// For one call's launches, after which the stream's order protects it. Null while another thread
  /// has it.
  void* try_take_workspace(std::size_t bytes);
  void return_workspace() { is_taken_.clear(std::memory_order_release); }

 private:
  Device device_;
  void* native_;
  std::atomic_flag is_taken_;
  void* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
};

/// Workspace for the launches that are made on a GPU's stream while this lasts.
class WorkspaceLease {
 public:
  WorkspaceLease(const Stream& stream, std::size_t bytes);
  WorkspaceLease(const WorkspaceLease&) = delete;
  WorkspaceLease& operator=(const WorkspaceLease&) = delete;
  ~WorkspaceLease();

  void* data() const { return data_; }

 private:
  const Stream& stream_;
  void* data_ = nullptr;
  bool is_kept_ = false;
};

}  // namespace weft::detail
