// What the benchmark programs' command lines share.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "weft/target.hpp"

namespace bench {

/// Five numbers: block_threads, thread_bytes, vector_bytes, tile_threads and tile_bytes.
weft::Tuning parse_tuning(const std::string& text);

/// From 1 to `most`. Anything else is an error that shows `usage`.
std::int64_t parse_count(const char* text, std::int64_t most, const char* usage);

/// Answers --help, or calls `run` with the arguments and prints what it throws. Returns the status.
int run_program(int argc, char** argv, const char* usage, void (*run)(std::span<char*>));

}  // namespace bench
