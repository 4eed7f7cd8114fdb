// A process keeps its kernels in memory, so the cache on disk is tested from child processes.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "backends/host/scratch_folder.hpp"
#include "weft/weft.hpp"

namespace test {

/// Runs a function in a forked process.
class Child {
 public:
  explicit Child(const std::function<std::string()>& work);

  /// Waits, and gives what the function returned, or the text of the error that it threw.
  std::string result() const;

 private:
  int process_;
  int pipe_;
};

class CacheTest : public testing::Test {
 protected:
  /// What `work` returns in a child with `settings`, and then where its kernels came from:
  /// "compiled 1, from disk 0".
  std::function<std::string()> counting(const std::function<std::string()>& work) const;
  std::string in_child(const std::function<std::string()>& work) const {
    return Child(counting(work)).result();
  }

  /// x + `addend`. No test compiles these in its own process.
  static weft::JitMap adder(int addend);
  /// Runs adder(addend) on 1 on the CPU, and gives "3, " or the like.
  static std::function<std::string()> adding(int addend = 2);
  /// Compiles adder(2) for a target.
  static std::function<std::string()> compiling(const std::string& target);

  static std::vector<std::filesystem::path> files_in(const std::string& folder);

  weft::detail::host::ScratchFolder scratch;
  weft::CacheSettings settings{scratch.path("caches/weft"), 1 << 30, "", true};
};

inline constexpr const char* compiled = "3, compiled 1, from disk 0";
inline constexpr const char* from_disk = "3, compiled 0, from disk 1";

}  // namespace test
