#include "benchmarks/harness/results.hpp"

#include <fstream>
#include <stdexcept>

#include "core/support/text.hpp"

namespace bench {

using weft::detail::text_of;

Results::Results(std::string path, std::string card)
    : path_(std::move(path)), card_(std::move(card)) {
  if (!path_.empty() && !std::ofstream(path_, std::ios::app)) {
    throw std::runtime_error(text_of("cannot open {} for writing", path_));
  }
}

void Results::add(std::string_view name, std::string_view form,
                  std::initializer_list<Figure> figures) {
  if (path_.empty()) {
    return;
  }
  std::string row = text_of(R"("name": "{}", "form": "{}", "card": "{}")", name, form, card_);
  for (const auto& [key, value] : figures) {
    row += text_of(R"(, "{}": {:.6g})", key, value);
  }
  rows_.push_back(text_of("{{{}}}", row));
  std::ofstream file(path_);
  if (!(file << text_of("[\n{}\n]\n", weft::detail::joined(rows_, ",\n")) << std::flush)) {
    throw std::runtime_error(text_of("cannot write {}", path_));
  }
}

}  // namespace bench
