#include "jit/debugging.hpp"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/support/environment.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view kept_folder = "weft-sources";

void write_file(const std::filesystem::path& path, std::string_view text) {
  std::error_code reported_below;
  std::filesystem::create_directories(path.parent_path(), reported_below);
  if (!(std::ofstream(path, std::ios::binary) << text).flush()) {
    throw BackendError(text_of("WEFT_DEBUG: cannot write {}", path.string()));
  }
}

}  // namespace

CompileRequest with_kept_sources(const UserSource& user, CompileRequest request,
                                 std::string_view name) {
  const std::filesystem::path folder = std::filesystem::absolute(kept_folder) / name;
  const std::string user_file = folder / user_file_name;
  const std::string generated_file = folder / "generated.cpp";
  std::istringstream lines(request.source);
  request.source = text_of("#line 2 {:?}\n", generated_file);
  int number = 2;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line == text_of("#line 1 \"{}\"", user_file_name)) {
      line = text_of("#line 1 {:?}", user_file);
    } else if (line == text_of("#line 1 \"{}\"", generated_file_name)) {
      line = text_of("#line {} {:?}", number + 1, generated_file);
    }
    request.source += line + '\n';
  }
  write_file(user_file, user.text);
  write_file(generated_file, request.source);
  for (const Header& header : embedded_headers()) {
    write_file(folder / header.name, header.text);
  }
  return request;
}

void print_warnings(std::string_view log) {
  std::istringstream lines{environment().debug ? std::string(log) : ""};
  bool is_shown = false;
  for (std::string line; std::getline(lines, line);) {
    // The lines that quote the source are indented.
    if (!line.starts_with(' ')) {
      is_shown = line.find(user_file_name) != std::string::npos &&
                 line.find("warning") != std::string::npos;
    }
    // NVRTC goes on with the templates that led there, which are weft's.
    is_shown = is_shown && line.find("detected during") == std::string::npos;
    if (is_shown) {
      std::fputs((line + '\n').c_str(), stderr);
    }
  }
}

}  // namespace weft::detail
