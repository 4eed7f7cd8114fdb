#include "tests/replay/record.hpp"

#include "jit/cache/digest.hpp"

namespace test::replay {

Record::Record(const std::filesystem::path& folder) : sources_(folder / "sources") {
  std::filesystem::create_directories(sources_);
  calls_.exceptions(std::ios::failbit | std::ios::badbit);
  calls_.open(folder / "calls.txt");
}

void Record::add(std::string_view line) {
  calls_ << call_ << ": " << line << '\n' << std::flush;
}

std::string Record::keep(std::string_view source) const {
  std::string digest = weft::detail::Digest::of(source).text();
  std::ofstream file(sources_ / digest);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file << source << std::flush;
  return digest;
}

}  // namespace test::replay
