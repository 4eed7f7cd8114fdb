// Makes the inputs and outputs that the examples and the benchmarks run on.
#pragma once

#include <cstdint>
#include <weft/weft.hpp>

namespace examples {

/// Returns number `index` of the random sequence that `seed` chooses.
inline std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  // This is SplitMix64's output function.
  const auto scramble = [](std::uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
    x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
    return x ^ (x >> 31);
  };
  return scramble(index + scramble(seed));
}

/// Fills a dense view on the host with bell-shaped values from -3 to 3, whose variance is 1.
void fill_with_random_floats(const weft::View& on_host, std::uint64_t seed);

/// Returns a tensor on the stream's device with the elements of `on_host`. On the CPU that is
/// `on_host` itself, and not a copy.
weft::Tensor to_device(const weft::Stream& stream, const weft::Tensor& on_host);

/// Sets every byte to 255, which is a NaN in most float types, so that a check can tell which
/// elements were never written.
void poison(const weft::Stream& stream, const weft::Tensor& tensor);

/// Returns the size in bytes of a dense view.
inline std::int64_t bytes_in(const weft::View& dense) {
  return dense.size() * weft::size_of(dense.dtype());
}

}  // namespace examples
