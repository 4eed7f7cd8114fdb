#pragma once

#include "api/reduction.hpp"
#include "api/written_launch.hpp"
#include "pipeline/prepared.hpp"

namespace weft::detail {

/// What prepared reducers and source text share: the first call, ready to go.
class PreparedReduce : public Prepared {
 public:
  void run(const Stream& stream) const final;
  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const final;

 protected:
  PreparedReduce(const Call& call, const Axes& axes, const Options& options,
                 const Reduction& first);

  /// Checks other operands' types, plans for them and gives them code.
  virtual void complete(Reduction& reduction) const = 0;

  const Reduction& first() const { return first_; }
  const Options& options() const { return options_; }

 private:
  bool indexed_;
  Axes axes_;
  Options options_;
  Reduction first_;
  std::optional<WrittenLaunch> written_;
};

}  // namespace weft::detail
