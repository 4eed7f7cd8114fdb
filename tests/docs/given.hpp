// The names that the manual's samples take as given.
#pragma once

#include <cstdio>
#include <vector>
#include <weft/weft.hpp>

using weft::axes, weft::in, weft::out, weft::Value;

extern const weft::Device device;
extern const weft::Stream stream;
extern const weft::View b, cache, change, counts, hi, ids, is_finite, keys, lo, slots, sums, table,
    total, w, x, x2, y, y2, z;
extern const weft::View embeddings, offsets, positions, weights;
extern const std::vector<float> values;
extern const std::vector<weft::View> gradients, parameters;
extern const weft::JitMap leaky, quantise, step, swiglu, update;
extern const weft::JitReduce argmax;
extern const float alpha, gain, scale;
extern const int columns, rows;
extern const std::uint64_t seed;
extern std::uint64_t offset;
extern float* pointer;
extern void *memory, *raw;

inline constexpr auto copy = [](float value) { return value; };
inline constexpr auto function = copy;
