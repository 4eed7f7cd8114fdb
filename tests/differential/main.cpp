// weft_fuzzer: random calls, compared with a reference. docs/testing.md says how to use and extend
// it.
#include <algorithm>
#include <cstdio>
#include <map>
#include <sstream>

#include "core/support/text.hpp"
#include "tests/differential/trial.hpp"
#include "tests/support/devices.hpp"

namespace test::fuzz {
namespace {

using weft::detail::text_of;
using Clock = std::chrono::steady_clock;

constexpr std::string_view usage = R"(usage: weft_fuzzer [OPTION VALUE]...
  --devices NAMES   cpu, gpu0, simulated_gfx942 or simulated_sm_90, parted by commas (default cpu)
  --seed N          of the random cases (default 0)
  --cases N         runs so many random cases
  --seconds N       runs random cases for so long
  --cover N         first looks among N cases for those that reach new pairs of a way and a feature,
                    runs them, and fails unless they reach every valid pair
  --way NAME        runs and covers only the ways whose names have NAME in them, such as nest
  --growth N        makes each case up to N times as large
  --shrink N        the seconds that a failing case is shrunk for (default 120)
  --replay CHOICES  runs that one case, and prints it
)";

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  // A crash must not lose the command of the case that caused it.
  std::fflush(stdout);
}

class Fuzzer {
 public:
  explicit Fuzzer(std::map<std::string, std::string> options) : options_(std::move(options)) {
    std::istringstream names(options_.at("--devices"));
    for (std::string name; std::getline(names, name, ',');) {
      devices_.push_back(device_named(name));
    }
    valid_ = valid_pairs(devices_.at(0).target());
    random_.seed(number("--seed"));
  }

  /// Returns whether everything passed.
  bool run() {
    if (!options_.at("--replay").empty()) {
      Choices choices = Choices::parse(options_.at("--replay"));
      const Verdict verdict = try_case(choices, devices_);
      const std::optional<Case> made = Case::from(choices);
      print(verdict.fault.empty()
                ? (made ? made->describe() + "It passes.\n" : "These choices make no valid case.\n")
                : text_of("{}FAILED with {}\n", verdict.details, verdict.fault));
      return made && verdict.fault.empty();
    }
    cover(number("--cover"));
    const auto deadline = Clock::now() + std::chrono::seconds(number("--seconds"));
    for (std::int64_t left = number("--cases"); left > 0 || Clock::now() < deadline; --left) {
      attempt(wanted_choices());
    }
    return summarise();
  }

 private:
  struct Candidate {
    Choices::Answers answers;
    Pairs pairs;
  };

  std::int64_t number(const std::string& option) const { return std::stoll(options_.at(option)); }

  Choices random_choices(Choices::Answers given) {
    given["most_growth"] = static_cast<int>(number("--growth"));
    return {std::move(given), random_()};
  }

  bool is_wanted(Pair pair) const {
    return name_of(pair).find(options_.at("--way")) != std::string::npos;
  }

  /// Planning is cheap, so it plans random cases until one takes the way that was asked for.
  Choices wanted_choices() {
    constexpr int most_tries = 100'000;
    const std::string& way = options_.at("--way");
    for (int tries = 0; tries < most_tries; ++tries) {
      if (Choices choices = random_choices({});
          way.empty() || std::ranges::any_of(foresee(choices, devices_[0]),
                                             [&](Pair pair) { return is_wanted(pair); })) {
        return choices;
      }
    }
    throw std::runtime_error(text_of("no case takes a way that is named like {}", way));
  }

  std::string command_for(const Choices& choices) const {
    return text_of("weft_fuzzer --devices {} --replay '{} '", options_.at("--devices"),
                   choices.text());
  }

  void attempt(Choices choices) {
    // This asks for the choices, so that the command can be printed before anything can crash.
    foresee(choices, devices_[0]);
    print(text_of("case {}: {}\n", cases_++, command_for(choices)));
    const Verdict verdict = try_case(choices, devices_);
    reached_.insert(verdict.pairs.begin(), verdict.pairs.end());
    totals_.exact += verdict.exact;
    totals_.bounded += verdict.bounded;
    totals_.unknown += verdict.unknown;
    if (!verdict.fault.empty()) {
      ++failures_;
      print(text_of("FAILED with {}\n", verdict.fault));
      Choices least = shrink(choices, devices_, std::chrono::seconds(number("--shrink")));
      const Verdict shrunk = try_case(least, devices_);
      print(text_of("It shrinks to {}\n{}It fails with {}\n", command_for(least), shrunk.details,
                    shrunk.fault));
    }
  }

