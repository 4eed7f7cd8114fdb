// The macros that a user's source may use with no #include. This file may be included again, to
// bring back any that a source has replaced.

// NOLINTBEGIN(readability-identifier-naming): the names are the standard library's.

#define INFINITY WEFT_INFINITY
#define NAN WEFT_NAN
#define POS_INFINITY INFINITY
#define NEG_INFINITY (-INFINITY)
#define HUGE_VALF INFINITY
#define HUGE_VAL static_cast<double>(INFINITY)
#define FLT_EPSILON 0x1p-23F
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define INT_MAX 0x7fffffff
#define INT_MIN (-INT_MAX - 1)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.43429448190325182765
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440

// A failed device assert ruins the caller's context, so only WEFT_DEBUG turns it on.
#undef assert
#ifdef WEFT_CHECKS_ASSERTS
#define assert(...) \
  ((__VA_ARGS__) ? static_cast<void>(0) : weft::prelude::fail(#__VA_ARGS__, __FILE__, __LINE__))
#else
#define assert(...) static_cast<void>(0)
#endif

// NOLINTEND(readability-identifier-naming)
