// Reads and makes the arrays of one library, with the help of its class in weft/_frameworks.py.
#pragma once

#include <map>

#include "python/src/binding.hpp"
#include "weft/stream.hpp"

namespace weft::detail::python {

/// What must stay alive until a call has ended.
using Held = std::vector<nb::object>;

/// An array that is `filled` is a new one.
enum class Usage : u8 { read, overwritten, filled };

class Framework {
 public:
  /// Null if `object` is no array. Frameworks last as long as the process.
  static const Framework* of(nb::handle object);

  /// With `is_watched`, the adapter checks the array first.
  View view_of(nb::handle array, Usage usage, bool is_watched, Held& held) const;

  /// Whether the framework may be recording what happens to its arrays, as a tracer does.
  bool is_watched() const;

  /// Whether the array requires a gradient, and gradients are being recorded.
  bool needs_gradient(nb::handle array) const;
  /// Returns the function that adds a finished call of a fusion to what is recorded.
  nb::handle gradient_recorder() const { return record_gradients_; }
  /// Before a call with such arrays. Returns what is to be called once the outputs are written.
  nb::object guard_gradients(std::string_view call, const std::vector<nb::handle>& needing,
                             const std::vector<nb::handle>& outputs) const;

  /// Where it has none, an export is ordered with the default stream.
  bool has_streams() const { return !stream_.is_none(); }
  void* current_stream(const Device& gpu) const;

  /// An array that `finished` is to be given once it has been written. `model` is of `like`. Where
  /// the framework has no dtype for packed elements, it has their bytes.
  nb::object new_array(nb::handle like, const View& model, DType dtype, const Dims& shape) const;
  nb::object finished(nb::handle like, nb::object made) const;

  /// Returns scratch memory for work on its current stream, which lasts as long as `held`. Returns
  /// null if it has no allocator that is safe for that stream.
  void* new_workspace(const Stream& stream, std::size_t bytes, Held& held) const;

  /// Tells it that these arrays of its own have changed.
  void note_writes(nb::handle arrays) const;
  bool counts_pairs() const { return counts_pairs_; }
  bool tracks_writes() const { return !note_writes_.is_none(); }

 private:
  struct ExchangeTable;

  explicit Framework(nb::handle adapter);

  nb::object allocate(const Device& device, DType dtype, const Dims& shape,
                      const Dims& strides) const;
  View describe(nb::handle array, Held& held) const;
  View view_by_table(nb::handle array) const;
  View view_by_capsule(nb::handle array, Held& held) const;

  nb::object adapter_;
  nb::object export_;
  nb::object stream_;
  /// None where weft allocates, and the framework then adopts.
  nb::object allocator_;
  /// What it has given, by GPU and dtype. The GIL guards this.
  mutable std::map<std::pair<int, DType>, std::pair<nb::object, nb::object>> allocators_;
  nb::object empty_like_;
  nb::object note_writes_;
  nb::object check_;
  std::vector<nb::object> watchers_;
  /// Both are None where there are no gradients.
  nb::object is_recording_;
  nb::object record_gradients_;
  const ExchangeTable* table_ = nullptr;
  bool has_lazy_signs_;
  bool counts_pairs_;
  bool is_immutable_;
  bool allocates_for_graphs_;
};

}  // namespace weft::detail::python
