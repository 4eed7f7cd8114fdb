#include "tests/differential/choices.hpp"

#include <numeric>
#include <sstream>

#include "core/support/text.hpp"
#include "jit/cache/digest.hpp"

namespace test::fuzz {

using weft::detail::text_of;

Choices Choices::parse(std::string_view text) {
  Answers given;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    given[word.substr(0, equals)] = std::stoi(word.substr(equals + 1));
  }
  return {std::move(given), std::nullopt};
}

/// It depends on the name alone, so one decision never shifts the others.
std::uint64_t Choices::random_for(const std::string& name) const {
  return seed_ ? weft::detail::Digest::of(text_of("{} {}", *seed_, name)).words[0] : 0;
}

int Choices::weighted(const std::string& name, const std::vector<int>& weights) {
  const auto count = static_cast<int>(weights.size());
  if (const auto found = given_.find(name); found != given_.end() || !seed_) {
    return made_[name] = found == given_.end() ? 0 : found->second % count;
  }
  auto left = static_cast<int>(random_for(name) % std::reduce(weights.begin(), weights.end()));
  int answer = 0;
  for (; left >= weights[answer]; ++answer) {
    left -= weights[answer];
  }
  return made_[name] = answer;
}

int Choices::below(const std::string& name, int count) {
  const auto found = given_.find(name);
  const std::uint64_t answer = found != given_.end() ? found->second : random_for(name);
  return made_[name] = static_cast<int>(answer % count);
}

int Choices::setting(const std::string& name) {
  return made_[name] = given_.contains(name) ? given_.at(name) : 0;
}

std::string Choices::text() const {
  std::vector<std::string> words;
  for (const auto& [name, answer] : made_) {
    if (answer != 0) {
      words.push_back(text_of("{}={}", name, answer));
    }
  }
  return weft::detail::joined(words, " ");
}

}  // namespace test::fuzz
