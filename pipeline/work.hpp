// The seam between the pipeline and the kernel families. A Function turns a Request into Work, and
// the pipeline then runs that work, keeps it for later, or describes it.
#pragma once

#include <memory>
#include <memory_resource>

#include "pipeline/launcher.hpp"
#include "pipeline/plan_facts.hpp"
#include "weft/axes.hpp"
#include "weft/options.hpp"

namespace weft::detail {

class Work;

/// Why work is made, which decides how far its kernels are taken.
enum class Purpose : u8 {
  plan,     ///< Nothing is compiled, so a size that only a compiler knows is estimated.
  measure,  ///< Kernels are compiled where that tells such a size, but are not loaded.
  run,      ///< Kernels are loaded, unless there are no elements.
  prepare,  ///< Kernels are loaded in any case, in the form that launches fastest.
  rerun,    ///< Only kernels that are already loaded may serve.
};

/// Work lives in its request's memory, which is freed all at once.
struct DestroyWork {
  void operator()(const Work* work) const;
};
using WorkPointer = std::unique_ptr<const Work, DestroyWork>;

/// The arguments of a verb, but for its device.
struct Given {
  const Outputs& outputs;
  const Inputs& inputs;
  /// Only a family that reduces reads these.
  const Axes& axes;
  const Options& options;
};

/// One call, as the user made it. The function, the target and the options outlast its work.
struct Request : Given {
  const Target& target;
  Purpose purpose;
  /// Is null for `plan` and `measure`.
  const Device* device;
  /// Is on the stack for a call that runs at once, so that a warm call allocates nothing.
  std::pmr::memory_resource* memory;
  /// Is set only if the work will run at once.
  const Stream* stream = nullptr;
  /// For `rerun`, the work that the same function made when it was prepared.
  const Work* prepared = nullptr;
  /// A fusion or an outer step has checked the user's memory, and its temporaries may have none
  /// yet.
  bool is_memory_checked = false;
  /// weft itself chose the operands' shapes, so they need no checks.
  bool is_stage = false;

  Call call(std::string_view name, bool takes_position = false) const {
    return {name, outputs, inputs, takes_position, is_memory_checked ? nullptr : device};
  }

  /// Returns the request for one step of this call's work, whose operands have been checked.
  Request for_step(const Outputs& its_outputs, const Inputs& its_inputs, const Axes& its_axes,
                   const Work* its_prepared) const {
    return {{its_outputs, its_inputs, its_axes, options},
            target,
            purpose,
            device,
            memory,
            stream,
            its_prepared,
            true,
            true};
  }

  template <class Made, class... Arguments>
  WorkPointer make(Arguments&&... arguments) const {
    return WorkPointer(std::pmr::polymorphic_allocator<>(memory).new_object<Made>(
        std::forward<Arguments>(arguments)...));
  }
};

/// A call that has passed its checks, has its plan, and has as much of its code as its purpose asks
/// for. Making it writes nothing, so a call that fails leaves every output as it was.
class Work : Pinned {
 public:
  /// Tells a prepared call where a launch's arguments hold the operands.
  struct Patchable {
    const Problem* problem = nullptr;
    std::size_t header_bytes = 0;
  };

  virtual ~Work() = default;

  virtual bool is_empty() const = 0;
  /// The bytes that `start` needs, which no other work may use until its kernels have run.
  virtual std::size_t workspace_bytes() const { return 0; }
  /// The bytes that the work itself takes from the start of a caller's workspace, when it is made.
  virtual std::size_t temporary_bytes() const { return 0; }
  std::size_t all_workspace_bytes() const { return temporary_bytes() + workspace_bytes(); }
  /// Makes the launches in order or, on the CPU, does the work.
  virtual void start(const Launcher& launcher, std::byte* workspace) const = 0;
  virtual void describe(const Caption& caption, PlanFacts& facts) const = 0;
  /// Has a problem only if the plan serves operands that differ in nothing but their addresses.
  virtual Patchable patchable() const { return {}; }
};

inline void DestroyWork::operator()(const Work* work) const {
  std::destroy_at(work);
}

/// What a user calls: a kernel family with one provider of code, or a fusion.
class Function : Pinned {
 public:
  /// Errors start with `name`, which must outlast the function.
  explicit Function(std::string_view name) : name_(name) {}
  virtual ~Function() = default;

  std::string_view name() const { return name_; }
  virtual WorkPointer bind(const Request& request) const = 0;
  virtual bool has_stages() const { return false; }
  /// Whether its work may take the kernels of work that `other` prepared.
  virtual bool has_kernels_of(const Function& other) const { return this == &other; }

 private:
  std::string_view name_;
};

}  // namespace weft::detail
