// DLPack's header and an mdspan, where they are installed.
#pragma once

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif

#if __has_include(<experimental/mdspan>)
#include <experimental/mdspan>
#define WEFT_MDSPAN_NAMESPACE std::experimental
#endif
