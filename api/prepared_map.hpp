#pragma once

#include "api/prepared.hpp"
#include "backends/runtime.hpp"
#include "core/known_layout.hpp"
#include "core/map_launches.hpp"

namespace weft::detail {

/// What prepared lambdas and source text share: the first call, ready to go.
class PreparedMap : public Prepared {
 public:
  void run(const Stream& stream) const final;
  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const final;

 protected:
  PreparedMap(const MapCall& call, const MapProblem& problem, const MapPlan& plan, MapCode code);

  /// `run_on`, for operands that must be checked and planned.
  virtual void plan_and_run(const Stream* stream, const Outputs& outputs,
                            const Inputs& inputs) const = 0;

  const MapProblem& problem() const { return problem_; }
  const MapPlan& plan() const { return plan_; }
  MapCode code() const { return code_; }

 private:
  void start(const Stream& stream, const MapLaunch& launch) const;

  KnownLayout layout_;
  MapProblem problem_;
  MapPlan plan_;
  MapCode code_;
  /// Where the call is one launch on a GPU, and the environment asks for nothing around it.
  bool is_written_ = false;
  MapLaunch launch_;
};

}  // namespace weft::detail
