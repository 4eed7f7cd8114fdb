// One stage of a fusion, as a function of whatever operands it is given.
#pragma once

#include <memory>

#include "fusion/schedule/schedule.hpp"
#include "weft/launch.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"

namespace weft::detail::fusion {

struct StageCall {
  Outputs outputs;
  Inputs inputs;
  const Axes& axes;
  Options options;
};

class StageKernel {
 public:
  StageKernel() = default;
  StageKernel(const StageKernel&) = delete;
  StageKernel& operator=(const StageKernel&) = delete;
  virtual ~StageKernel() = default;

  virtual void run(const Stream& stream, const StageCall& call) const = 0;
  virtual Launch prepare(const Device& device, const StageCall& call) const = 0;
  virtual Plan plan(const Target& target, const StageCall& call) const = 0;
};

/// `preamble` comes before its code.
std::shared_ptr<const StageKernel> make_stage_kernel(const Stage& stage,
                                                     const UserSource& preamble);
std::shared_ptr<const StageKernel> make_row_kernel(const Program& program,
                                                   const UserSource& preamble);

}  // namespace weft::detail::fusion
