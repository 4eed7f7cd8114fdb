#include "core/conversions.hpp"

#include <array>

#include "weft/detail/host_dispatch.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft::detail {
namespace {

template <class From, class To>
struct Conversion {
  using Parameters = List<From>;
  using Results = List<To>;

  explicit Conversion(const void* /*function*/) {}
  tuple<To> operator()(From value) const { return {weft::cast<To>(value)}; }
};

#ifdef __x86_64__
/// Converts with the F16C instructions, which compilers do not use by themselves.
template <class From, class To>
WEFT_FOR_AVX2 void convert_halves(const void* /*function*/, void* const* blocks, i64 count) {
  auto* to = static_cast<To*>(blocks[0]);
  const auto* from = static_cast<const From*>(blocks[1]);
  i64 i = 0;
  for (; i + 8 <= count; i += 8) {
    if constexpr (is_same<To, float>) {
      const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + i));
      _mm256_storeu_ps(to + i, _mm256_cvtph_ps(halves));
    } else {
      const __m128i halves = _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT);
      _mm_storeu_si128(reinterpret_cast<__m128i*>(to + i), halves);
    }
  }
  for (; i < count; ++i) {
    to[i] = weft::cast<To>(from[i]);
  }
}
#endif

template <class From, class To>
HostLoop choose_loop() {
#ifdef __x86_64__
  if constexpr (is_one_of<List<From, To>, List<f16, float>, List<float, f16>>) {
    if (host_instruction_set() != InstructionSet::baseline) {
      return convert_halves<From, To>;
    }
  }
#endif
  if constexpr (!can_convert(dtype_of<From>, dtype_of<To>)) {
    return nullptr;
  } else if constexpr (is_one_of<float, From, To>) {
    return HostLoops<Conversion<From, To>>::best();
  } else {
    // The other pairs are rare, and three copies of them all would triple the build's longest step.
    return HostLoops<Conversion<From, To>>::baseline;
  }
}

template <class From, class... To>
std::array<HostLoop, dtype_count> loops_from(List<To...> /*types*/) {
  return {choose_loop<From, To>()...};
}

template <class... From>
std::array<std::array<HostLoop, dtype_count>, dtype_count> all_loops(List<From...> types) {
  return {loops_from<From>(types)...};
}

}  // namespace

HostLoop conversion_loop(DType from, DType to) {
  static const auto loops = all_loops(ElementTypes{});
  return loops[static_cast<int>(from)][static_cast<int>(to)];
}

}  // namespace weft::detail
