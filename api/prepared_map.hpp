#pragma once

#include "api/prepared.hpp"
#include "backends/runtime.hpp"
#include "core/map_launches.hpp"

namespace weft::detail {

/// What prepared lambdas and source text share: the first call, ready to go.
class PreparedMap : public Prepared {
 public:
  void run(const Stream& stream) const final;

 protected:
  PreparedMap(std::string_view name, const Device& device, const MapProblem& problem,
              const MapPlan& plan, MapCode code);

  const MapProblem& problem() const { return problem_; }
  const MapPlan& plan() const { return plan_; }
  MapCode code() const { return code_; }

 private:
  MapProblem problem_;
  MapPlan plan_;
  MapCode code_;
  /// Where the call is one launch on a GPU, and the environment asks for nothing around it.
  bool is_written_ = false;
  MapLaunch launch_;
};

}  // namespace weft::detail
