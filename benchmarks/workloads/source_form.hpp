#pragma once

#include <optional>

#include "benchmarks/workloads/workload.hpp"

namespace bench {

/// Runs or plans a workload from its source text, whether it is a map or a reduction.
class SourceForm {
 public:
  SourceForm(const Workload& workload, const Operands& operands)
      : outputs_(weft::out(operands.outputs)),
        inputs_(weft::in(operands.inputs)),
        axes_(operands.axes) {
    if (workload.statistic == Statistic::none) {
      map_.emplace(workload.name, workload.source);
    } else if (workload.source.find("struct") == std::string::npos) {
      reduce_.emplace(workload.source);
    } else {
      reduce_.emplace(workload.name, workload.source);
    }
  }

  void run(const weft::Stream& stream, const weft::Options& options) const {
    if (reduce_) {
      (*reduce_)(stream, outputs_, inputs_, axes_, options);
    } else if (map_) {
      (*map_)(stream, outputs_, inputs_, options);
    }
  }

  weft::Plan plan(const weft::Target& target, const weft::Options& options) const {
    return reduce_ ? reduce_->plan(target, outputs_, inputs_, axes_, options)
                   // NOLINTNEXTLINE(bugprone-unchecked-optional-access): one of the two is set.
                   : map_->plan(target, outputs_, inputs_, options);
  }

 private:
  weft::Outputs outputs_;
  weft::Inputs inputs_;
  weft::Axes axes_;
  std::optional<weft::JitMap> map_;
  std::optional<weft::JitReduce> reduce_;
};

}  // namespace bench
