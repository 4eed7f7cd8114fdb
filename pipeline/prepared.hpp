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
  StoredLaunches write_launches(Workspace workspace) const;
  void store_for_any_workspace(std::size_t bytes);
  void start_relocated(const Stream& stream) const;
  void check_device(const Stream& stream) const;
  /// Starts the stored launch with new addresses and scalars, if nothing else has changed.
  bool try_to_patch(const Stream& stream, const Outputs& outputs, const Inputs& inputs) const;

  KeptCall first_;
  /// The launches with their arguments written, unless they must be written again at each run.
  StoredLaunches stored_;
  /// Where a run takes weft's own workspace, these are the places in each launch's arguments that
  /// hold an offset into it.
  std::vector<std::vector<std::size_t>> relocations_;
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
