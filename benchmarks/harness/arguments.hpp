// Parses the command lines of the benchmark programs.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "weft/target.hpp"

namespace bench {

/// Parses five numbers with commas between them: block_threads, thread_bytes, vector_bytes,
/// tile_threads and tile_bytes.
weft::Tuning parse_tuning(const std::string& text);

/// Parses a number from 1 to `most`. Any other text throws an error that shows `usage`.
std::int64_t parse_count(const char* text, std::int64_t most, const char* usage);

/// Removes "--json FILE" from `arguments` and returns FILE, which is empty if there was none.
std::string take_json_path(std::span<char*>& arguments);

/// Answers --help, or calls `run` with the arguments and prints what it throws. Returns the status.
int run_program(int argc, char** argv, const char* usage, void (*run)(std::span<char*>));

}  // namespace bench
