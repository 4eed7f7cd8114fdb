#include "gpu.hpp"

#include <memory>

#include "native.hpp"

void examples::gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes) {
  native::check(WEFT_NATIVE(MemcpyAsync)(to, from, bytes, WEFT_NATIVE(MemcpyDeviceToDevice),
                                         native::handle(stream)));
}

void examples::gpu_upload(const weft::Stream& stream, void* to, const void* from,
                          std::size_t bytes) {
  native::check(WEFT_NATIVE(MemcpyAsync)(to, from, bytes, WEFT_NATIVE(MemcpyHostToDevice),
                                         native::handle(stream)));
  stream.wait();
}

std::function<void()> examples::gpu_graph(const weft::Stream& stream, int calls,
                                          const std::function<void()>& call) {
  const auto graph = std::make_shared<const native::Graph>(stream, [&] {
    for (int i = 0; i < calls; ++i) {
      call();
    }
  });
  return [graph] { graph->replay(); };
}
