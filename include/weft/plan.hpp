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

  /// Describes each kernel, and how it reaches each operand and why. The text is for people, and
  /// may change.
  std::string explain() const;

  /// Returns the number of kernels. One that is launched several times counts once.
  int kernels() const;
  /// Returns the number of launches. On the CPU, each kernel is one.
  std::int64_t launches() const;
  /// Returns the bytes that the kernels read and write, temporaries and gathered reads included.
  /// Within a kernel an element is read once, however many views have it.
  std::int64_t bytes_moved() const;
  /// Returns what `Options::workspace` must hold. For a reduction that is compiled at run time on a
  /// GPU, this compiles its kernel, since only the compiler knows the accumulator's size.
  std::size_t workspace_bytes() const;

  /// Returns what the compiler is given. It is empty for a lambda, and where there are no elements.
  std::string source() const;
  /// Returns the machine code of each kernel in `source()`, and puts it in the disk cache too. This
  /// needs the target's compiler, but no GPU.
  std::vector<std::vector<std::byte>> compile() const;

 private:
  friend struct detail::PlanDetails;

  std::shared_ptr<const detail::PlanDetails> details_;
};

}  // namespace weft
