// One functor, mapped from a GPU source and from a plain one. Whichever is linked first, each must
// keep its own instantiation of weft::map.
#pragma once

#include <weft/weft.hpp>

struct Twice {
  WEFT_FN float operator()(float x) const { return 2 * x; }
};

using MapOfTwice = void (*)(const weft::Stream&, const weft::Outputs&, const weft::Inputs&,
                            const Twice&, const weft::Options&);

MapOfTwice map_from_gpu_source();
