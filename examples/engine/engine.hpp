// Kernels of an inference engine and an optimiser, which weft's benchmark also times.
#pragma once

#include <array>

#include "../support/harness.hpp"

void kv_cache_write(Harness& harness);
void embedding_gather(Harness& harness);
void adamw_list(Harness& harness);
void masked_swiglu(Harness& harness);

inline constexpr std::array engine_examples = {
    Example{"kv_cache_write", kv_cache_write}, Example{"embedding_gather", embedding_gather},
    Example{"adamw_list", adamw_list}, Example{"masked_swiglu", masked_swiglu}};
