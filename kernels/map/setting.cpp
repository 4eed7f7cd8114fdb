#include <bit>

#include "core/support/errors.hpp"
#include "kernels/map/plan.hpp"

namespace weft::detail {
namespace {

void check_threads(std::string_view call, const char* field, int threads, int wave_size) {
  if (wave_size < 1 || threads < 1 || threads > 1024 || threads % wave_size != 0) {
    refuse(call, "the tuning's {} is {}, but must be a multiple of the wave size {} up to 1024",
           field, threads, wave_size);
  }
}

}  // namespace

MapSetting::MapSetting(std::string_view call, const Target& chosen, const Options& options)
    : target(chosen),
      tuning(options.tuning.value_or(chosen.tuning)),
      dependent_launch(options.dependent_launch),
      forced(forced_by(options)) {
  check_threads(call, "block_threads", tuning.block_threads, target.wave_size);
  check_threads(call, "tile_threads", tuning.tile_threads, target.wave_size);
  if (tuning.thread_bytes < 1 || tuning.thread_bytes > 256) {
    refuse(call, "the tuning's thread_bytes is {}, but must be from 1 to 256", tuning.thread_bytes);
  }
  if (!std::has_single_bit(static_cast<unsigned>(tuning.vector_bytes)) ||
      static_cast<unsigned>(tuning.vector_bytes) > 64) {
    refuse(call, "the tuning's vector_bytes is {}, but must be a power of two up to 64",
           tuning.vector_bytes);
  }
  if (tuning.tile_bytes < 256 || tuning.tile_bytes > 49152) {
    refuse(call, "the tuning's tile_bytes is {}, but must be from 256 to 49152", tuning.tile_bytes);
  }
}

}  // namespace weft::detail
