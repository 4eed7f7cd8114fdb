// What the examples need from the vendor's runtime. gpu.cpp defines these functions, or no_gpu.cpp
// if weft was built for the CPU alone.
#pragma once

#include <cstddef>
#include <functional>
#include <weft/weft.hpp>

namespace examples {

/// Queues the vendor's own copy within one GPU.
void gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes);

/// Copies from the host to the stream's GPU, and waits for the copy to finish.
void gpu_upload(const weft::Stream& stream, void* to, const void* from, std::size_t bytes);

/// Captures `calls` runs of `call` in a graph, and returns a function that replays the graph.
std::function<void()> gpu_graph(const weft::Stream& stream, int calls,
                                const std::function<void()>& call);

}  // namespace examples
