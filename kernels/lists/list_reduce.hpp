// A reduction across lists. Each batch of rows, and each other set, leaves partial totals in the
// workspace, and one more launch combines them all.
#pragma once

#include <deque>

#include "api/reduction.hpp"
#include "kernels/lists/batch.hpp"
#include "kernels/lists/list_call.hpp"
#include "weft/plan.hpp"

namespace weft::detail {

class ListReduce {
 public:
  /// A compiled reducer or source text, with a call's axes and options.
  class Form {
   public:
    // NOLINTNEXTLINE(modernize-pass-by-value): moving it would copy it too.
    Form(const Axes& given_axes, const Options& given) : axes(given_axes), options(given) {}
    Form(const Form&) = delete;
    Form& operator=(const Form&) = delete;
    virtual ~Form() = default;

    virtual void check_types(ReduceProblem& whole) const = 0;
    /// Both are for a GPU.
    virtual ReduceWalk walk(const ReduceProblem& problem) const = 0;
    virtual std::optional<ReduceWalk> walk_batch(const ReduceProblem& row,
                                                 const Target& target) const = 0;
    /// Sets the reduction's code.
    virtual ReducerFacts load(Reduction& reduction, const Device& device,
                              Compiling compiling) const = 0;
    virtual std::optional<KernelSource> source(const Reduction& /*reduction*/,
                                               const Target& /*target*/) const {
      return std::nullopt;
    }

    Axes axes;
    Options options;
  };

  /// The target and the form must outlast it.
  ListReduce(const Call& call, const Target& target, const Form& form);

  const OperandSets& sets() const { return sets_; }
  void load(const Device& device, Compiling compiling);
  void run(const Stream& stream) const;

  /// Source text's `facts` are a guess, which its kernel replaces once the workspace is asked for.
  static Plan plan(const Call& call, const Target& target, std::shared_ptr<const Form> form,
                   ReducerFacts facts);

 private:
  struct BatchPart {
    /// Of its first row.
    Reduction first;
    Batch batch;
    std::vector<ListLaunch> launches;
  };

  ReduceProblem problem_of(const Call& call) const;
  template <class Visitor>
  void for_each_set(Visitor visit) const;
  void add(const ReduceProblem& problem);
  void add_alone(const ReduceProblem& problem);
  const Reduction& any_part() const { return batches_.empty() ? others_[0] : batches_[0].first; }
  /// Shares out the work, now that the accumulator is known.
  void bind(ReducerFacts facts);
  void run_on_cpu(const Device& device) const;
  void run_on_gpu(const Stream& stream) const;
  std::string explain() const;

  const Target& target_;
  const Form& form_;
  OperandSets sets_;
  ReduceProblem whole_;
  std::deque<BatchPart> batches_;
  /// On the CPU there is only the first, whose code serves every set. With no elements it is the
  /// whole, as an ordinary reduction.
  std::deque<Reduction> others_;
  i64 bytes_moved_ = 0;
  i64 part_bytes_ = 0;
  std::size_t workspace_bytes_ = 0;
  ListLaunch combination_;
};

}  // namespace weft::detail
