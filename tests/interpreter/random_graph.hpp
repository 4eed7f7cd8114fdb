// Random expressions that are rich in views, joins, gathers and reductions.
#pragma once

#include <random>
#include <vector>

#include "weft/weft.hpp"

namespace test::interpreter {

using Random = std::mt19937;

/// Returns a number from 0 up to `count`. The standard's distributions differ between libraries.
inline int below(Random& random, std::int64_t count) {
  return static_cast<int>(random() % count);
}

template <class T>
T pick(Random& random, std::initializer_list<T> options) {
  return options.begin()[below(random, std::ssize(options))];
}

/// Traces one to three results. The inputs hold small whole numbers, and have these shapes.
std::vector<weft::Value> random_results(Random& random, std::span<const weft::Value> inputs,
                                        const std::vector<weft::Dims>& shapes);

}  // namespace test::interpreter
