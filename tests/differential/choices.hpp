// Every decision that makes a case has a name, and 0 is always its simplest answer. So a case is
// replayed from the decisions that are not 0, and is shrunk by lowering them one at a time.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace test::fuzz {

class Choices {
 public:
  using Answers = std::map<std::string, int>;

  /// A decision that `given` lacks is random with a seed, and 0 with none.
  Choices(Answers given, std::optional<std::uint64_t> seed)
      : given_(std::move(given)), seed_(seed) {}

  /// From what `text` gave.
  static Choices parse(std::string_view text);

  /// An index into `weights`, which tell how likely each is.
  int weighted(const std::string& name, const std::vector<int>& weights);
  /// From 0 to `count` - 1.
  int below(const std::string& name, int count);
  bool chance(const std::string& name, int percent) {
    return weighted(name, {100 - percent, percent}) != 0;
  }
  /// One that is never random, since the command line sets it.
  int setting(const std::string& name);

  template <class Range>
  auto pick(const std::string& name, const Range& options) {
    return std::data(options)[below(name, static_cast<int>(std::size(options)))];
  }
  template <class T>
  T pick(const std::string& name, std::initializer_list<T> options) {
    return pick<std::initializer_list<T>>(name, options);
  }

  /// The decisions that have been asked for.
  const Answers& made() const { return made_; }
  /// Those that are not 0, such as "form=2 rank=1".
  std::string text() const;

 private:
  std::uint64_t random_for(const std::string& name) const;

  Answers given_;
  std::optional<std::uint64_t> seed_;
  Answers made_;
};

}  // namespace test::fuzz
