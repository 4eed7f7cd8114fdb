#pragma once

#include "kernels/common/conversion_needs.hpp"
#include "pipeline/temporaries.hpp"

namespace weft::detail {

/// Returns the map that stores its one input to its one output.
const Function& copying_map();

/// The work of a call for which its function's own kernel is not enough. An input that the kernel
/// cannot read is first copied to a temporary, as a whole one is that is not dense. Results that it
/// cannot store go to one too, and a later step converts them, or adds them to an accumulated
/// output.
class CallSteps final : public Work {
 public:
  static bool is_needed(const Function& function, const Request& request, const Storages& storages);

  /// `bind_own` makes the work of the function itself.
  CallSteps(const Function& function, const Request& request, const Storages& storages,
            WorkPointer (*bind_own)(const Function&, const Request&));

  bool is_empty() const override;
  std::size_t workspace_bytes() const override;
  std::size_t temporary_bytes() const override { return temporary_bytes_; }
  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;

 private:
  struct Step {
    /// Is null for the function itself.
    const Function* function;
    WorkPointer work;
    i64 bytes_moved;
  };

  /// Returns the work that a prepared call had for the next step, which must be of this function.
  const Work* prepared_step(const Request& request, const Function* function) const;
  void add_step(const Request& request, const Function& function, const Outputs& outputs,
                const Inputs& inputs);

  std::string_view name_;
  /// The steps that weft adds take none of the user's choices of type.
  Options own_options_;
  std::size_t temporary_bytes_ = 0;
  Temporaries temporaries_;
  std::pmr::vector<Step> steps_;
};

}  // namespace weft::detail
