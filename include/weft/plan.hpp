#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace weft {
namespace detail {
struct PlanDetails;
}

/// What a call would do on one target.
class Plan {
 public:
  explicit Plan(std::shared_ptr<const detail::PlanDetails> details)
      : details_(std::move(details)) {}

  /// The kernel, and each operand's access and the reason for it. For people: the text may change.
  std::string explain() const;
  /// What the compiler is given. Empty for a lambda, and where there are no elements.
  std::string source() const;
  /// The machine code of each kernel in `source()`, which is also put in the disk cache. Needs the
  /// target's compiler, but no GPU.
  std::vector<std::vector<std::byte>> compile() const;
  /// Each distinct element of each operand, counted once.
  std::int64_t bytes_moved() const;
  /// What `Options::workspace` must hold. For a JitReduce on a GPU this compiles its kernel, since
  /// only the compiler knows the accumulator's size.
  std::size_t workspace_bytes() const;

 private:
  friend struct detail::PlanDetails;

  std::shared_ptr<const detail::PlanDetails> details_;
};

}  // namespace weft
