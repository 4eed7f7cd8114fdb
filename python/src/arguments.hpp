// One call's Python objects as operands, and the stream that they are to be used on.
#pragma once

#include <functional>

#include "python/src/framework.hpp"
#include "weft/stream.hpp"

namespace weft::detail::python {

/// What an output is to be, where the caller gave none.
struct Result {
  DType dtype;
  Dims shape;
  /// For a list, which stands for `shape`, the shapes of its sets.
  std::optional<std::vector<Dims>> sets = std::nullopt;
};

/// Returns nothing for an operand that is no list.
std::optional<std::vector<Dims>> shapes_of_sets(const Operand& operand);

class Arguments {
 public:
  /// `call` is what errors start with.
  Arguments(std::string_view call, const nb::tuple& inputs);

  const Inputs& inputs() const { return inputs_; }
  const Outputs& outputs() const { return outputs_; }

  /// Takes the array of a `weft.segments`.
  View offsets_of(nb::handle segments);
  /// Takes `out=`: one operand, or a tuple or list of them. Returns the arrays in it.
  nb::object take_outputs(nb::handle given);
  /// Allocates each, as an array of the first input's kind.
  void make_outputs(std::span<const Result> results);
  /// Allocates the gradients that are `wanted` of the leading inputs. That of an indexed input has
  /// its table's shape, and is added to.
  void make_gradients(const std::vector<bool>& wanted);
  /// Returns those that were made, once they have been written. Results come one alone or as a
  /// tuple, and gradients as a tuple that has None for each input without one.
  nb::object made_outputs(bool are_gradients);

  /// Returns a bit for each input that needs a gradient, and leaves it to the caller to record
  /// them. Returns 0 if they cannot be recorded, and `run` then guards against their use.
  u32 take_gradients();
  /// Returns the function with which the framework of those inputs records a finished call.
  nb::handle gradient_recorder() const { return tracking_->gradient_recorder(); }

  Device device() const;
  /// Calls `work` without the GIL, in order with the work that the arrays' frameworks have queued.
  void run(const std::function<void(const Stream&)>& work) const;

 private:
  /// Where an array is in the call, for messages.
  struct Place {
    Use use;
    int position;
    int set = -1;
    std::string_view part = {};  // NOLINT(readability-redundant-member-init)

    Place with_part(std::string_view name) const { return {use, position, set, name}; }
    std::string label() const;
  };
  struct Array {
    nb::handle object;
    const Framework* framework;
    View view;
    Place place;
  };
  struct IndexedInput {
    int position;
    Dims table_shape;
    int axis;
    View indices;
  };

  void make_output(const Result& result);
  void check_room(std::size_t more) const;
  Operand operand_of(nb::handle given, Place place);
  Operand marked_operand(nb::handle marked, Place place);
  Operand list_operand(nb::handle arrays, Place place);
  Operand generator_in_memory(nb::handle marked, Place place);
  View view_of(nb::handle given, Place place);
  View view_of(nb::handle given, const Framework* framework, Place place);
  View packed_view(nb::handle marked, Place place);
  /// Within an operand. The result keeps it alive.
  nb::handle member(nb::handle marked, const char* name);
  nb::object new_array(DType dtype, const Dims& shape) const;
  nb::object guard_gradients() const;

  std::string_view call_;
  Inputs inputs_ = in();
  Outputs outputs_ = out();
  Held held_;
  std::optional<Array> first_;
  std::vector<const Framework*> frameworks_;
  /// One of those, if it may be recording what happens to its arrays.
  const Framework* watched_ = nullptr;
  /// The outputs of a framework that tracks writes, and the arrays that need a gradient.
  const Framework* tracking_ = nullptr;
  std::vector<nb::handle> written_;
  std::vector<nb::handle> needing_gradients_;
  /// Has a bit for each input that is among those.
  u32 inputs_needing_gradients_ = 0;
  bool has_complex_gradient_ = false;
  std::vector<IndexedInput> indexed_inputs_;
  Held made_;
  /// The memory of new results that the call may leave partly unwritten.
  std::vector<View> to_clear_;
};

}  // namespace weft::detail::python
