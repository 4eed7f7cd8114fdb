#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>

#include "weft/view.hpp"

namespace weft {

/// The random numbers of a Fusion. weft never advances it: add `Fusion::draws` to the offset.
struct Philox {
  std::uint64_t seed;
  std::uint64_t offset;
};

/// The same, read on the device at each run, so that a replayed graph can draw new numbers.
struct PhiloxInMemory {
  /// The seed, then the offset.
  const std::uint64_t* state;
  /// Added to the offset.
  std::uint64_t increment = 0;
};

/// A view, a host scalar, an `arg` or a generator. Name this type to build a mixed list at run
/// time.
class Operand {
 public:
  enum class Role : std::uint8_t {
    tensor,
    scalar,
    argument,
    generator,
    generator_in_memory,
    index
  };
  using Payload = std::array<detail::u64, 2>;

  Operand(const View& view) : view_(view), role_(Role::tensor), payload_{view.address_, 0} {}

  template <detail::Element T>
  Operand(const T& scalar) : Operand(scalar, Role::scalar) {}

  Operand(Philox generator) : Operand(generator.seed, Role::generator) {
    payload_[1] = generator.offset;
  }
  Operand(PhiloxInMemory generator)
      : Operand(reinterpret_cast<std::uint64_t>(generator.state), Role::generator_in_memory) {
    payload_[1] = generator.increment;
  }

  Role role() const { return role_; }
  /// For a scalar, a view of rank 0 with no memory.
  const View& view() const { return view_; }
  /// The first element's address, or a scalar's bytes.
  const Payload& payload() const { return payload_; }

 private:
  friend struct detail::Internal;
  template <detail::Element T>
  friend Operand arg(const T& value);

  template <class T>
  Operand(const T& scalar, Role role) : view_(nullptr, dtype_of<T>, {}), role_(role) {
    std::memcpy(payload_.data(), &scalar, sizeof(T));
  }

  View view_;
  Role role_;
  Payload payload_{};
};

/// An extra argument of source text: it keeps its own type, and has no say in `T`.
template <detail::Element T>
Operand arg(const T& value) {
  return {value, Operand::Role::argument};
}

/// A generator for a part of a tensor of shape `whole`, whose first element is at `origin`. The
/// part then draws what the whole would there.
Operand shard(const Operand& generator, const Dims& whole, const Dims& origin);

namespace detail {

[[noreturn]] void throw_operand_limit();

template <class Item, class Allowed>
concept OneOrRangeOf = std::convertible_to<const Item&, Allowed> || RangeOf<Item, Allowed>;

template <class Allowed>
class OperandList : public InlineVector<Operand, max_operands> {
 public:
  template <OneOrRangeOf<Allowed>... Items>
  explicit OperandList(std::in_place_t /*tag*/, const Items&... items) {
    (add(items), ...);
  }

 private:
  template <class Item>
  void add(const Item& item) {
    if constexpr (std::convertible_to<const Item&, Allowed>) {
      if (size() == max_operands) {
        throw_operand_limit();
      }
      push_back(item);
    } else {
      for (const auto& element : item) {
        add(element);
      }
    }
  }
};

}  // namespace detail

using Outputs = detail::OperandList<View>;
using Inputs = detail::OperandList<Operand>;

/// Views, or ranges of them.
template <detail::OneOrRangeOf<View>... Items>
Outputs out(const Items&... items) {
  return Outputs(std::in_place, items...);
}

/// Views, scalars and `arg`s, or ranges of them.
template <detail::OneOrRangeOf<Operand>... Items>
Inputs in(const Items&... items) {
  return Inputs(std::in_place, items...);
}

}  // namespace weft
