// All of weft's API.
#pragma once

#if __cplusplus < 202002L
#error "weft needs C++20: compile with -std=c++20 or later"
#else
// IWYU pragma: begin_exports
#include "weft/axes.hpp"
#include "weft/cache.hpp"
#include "weft/copy.hpp"
#include "weft/device.hpp"
#include "weft/device/math/arithmetic.hpp"
#include "weft/device/numbers/rounding.hpp"
#include "weft/device/reduce/reducers.hpp"
#include "weft/device/teams/collectives.hpp"
#include "weft/dtype.hpp"
#include "weft/error.hpp"
#include "weft/fusion.hpp"
#include "weft/interop.hpp"
#include "weft/jit_map.hpp"
#include "weft/jit_reduce.hpp"
#include "weft/jit_scan.hpp"
#include "weft/launch.hpp"
#include "weft/lists.hpp"
#include "weft/map.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/own_kernels.hpp"
#include "weft/plan.hpp"
#include "weft/quantisation.hpp"
#include "weft/reduce.hpp"
#include "weft/scan.hpp"
#include "weft/selection.hpp"
#include "weft/stream.hpp"
#include "weft/target.hpp"
#include "weft/tensor.hpp"
#include "weft/version.hpp"
#include "weft/view.hpp"
// IWYU pragma: end_exports
#endif