  Pairs missing_from(const Pairs& pairs) const {
    Pairs missing;
    std::ranges::set_difference(valid_, pairs, std::inserter(missing, missing.end()));
    std::erase_if(missing, [&](Pair pair) { return !is_wanted(pair); });
    return missing;
  }

  /// Some choices of a case, with the others left to chance again.
  Choices variation_of(const Choices::Answers& parent) {
    Choices::Answers kept = parent;
    std::erase_if(kept, [&](const auto& /*answer*/) { return random_() % 8 == 0; });
    return random_choices(std::move(kept));
  }

  /// Planning a case is far cheaper than compiling it, so many are planned and few are run.
  void cover(std::int64_t plans_left) {
    // A case may turn out to test too little to count, so one round is not always enough.
    while (plans_left > 0 && failures_ == 0 && !missing_from(reached_).empty()) {
      run_most_useful(plan_for_missing_pairs(plans_left));
    }
  }

  /// Varies cases that took the ways of missing pairs, until their plans have every pair.
  std::vector<Candidate> plan_for_missing_pairs(std::int64_t& plans_left) {
    std::vector<Candidate> candidates;
    for (Pairs missing = missing_from(reached_); !missing.empty() && plans_left > 0; --plans_left) {
      const Way wanted =
          std::next(missing.begin(), static_cast<std::ptrdiff_t>(random_() % missing.size()))
              ->first;
      const auto parent = last_to_take_.find(wanted);
      Choices choices = parent == last_to_take_.end() || plans_left % 4 == 0
                            ? random_choices({})
                            : variation_of(parent->second);
      const Pairs pairs = foresee(choices, devices_[0]);
      for (const Pair& pair : pairs) {
        last_to_take_[pair.first] = choices.made();
        missing.erase(pair);
      }
      candidates.push_back({choices.made(), pairs});
    }
    return candidates;
  }

  void run_most_useful(std::vector<Candidate> candidates) {
    const auto gain = [&](const Candidate& candidate) {
      return std::ranges::count_if(
          candidate.pairs, [&](Pair pair) { return !reached_.contains(pair) && is_wanted(pair); });
    };
    while (failures_ == 0) {
      std::erase_if(candidates, [&](const Candidate& candidate) { return gain(candidate) == 0; });
      if (candidates.empty()) {
        return;
      }
      const auto best = std::ranges::max_element(candidates, {}, gain);
      attempt(random_choices(best->answers));
      best->pairs.clear();
    }
  }

  bool summarise() const {
    print(report(reached_, valid_));
    bool is_complete = true;
    for (const Pair& pair : number("--cover") != 0 ? missing_from(reached_) : Pairs()) {
      is_complete = false;
      print(text_of("FAILED to reach {}\n", name_of(pair)));
    }
    for (const Pair& pair : reached_) {
      if (!valid_.contains(pair)) {
        is_complete = false;
        print(text_of("FAILED: {} was reached, but is listed as not valid\n", name_of(pair)));
      }
    }
    print(text_of(
        "{} cases, {} failed. Elements compared: {} exactly, {} within a bound, {} not at all\n",
        cases_, failures_, totals_.exact, totals_.bounded, totals_.unknown));
    return failures_ == 0 && is_complete;
  }

  std::map<std::string, std::string> options_;
  std::vector<weft::Device> devices_;
  Random random_;
  Pairs valid_;
  Pairs reached_;
  std::map<Way, Choices::Answers> last_to_take_;
  Verdict totals_;
  int cases_ = 0;
  int failures_ = 0;
};

}  // namespace
}  // namespace test::fuzz

int main(int count, char** arguments) try {
  std::map<std::string, std::string> options = {
      {"--devices", "cpu"}, {"--seed", "0"},  {"--cases", "0"},
      {"--seconds", "0"},   {"--cover", "0"}, {"--growth", "0"},
      {"--shrink", "120"},  {"--replay", ""}, {"--way", ""}};
  bool is_understood = count > 1 && count % 2 == 1;
  for (int i = 1; is_understood && i < count; i += 2) {
    is_understood = !options.insert_or_assign(arguments[i], arguments[i + 1]).second;
  }
  if (!is_understood) {
    test::fuzz::print(std::string(test::fuzz::usage));
    return 2;
  }
  return test::fuzz::Fuzzer(options).run() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft_fuzzer: %s\n", error.what());
  return 2;
}
