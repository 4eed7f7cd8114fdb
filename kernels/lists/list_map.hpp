// A map over lists. Sets that are one row go in batches, and each of the others is an ordinary map.
#pragma once

#include <deque>

#include "kernels/lists/batch.hpp"
#include "kernels/lists/list_call.hpp"
#include "weft/plan.hpp"

namespace weft::detail {

class ListMap {
 public:
  /// A lambda or source text, with a call's options.
  class Form {
   public:
    Form() = default;
    Form(const Form&) = delete;
    Form& operator=(const Form&) = delete;
    virtual ~Form() = default;

    virtual void check_types(Problem& whole) const = 0;
    virtual MapPlan plan(const Problem& problem) const = 0;
    virtual std::optional<MapPlan> plan_batch(const Problem& row) const = 0;
    virtual MapCode load(Problem& problem, const MapPlan& plan, const Device& device,
                         Compiling compiling) const = 0;
    virtual std::optional<KernelSource> source(const Problem& /*problem*/,
                                               const MapPlan& /*plan*/) const {
      return std::nullopt;
    }
  };

  /// The target and the form must outlast it.
  ListMap(const Call& call, const Target& target, const Form& form);

  const OperandSets& sets() const { return sets_; }
  void load(const Device& device, Compiling compiling);
  void run(const Stream& stream) const;
  Plan plan() const;

 private:
  /// One set. On the CPU there is only the first, whose code serves them all.
  struct Part {
    Problem problem;
    MapPlan plan;
    MapCode code;
  };
  /// With its first row.
  struct BatchPart : Part {
    Batch batch;
    std::vector<ListLaunch> launches;
  };

  void add(const Problem& problem);
  std::string explain() const;

  const Target& target_;
  const Form& form_;
  OperandSets sets_;
  Problem whole_;
  std::deque<BatchPart> batches_;
  std::deque<Part> others_;
  i64 bytes_moved_ = 0;
};

}  // namespace weft::detail
