// Gives CUDA's and HIP's runtime functions one name each, so that a source can be built by either
// vendor's compiler.
#pragma once

#include <functional>
#include <stdexcept>
#include <weft/stream.hpp>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define WEFT_NATIVE(name) hip##name
#else
#include <cuda_runtime.h>
#define WEFT_NATIVE(name) cuda##name
#endif

namespace native {

inline void check(WEFT_NATIVE(Error_t) status) {
  if (status != WEFT_NATIVE(Success)) {
    throw std::runtime_error(WEFT_NATIVE(GetErrorString)(status));
  }
}

inline WEFT_NATIVE(Stream_t) handle(const weft::Stream& stream) {
  return static_cast<WEFT_NATIVE(Stream_t)>(stream.native());
}

class Graph {
 public:
  /// Captures what `record` puts on the stream, in the strictest mode.
  Graph(const weft::Stream& stream, const std::function<void()>& record) : stream_(handle(stream)) {
    check(WEFT_NATIVE(StreamBeginCapture)(stream_, WEFT_NATIVE(StreamCaptureModeGlobal)));
    record();
    check(WEFT_NATIVE(StreamEndCapture)(stream_, &graph_));
    check(WEFT_NATIVE(GraphInstantiateWithFlags)(&executable_, graph_, 0));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    static_cast<void>(WEFT_NATIVE(GraphExecDestroy)(executable_));
    static_cast<void>(WEFT_NATIVE(GraphDestroy)(graph_));
  }

  void replay() const { check(WEFT_NATIVE(GraphLaunch)(executable_, stream_)); }
  void replay_on(const weft::Stream& stream) const {
    check(WEFT_NATIVE(GraphLaunch)(executable_, handle(stream)));
  }

 private:
  WEFT_NATIVE(Stream_t) stream_;
  WEFT_NATIVE(Graph_t) graph_ = nullptr;
  WEFT_NATIVE(GraphExec_t) executable_ = nullptr;
};

}  // namespace native
