#include <stdexcept>

#include "gpu.hpp"

void examples::gpu_copy(const weft::Stream& /*stream*/, void* /*to*/, const void* /*from*/,
                        std::size_t /*bytes*/) {
  throw std::logic_error("a HOST build has no GPU");
}

void examples::gpu_upload(const weft::Stream& /*stream*/, void* /*to*/, const void* /*from*/,
                          std::size_t /*bytes*/) {
  throw std::logic_error("a HOST build has no GPU");
}

std::function<void()> examples::gpu_graph(const weft::Stream& /*stream*/, int /*calls*/,
                                          const std::function<void()>& /*call*/) {
  throw std::logic_error("a HOST build has no GPU");
}
