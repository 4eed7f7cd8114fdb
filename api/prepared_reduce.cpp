#include "api/prepared_reduce.hpp"

namespace weft::detail {

// NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
PreparedReduce::PreparedReduce(const Call& call, const Axes& axes, const Options& options,
                               const Reduction& first)
    : Prepared(call.name, *call.device),
      indexed_(call.takes_position),
      axes_(axes),
      options_(options),
      first_(first) {
  first_.name = name();
  first_.check_pointers(device());
  if (WrittenLaunch::is_allowed_on(device()) && first_.problem.count != 0) {
    if (const ReduceLaunches launches(first_.problem, first_.plan, 0); launches.count() == 1) {
      written_.emplace(call, launches, sizeof(ReduceHeader), first_.code.first_pass,
                       first_.code.reducer);
    }
  }
}
// NOLINTEND(modernize-pass-by-value)

void PreparedReduce::run(const Stream& stream) const {
  if (written_) {
    written_->start(stream);
  } else {
    first_.run(stream);
  }
}

void PreparedReduce::run_on(const Stream* stream, const Outputs& outputs,
                            const Inputs& inputs) const {
  if (stream != nullptr && written_ &&
      written_->try_to_start(*stream, first_.problem, outputs, inputs)) {
    return;
  }
  Reduction given({name(), outputs, inputs, indexed_, &device()}, axes_, options_);
  complete(given);
  if (stream != nullptr) {
    given.run(*stream);
  }
}

}  // namespace weft::detail
