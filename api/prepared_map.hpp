#pragma once

#include "api/written_launch.hpp"
#include "pipeline/prepared.hpp"

namespace weft::detail {

/// What prepared lambdas and source text share: the first call, ready to go.
class PreparedMap : public Prepared {
 public:
  void run(const Stream& stream) const final;
  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const final;

 protected:
  PreparedMap(const Call& call, const Problem& problem, const MapPlan& plan, MapCode code);

  /// `run_on`, for operands that must be checked and planned.
  virtual void plan_and_run(const Stream* stream, const Outputs& outputs,
                            const Inputs& inputs) const = 0;

  const Problem& problem() const { return problem_; }
  const MapPlan& plan() const { return plan_; }
  MapCode code() const { return code_; }

 private:
  Problem problem_;
  MapPlan plan_;
  MapCode code_;
  std::optional<WrittenLaunch> written_;
};

}  // namespace weft::detail
