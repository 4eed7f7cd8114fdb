#include "both_sides.hpp"

MapOfTwice map_from_gpu_source() {
  return weft::map;
}
