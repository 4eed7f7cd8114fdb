// The family of nests, as the pipeline sees it. A nest is a kernel that a fusion's scheduler has
// written for one set of layouts, so all that is left to a call is to fill in addresses and
// scalars.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "jit/user_source.hpp"
#include "kernels/common/choices.hpp"
#include "pipeline/load_kernel.hpp"

namespace weft::detail {

struct NestPlan {
  /// A word of the arguments is half of an operand's payload, plus an offset.
  struct Word {
    int operand;
    int half;
    i64 offset;
    bool operator==(const Word&) const = default;
  };

  struct Memory {
    int operand;
    DType dtype;
    OffsetRange range;
    i64 bytes_moved;
    /// The bytes of its widest access.
    int access_bytes;
  };

  struct Segment {
    Dims domain;
    NestChoices choices;
    int team;
    /// The reductions whose parts it leaves, and whether those are over all of its axes.
    int riders;
    bool has_global_riders;
    /// Whether it takes what the vectors of the one before it leave over.
    bool is_tail;
    /// Whether some stores pass through shared memory.
    bool has_runs;
  };

  i64 bytes_moved() const;

  /// Their operands are numbered from the outputs on through the inputs.
  std::vector<Word> words;
  std::vector<Memory> memories;
  std::vector<i32> numbers;
  /// On the CPU, the blocks are the items that its threads share.
  Grid grid{};
  std::vector<Segment> segments;
};

/// A nest's source and its loaded kernels, which plans for other extents can share.
class NestCode {
 public:
  /// `code` follows the device headers and the user's functions.
  NestCode(const UserSource& preamble, std::string code)
      : preamble_(std::make_shared<const UserSource>(preamble)), code_(std::move(code)) {}

  KernelSource source(const Target& target, bool fast_math) const;
  KernelCode load(std::string_view name, const Request& request) const;

 private:
  std::shared_ptr<const UserSource> preamble_;
  std::string code_;
  /// Their variant is `fast_math`.
  LoadedKernels<bool> loaded_;
};

/// Takes each tensor as an argument that has its address.
class NestFunction final : public Function {
 public:
  NestFunction(std::string_view name, std::shared_ptr<const NestPlan> plan,
               std::shared_ptr<const NestCode> code)
      : Function(name), plan_(std::move(plan)), code_(std::move(code)) {}

  WorkPointer bind(const Request& request) const override;
  bool has_kernels_of(const Function& other) const override;
  const NestPlan& plan() const { return *plan_; }
  const NestCode& code() const { return *code_; }

 private:
  std::shared_ptr<const NestPlan> plan_;
  std::shared_ptr<const NestCode> code_;
};

class NestWork final : public Work {
 public:
  NestWork(const NestFunction& function, const Request& request);

  const NestPlan& plan() const { return function_.plan(); }
  /// It has only the tensors, and of each only its address, its dtype and its range.
  const Problem& problem() const { return problem_; }
  i64 cpu_threads() const { return forced_by(options_).cpu_threads(problem_.count); }
  bool is_empty() const override { return false; }
  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;

 private:
  const NestFunction& function_;
  const Target& target_;
  const Options& options_;
  InlineVector<Payload, max_operands> payloads_;
  Problem problem_;
  KernelCode code_;
};

}  // namespace weft::detail
