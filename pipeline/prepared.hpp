#pragma once

#include "pipeline/call.hpp"

namespace weft::detail {

/// What a Launch holds, for every kind of function.
class Prepared {
 public:
  Prepared(std::shared_ptr<const Function> function, const Device& device, const Given& given);

  void run(const Stream& stream) const;
  /// Runs with other operands. With no stream, it only checks them.
  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const;

 private:
  void check_device(const Stream& stream) const;
  /// Starts the stored launch with new addresses and scalars, if nothing else has changed.
  bool try_to_patch(const Stream& stream, const Outputs& outputs, const Inputs& inputs) const;

  KeptCall first_;
  /// Whether the work has all the memory that it needs but for what `execute` gives it.
  bool has_temporaries_;
  /// The launches with their arguments written, if no address in them changes from run to run.
  StoredLaunches stored_;
  Work::Patchable patchable_;
};

/// Has one payload for each of a problem's operands.
using Payloads = InlineVector<Payload, max_operands + 1>;

/// `problem` was made from the operands of `first`. Returns true if the new operands would pass the
/// same checks and get the same accesses, and then `payloads` has all that differs in their
/// problem.
bool find_new_payloads(const Request& first, const Problem& problem, const Outputs& outputs,
                       const Inputs& inputs, Payloads& payloads);

}  // namespace weft::detail
