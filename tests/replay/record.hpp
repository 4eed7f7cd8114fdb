// What a run of weft_replay writes: a line for each kernel and launch, and each source in full.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace test::replay {

class Record {
 public:
  /// Writes `calls.txt` and `sources/` in `folder`.
  explicit Record(const std::filesystem::path& folder);

  /// Each line from now on starts with `call`, so that a difference names its own call.
  void begin(std::string call) { call_ = std::move(call); }
  void add(std::string_view line);
  /// Keeps a source, and returns its digest, which is its file's name.
  std::string keep(std::string_view source) const;

 private:
  std::filesystem::path sources_;
  std::ofstream calls_;
  std::string call_;
};

}  // namespace test::replay
