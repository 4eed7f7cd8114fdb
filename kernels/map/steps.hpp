#pragma once

#include "kernels/map/work.hpp"
#include "pipeline/temporaries.hpp"

namespace weft::detail {

/// The work of a map with whole inputs or accumulated outputs, where its own kernel is not enough.
/// A whole input that is not dense is first copied. Results for an accumulated output go to a
/// temporary, and a later step adds them.
class MapSteps final : public Work {
 public:
  static bool is_needed(const Request& request);

  /// `bind_map` makes the work of the map itself.
  MapSteps(const Function& function, const Request& request,
           WorkPointer (*bind_map)(const Function&, const Request&));

  bool is_empty() const override;
  std::size_t workspace_bytes() const override;
  std::size_t temporary_bytes() const override { return temporary_bytes_; }
  void start(const Launcher& launcher, std::byte* workspace) const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;

 private:
  struct Step {
    /// Is null for the map itself.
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
