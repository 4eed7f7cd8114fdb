#include "tests/differential/trial.hpp"

#include <algorithm>

#include "core/support/text.hpp"
#include "tests/differential/spelling.hpp"

namespace test::fuzz {
namespace {

using weft::detail::text_of;

/// docs/selection.md and docs/scans.md state these limits on an indexed input, and
/// docs/quantisation.md those on the rarer dtypes. Mostly only weft can tell that a case meets one.
bool is_documented_limit(const weft::ArgumentError& error) {
  const std::string_view message = error.what();
  constexpr std::array limits = {"is indexed, so", "is indexed, which", "is indexed within a byte",
                                 "is masked within a byte",
                                 "must be converted in a pass of its own"};
  return std::ranges::any_of(
      limits, [&](const char* limit) { return message.find(limit) != std::string_view::npos; });
}

int choose_seed(Choices& choices) {
  return choices.below("data", 1000);
}

class Trial {
 public:
  Trial(const Case& made, const Data& data, Choices& choices, const weft::Device& device)
      : case_(made),
        data_(data),
        choices_(choices),
        device_(device),
        form_(spell(made)),
        placement_(made, data, choices, "at.", device) {}

  weft::Plan plan() const {
    return form_.plan(device_.target(), placement_.outputs(), placement_.inputs(), case_.options());
  }
  Pairs pairs() const {
    Pairs pairs = pairs_in(case_, placement_, plan());
    std::erase_if(pairs,
                  [&](Pair pair) { return is_positional(pair.second) && !data_.shows_positions; });
    return pairs;
  }

  Outcome run() {
    try {
      call();
      return placement_.check(true);
    } catch (const weft::ArgumentError& error) {
      return is_documented_limit(error) ? placement_.check(false) : failure("a refusal", error);
    } catch (const std::exception& error) {
      return failure("an error", error);
    }
  }

  std::string describe() const {
    std::string text =
        text_of("On {}: {}{}", device_.name(), case_.describe(), placement_.describe());
    try {
      return text + plan().explain();
    } catch (const std::exception&) {
      return text;
    }
  }

 private:
  static Outcome failure(std::string_view kind, const std::exception& error) {
    return {text_of("{}: {}", kind, error.what()), {}, {}};
  }

  void call() {
    const weft::Stream stream(device_);
    const weft::Outputs& outputs = placement_.outputs();
    const weft::Inputs& inputs = placement_.inputs();
    if (case_.calling == Calling::direct) {
      form_.run(stream, outputs, inputs, case_.options());
    } else if (case_.calling == Calling::prepared) {
      const weft::Launch launch = form_.prepare(device_, outputs, inputs, case_.options());
      launch(stream);
      stream.wait();
    } else {
      const bool is_alike = case_.calling == Calling::prepared_elsewhere;
      const Placement other(case_, data_, choices_, is_alike ? "at." : "first_at.", device_);
      const weft::Launch launch =
          form_.prepare(device_, other.outputs(), other.inputs(), case_.options());
      if (is_alike || launch.accepts(outputs, inputs)) {
        launch(stream, outputs, inputs);
      } else {
        form_.run(stream, outputs, inputs, case_.options());
      }
      if (const std::string fault = other.check(false).fault; !fault.empty()) {
        throw std::logic_error("in the operands that it was prepared with, " + fault);
      }
    }
    stream.wait();
  }

  const Case& case_;
  const Data& data_;
  Choices& choices_;
  weft::Device device_;
  Form form_;
  Placement placement_;
};

/// A map on a GPU has two bodies. This runs a case again without the one that is written out, and
/// returns a fault unless every bit is as in `flat`.
std::string compare_bodies(Case made, const Data& data, Choices& choices,
                           const weft::Device& device, const Outcome& flat) {
  made.forced.flat_maps = false;
  const Outcome general = Trial(made, data, choices, device).run();
  return general.fault.empty() &&
                 !std::ranges::equal(general.bounded_values, flat.bounded_values, identical)
             ? "other bits: they differ from those of the template"
             : general.fault;
}

std::string_view kind_of_fault(std::string_view fault) {
  return fault.substr(0, fault.find(':'));
}

}  // namespace

Pairs foresee(Choices& choices, const weft::Device& device) {
  const std::optional<Case> made = Case::from(choices);
  if (!made) {
    return {};
  }
  const Data data(*made, choose_seed(choices), false);
  if (made->calling == Calling::prepared_otherwise) {
    const Placement first(*made, data, choices, "first_at.", device);
  }
  try {
    return Trial(*made, data, choices, device).pairs();
  } catch (const std::exception&) {
    // Running it will tell whether that is a fault.
    return {};
  }
}

Verdict try_case(Choices& choices, std::span<const weft::Device> devices) {
  Verdict verdict;
  const std::optional<Case> made = Case::from(choices);
  if (!made) {
    return verdict;
  }
  const Data data(*made, choose_seed(choices), true);
  std::vector<Number> first_results;
  for (const weft::Device& device : devices) {
    Trial trial(*made, data, choices, device);
    Outcome outcome = trial.run();
    const bool has_run = outcome.exact + outcome.bounded + outcome.unknown != 0;
    if (&device == devices.data()) {
      first_results = outcome.portable;
      // A case whose results the semantics mostly leave open has tested next to nothing.
      const bool tells = outcome.exact + outcome.bounded > outcome.unknown;
      verdict.pairs = tells && outcome.fault.empty() ? trial.pairs() : Pairs();
    } else if (outcome.fault.empty() && has_run && !first_results.empty() &&
               !std::ranges::equal(outcome.portable, first_results, identical)) {
      outcome.fault = text_of("other bits: they differ from those on {}", devices[0].name());
    }
    if (outcome.fault.empty() && has_run && choices.chance("both_bodies", 30) &&
        trial.plan().source().find("FlatMap") != std::string::npos) {
      outcome.fault = compare_bodies(*made, data, choices, device, outcome);
    }
    if (!outcome.fault.empty()) {
      return {outcome.fault, trial.describe(), {}};
    }
    verdict.exact += outcome.exact;
    verdict.bounded += outcome.bounded;
    verdict.unknown += outcome.unknown;
  }
  return verdict;
}

Choices shrink(Choices failing, std::span<const weft::Device> devices,
               std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::string fault = try_case(failing, devices).fault;
  const auto still_fails = [&](const std::string& name, int answer) {
    Choices::Answers answers = failing.made();
    answers[name] = answer;
    Choices simpler(std::move(answers), std::nullopt);
    if (kind_of_fault(try_case(simpler, devices).fault) != kind_of_fault(fault)) {
      return false;
    }
    failing = std::move(simpler);
    return true;
  };
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    // A short name decides more than the longer ones under it, so it is tried first.
    std::vector<std::string> names;
    for (const auto& [name, answer] : failing.made()) {
      names.push_back(name);
    }
    std::ranges::stable_sort(names, {}, &std::string::size);
    for (const std::string& name : names) {
      const int answer = failing.made().contains(name) ? failing.made().at(name) : 0;
      if (answer != 0 && std::chrono::steady_clock::now() < deadline) {
        has_shrunk =
            still_fails(name, 0) || (answer > 1 && still_fails(name, answer / 2)) || has_shrunk;
      }
    }
  }
  return failing;
}

}  // namespace test::fuzz
