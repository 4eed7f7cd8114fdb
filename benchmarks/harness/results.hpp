// Writes a program's figures as JSON, in the format that benchmarks/README.md describes.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace bench {

class Results {
 public:
  /// A figure's key, such as "time_us", and its value.
  using Figure = std::pair<const char*, double>;

  /// Throws if `path` cannot be written. If it is empty, no rows are kept.
  Results(std::string path, std::string card);

  /// Adds a row and writes the file again, so that a later failure does not lose the row.
  void add(std::string_view name, std::string_view form, std::initializer_list<Figure> figures);

 private:
  std::string path_;
  std::string card_;
  std::vector<std::string> rows_;
};

}  // namespace bench
