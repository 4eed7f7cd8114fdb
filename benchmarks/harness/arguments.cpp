#include "benchmarks/harness/arguments.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "core/support/text.hpp"

namespace bench {

weft::Tuning parse_tuning(const std::string& text) {
  weft::Tuning tuning;
  char extra = 0;
  if (std::sscanf(text.c_str(), "%4d,%4d,%4d,%4d,%6d%c", &tuning.block_threads,
                  &tuning.thread_bytes, &tuning.vector_bytes, &tuning.tile_threads,
                  &tuning.tile_bytes, &extra) != 5) {
    throw std::invalid_argument(
        weft::detail::text_of("--tuning takes five numbers, not \"{}\"", text));
  }
  return tuning;
}

std::int64_t parse_count(const char* text, std::int64_t most, const char* usage) {
  char* end = nullptr;
  const std::int64_t count = std::strtoll(text, &end, 10);
  if (*end != '\0' || count < 1 || count > most) {
    throw std::invalid_argument(weft::detail::text_of("cannot use \"{}\"\n{}", text, usage));
  }
  return count;
}

std::string take_json_path(std::span<char*>& arguments) {
  const auto option = std::ranges::find(arguments, std::string_view("--json"));
  if (arguments.end() - option < 2) {
    return {};
  }
  const std::string path = option[1];
  std::shift_left(option, arguments.end(), 2);
  arguments = arguments.first(arguments.size() - 2);
  return path;
}

int run_program(int argc, char** argv, const char* usage, void (*run)(std::span<char*>)) {
  if (argc == 2 && std::string_view(argv[1]) == "--help") {
    std::fputs(usage, stdout);
    return 0;
  }
  try {
    run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
    return 1;
  }
}

}  // namespace bench
