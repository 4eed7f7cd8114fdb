// Pieces for CUDA and HIP kernels of your own, which are the same text for both vendors.
#pragma once

#include "weft/device/math/divider.hpp"
#include "weft/device/math/philox.hpp"
#include "weft/device/teams/collectives.hpp"
#include "weft/operands.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/device/memory/words.hpp"
#endif

namespace weft {

/// Finds the elements of a strided view, with no division. Make it on the host, and pass it to the
/// kernel.
class Offsets {
 public:
  /// The view may have up to 2^31 elements, which must not be packed.
  explicit Offsets(const View& view);

  /// Returns how far the element that is `index` in row-major order lies from the view's first.
  WEFT_INLINE std::int64_t operator()(unsigned index) const {
    std::int64_t offset = 0;
    for (int axis = 0; axis < inner_axes_; ++axis) {
      offset += extents_[axis].split(index) * strides_[axis];
    }
    return offset + (index * outer_stride_);
  }

 private:
  /// These are from the innermost axis on. Axes that are walked as one have been merged.
  detail::Divider extents_[detail::max_rank]{};
  std::int64_t strides_[detail::max_rank]{};
  int inner_axes_ = 0;
  std::int64_t outer_stride_ = 0;
};

/// Returns the bits that a fusion's first draw from `generator` has for the element at `index`.
/// Four neighbours from a multiple of 4 on cost as much as one.
WEFT_INLINE unsigned random_bits_at(const Philox& generator, std::uint64_t index) {
  return detail::philox_word(generator.seed, generator.offset, index);
}

/// Returns the number from 0 up to 1 that a fusion's `uniform` makes of those bits.
WEFT_INLINE float uniform_at(const Philox& generator, std::uint64_t index) {
  return detail::uniform_from(random_bits_at(generator, index));
}

/// Holds adjacent elements in a thread's registers, as `lane[0]` to `lane[Count - 1]`.
template <class T, int Count>
using Vector = detail::Lanes<T, Count>;

/// Says whether the memory that is loaded or stored is worth caching.
enum class Caching : std::uint8_t {
  usual,
  streaming,  ///< The memory will not be used again soon.
};

#if WEFT_HAS_GPU_COMPILER
namespace detail {

template <class Stored, int Count>
struct VectorOf {
  using Element = TypeOf<dtype_of<Stored>>;
  static constexpr int bytes = Count * sizeof(Stored);
  static constexpr int access = bytes < 16 ? bytes : 16;
  static_assert((Count & (Count - 1)) == 0, "weft: a vector's count must be a power of two");
};

}  // namespace detail

/// Loads `Count` elements from global memory, and converts them to `T`. The address must be a
/// multiple of their size together, or of 16 if that is less.
template <class T, int Count, Caching Policy = Caching::usual, detail::Element Stored>
WEFT_DEVICE Vector<T, Count> load_vector(const Stored* from) {
  using Own = detail::VectorOf<Stored, Count>;
  detail::Words<Own::bytes> raw;
  detail::load_elements<detail::GlobalMemory, 1, Own::bytes, Own::access,
                        Policy == Caching::streaming>(reinterpret_cast<detail::u64>(from), 0,
                                                      raw.word);
  Vector<T, Count> values;
  detail::decode<typename Own::Element>(raw.word, values);
  return values;
}

/// Converts the values as a map would, and stores them. The address is as for `load_vector`.
template <Caching Policy = Caching::usual, detail::Element Stored, class T, int Count>
WEFT_DEVICE void store_vector(Stored* to, const Vector<T, Count>& values) {
  using Own = detail::VectorOf<Stored, Count>;
  detail::Words<Own::bytes> raw{};
  detail::encode<typename Own::Element>(values, raw.word);
  detail::store_elements<detail::GlobalMemory, 1, Own::bytes, Own::access,
                         Policy == Caching::streaming>(reinterpret_cast<detail::u64>(to), 0,
                                                       raw.word);
}

/// Returns the threads in a wave of the GPU that runs this: 32, or 64 on some of AMD's.
WEFT_DEVICE int wave_size() {
  return WEFT_OWN_WAVE_SIZE;
}
#endif

}  // namespace weft
