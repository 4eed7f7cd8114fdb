#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <vector>

#include "weft/view.hpp"

namespace weft {

class Operand;

namespace detail {

struct Selector;

enum class Role : u8 {
  tensor,
  scalar,
  argument,
  generator,
  generator_in_memory,
  index,
  list,
  whole,
  absent
};
/// Holds the address of a tensor's first element, or the bytes of a scalar.
using Payload = std::array<u64, 2>;

inline Role role_of(const Operand& operand);
inline const Payload& payload_of(const Operand& operand);

// An operand's C++ type carries these bits, so that a lambda gets only the kernels it can need.
inline constexpr unsigned has_selectors = 1;
inline constexpr unsigned has_lists = 2;
inline constexpr unsigned may_have_either = 4;

template <class Base, unsigned Traits>
struct Marked : Base {
  static constexpr unsigned traits = Traits;
};

}  // namespace detail

/// The random generator of a Fusion. weft never advances it: add `Fusion::draws` to the offset.
struct Philox {
  std::uint64_t seed;
  std::uint64_t offset;
};

/// A generator that the device reads at each run, so that a replayed graph can draw new numbers.
struct PhiloxInMemory {
  /// Points to the seed, which is followed by the offset.
  const std::uint64_t* state;
  /// This is added to the offset that is read.
  std::uint64_t increment = 0;
};

/// Anything that `in` or `out` takes. Name this type to mix their kinds at run time.
class Operand {
  using Role = detail::Role;

 public:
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

  /// An empty optional is an absent operand, which a Fusion accepts as an input or an output.
  Operand(std::nullopt_t /*absent*/) : Operand(0.F, Role::absent) {}
  template <class T>
    requires std::constructible_from<Operand, const T&>
  Operand(const std::optional<T>& given) : Operand(given ? Operand(*given) : std::nullopt) {}

  /// Returns the operand's view. That of a scalar or a whole tensor has rank 0, and a list's
  /// rank 1. None of those has memory.
  const View& view() const { return view_; }

 private:
  friend struct detail::Internal;
  friend Role detail::role_of(const Operand& operand);
  friend const detail::Payload& detail::payload_of(const Operand& operand);
  template <detail::Element T>
  friend detail::Marked<Operand, 0> arg(const T& value);

  template <class T>
  Operand(const T& scalar, Role role) : view_(static_cast<T*>(nullptr), {}), role_(role) {
    std::memcpy(payload_.data(), &scalar, sizeof(T));
  }

  View view_;
  Role role_;
  bool is_accumulated_ = false;
  detail::Payload payload_{};
  /// These are null unless they are needed, so that a plain operand allocates nothing.
  std::shared_ptr<const std::vector<detail::Selector>> selectors_;
  std::shared_ptr<const std::vector<View>> sets_;
};

/// Makes an extra argument for source text. It keeps its own type, and does not affect `T`.
template <detail::Element T>
detail::Marked<Operand, 0> arg(const T& value) {
  return {Operand(value, detail::Role::argument)};
}

/// Returns a generator for the slice of a tensor of shape `whole` that starts at `origin`. The
/// slice then draws the same numbers that the whole tensor would draw there.
Operand shard(const Operand& generator, const Dims& whole, const Dims& origin);

namespace detail {

inline Role role_of(const Operand& operand) {
  return operand.role_;
}
inline const Payload& payload_of(const Operand& operand) {
  return operand.payload_;
}

[[noreturn]] void throw_operand_limit();

template <class Item>
concept InputItem = std::convertible_to<const Item&, Operand> || RangeOf<Item, Operand>;
template <class Item>
concept OutputItem = InputItem<Item> && !Element<Item>;

template <class Item>
inline constexpr bool is_vector_of_numbers = false;
template <Element T, class Allocator>
inline constexpr bool is_vector_of_numbers<std::vector<T, Allocator>> = true;

template <bool AreOutputs>
class OperandList {
 public:
  using value_type = Operand;

  template <InputItem... Items>
  explicit OperandList(std::in_place_t /*tag*/, const Items&... items) {
    (add(items), ...);
  }

  template <std::convertible_to<Operand> Item>
  void push_back(Item&& item) {
    if (size() == max_operands) {
      throw_operand_limit();
    }
    operands_.push_back(std::forward<Item>(item));
  }

  int size() const { return operands_.size(); }
  bool empty() const { return operands_.empty(); }
  Operand& operator[](int index) { return operands_[index]; }
  const Operand& operator[](int index) const { return operands_[index]; }
  const Operand* begin() const { return operands_.begin(); }
  const Operand* end() const { return operands_.end(); }

 private:
  template <class Item>
  void add(const Item& item) {
    static_assert(!is_vector_of_numbers<Item>,
                  "weft: a std::vector of numbers is no operand. Write weft::View(v) for its "
                  "elements on the CPU, or weft::Tensor::from(device, v) for a copy on a device");
    if constexpr (std::convertible_to<const Item&, Operand>) {
      push_back(item);
    } else {
      for (const auto& element : item) {
        add(element);
      }
    }
  }

  InlineVector<Operand, max_operands> operands_;
};

template <bool AreOutputs, unsigned Traits>
struct MarkedList : OperandList<AreOutputs> {
  using OperandList<AreOutputs>::OperandList;
  static constexpr unsigned traits = Traits;
};

template <class Item>
constexpr unsigned find_traits() {
  if constexpr (requires { Item::traits; }) {
    return Item::traits;
  } else if constexpr (std::same_as<Item, Operand>) {
    return may_have_either;
  } else if constexpr (RangeOf<Item, Operand>) {
    return find_traits<std::remove_cvref_t<decltype(*std::begin(std::declval<const Item&>()))>>();
  } else if constexpr (requires(const Item& item) { item.has_value(); }) {
    return find_traits<typename Item::value_type>();
  } else {
    return 0;
  }
}

template <class... Items>
inline constexpr unsigned traits_of = (0U | ... | find_traits<Items>());

}  // namespace detail

/// The operands of one call, as `out` and `in` collect them.
using Outputs = detail::OperandList<true>;
using Inputs = detail::OperandList<false>;

/// Collects outputs: views, which may be indexed, masked, listed or absent, or ranges of them.
template <detail::OutputItem... Items>
detail::MarkedList<true, detail::traits_of<Items...>> out(const Items&... items) {
  return detail::MarkedList<true, detail::traits_of<Items...>>(std::in_place, items...);
}

/// Collects inputs: what `out` takes except masks and accumulated outputs, and also scalars,
/// `arg`s and generators.
template <detail::InputItem... Items>
detail::MarkedList<false, detail::traits_of<Items...>> in(const Items&... items) {
  return detail::MarkedList<false, detail::traits_of<Items...>>(std::in_place, items...);
}

}  // namespace weft
