#include "python/src/arguments.hpp"

#include <algorithm>

#include "backends/runtime.hpp"
#include "core/operand_checks.hpp"
#include "core/packing.hpp"
#include "pipeline/owned_stream.hpp"
#include "weft/lists.hpp"
#include "weft/selection.hpp"

namespace weft::detail::python {
namespace {

/// The classes of weft/_operands.py have this attribute.
nb::handle mark_attribute() {
  static const nb::handle name = PyUnicode_InternFromString("_weft_operand");
  return name;
}

bool is_sequence(nb::handle object) {
  return nb::isinstance<nb::tuple>(object) || nb::isinstance<nb::list>(object);
}

std::optional<Operand> number_in(nb::handle object) {
  PyObject* const raw = object.ptr();
  if (PyBool_Check(raw)) {
    return raw == Py_True;
  }
  if (PyFloat_Check(raw)) {
    return PyFloat_AsDouble(raw);
  }
  if (PyComplex_Check(raw)) {
    return complex<double>(PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw));
  }
  if (i64 value = 0; PyLong_Check(raw) && nb::try_cast(object, value)) {
    return value;
  }
  if (u64 value = 0; PyLong_Check(raw) && nb::try_cast(object, value)) {
    return value;
  }
  return std::nullopt;
}

std::string describe(nb::handle object) {
  return PyLong_Check(object.ptr()) ? "an int that does not fit 64 bits"
                                    : text_of("of type {}", nb::inst_name(object).c_str());
}

bool is_packed_mark(nb::handle object) {
  return nb::getattr(object, mark_attribute(), nb::none()).equal(nb::str("packed"));
}

/// The array or the list of them that an output writes to.
nb::object unmarked(nb::handle output) {
  nb::object inner = nb::borrow(output);
  while (!inner.is_none() && Framework::of(inner) == nullptr &&
         nb::hasattr(inner, mark_attribute())) {
    inner = inner.attr("operand");
  }
  return inner;
}

}  // namespace

std::optional<Operand> scalar_in(nb::handle object) {
  std::optional<Operand> scalar = number_in(object);
  if (!scalar && Framework::of(object) == nullptr && nb::hasattr(object, "item")) {
    return number_in(object.attr("item")());
  }
  return scalar;
}

std::optional<std::vector<Dims>> shapes_of_sets(const Operand& operand) {
  if (role_of(operand) != Role::list) {
    return std::nullopt;
  }
  std::vector<Dims> shapes;
  std::ranges::transform(Internal::sets(operand), std::back_inserter(shapes), &View::shape);
  return shapes;
}

std::string Arguments::Place::label() const {
  const std::string whole = operand_label(use, position, set);
  return part.empty() ? whole : text_of("`{}` of {}", part, whole);
}

Arguments::Arguments(std::string_view call, const nb::tuple& inputs) : call_(call) {
  check_room(inputs.size());
  for (const nb::handle input : inputs) {
    inputs_.push_back(operand_of(input, {Use::input, inputs_.size()}));
  }
}

void Arguments::check_room(std::size_t more) const {
  check_operand_limit(call_, inputs_.size() + more);
}

View Arguments::view_of(nb::handle given, Place place) {
  const Framework* framework = Framework::of(given);
  if (framework == nullptr && nb::isinstance<View>(given)) {
    return nb::cast<View>(given);
  }
  if (framework == nullptr && is_packed_mark(given)) {
    return packed_view(given, place);
  }
  if (framework == nullptr) {
    refuse(call_, "{} is {}, which has no __dlpack__", place.label(), describe(given));
  }
  return view_of(given, framework, place);
}

View Arguments::view_of(nb::handle given, const Framework* framework, Place place) {
  const bool is_written = place.use == Use::output && place.part.empty();
  const Usage usage =
      !is_written ? Usage::read : (made_.empty() ? Usage::overwritten : Usage::filled);
  if (std::ranges::count(frameworks_, framework) == 0) {
    frameworks_.push_back(framework);
    watched_ = framework->is_watched() ? framework : watched_;
  }
  const View view = [&] {
    try {
      return framework->view_of(given, usage, framework == watched_, held_);
    } catch (const ArgumentError& error) {
      refuse(call_, "{} cannot be used: {}", place.label(), error.what());
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) {
        throw;
      }
      // PyTorch follows its reason with a C++ stack.
      const std::string reason = nb::str(error.value()).c_str();
      refuse(call_, "{} cannot be used: {}", place.label(), reason.substr(0, reason.find('\n')));
    }
  }();
  if (!first_) {
    first_.emplace(given, framework, view, place);
  } else if (view.device() != first_->view.device()) {
    refuse(call_, "{} is on {}, but {} is on {}", place.label(),
           view.device().value_or(Device::host()).name(), first_->place.label(), device().name());
  }
  if (framework->tracks_writes()) {
    tracking_ = framework;
    if (usage != Usage::filled && framework->needs_gradient(given)) {
      needing_gradients_.push_back(given);
      inputs_needing_gradients_ |= place.use == Use::input ? 1U << place.position : 0;
      has_complex_gradient_ = has_complex_gradient_ || kind_of(view.dtype()) == Kind::complex;
    }
    if (usage == Usage::overwritten || (usage == Usage::filled && !needing_gradients_.empty())) {
      written_.push_back(given);
    }
  }
  // Where an index is out of range, nothing is written.
  if (usage == Usage::filled && view.size() != 0 &&
      std::ranges::any_of(inputs_,
                          [](const Operand& input) { return index_of(input) != nullptr; })) {
    to_clear_.push_back(view);
  }
  return view;
}

View Arguments::packed_view(nb::handle marked, Place place) {
  const View holder = view_of(member(marked, "operand"), place);
  const auto dtype = nb::cast<DType>(marked.attr("dtype"));
  if (bits_of(dtype) != 4 || kind_of(holder.dtype()) != Kind::integer ||
      bits_of(holder.dtype()) < 8) {
    refuse(call_, "{} is {} packed in {}, but must be e2m1, i4 or u4 in integers of 8 bits or more",
           place.label(), dtype, holder.dtype());
  }
  return packed_in(text_of("{}: {}", call_, place.label()), holder, dtype);
}

nb::handle Arguments::member(nb::handle marked, const char* name) {
  return held_.emplace_back(marked.attr(name));
}

View Arguments::offsets_of(nb::handle segments) {
  return view_of(member(segments, "offsets"), {Use::selector, -1});
}

Operand Arguments::list_operand(nb::handle arrays, Place place) {
  std::vector<View> views;
  for (const nb::handle array : arrays) {
    place.set = static_cast<int>(views.size());
    views.push_back(view_of(held_.emplace_back(nb::borrow(array)), place));
  }
  return list_of(std::move(views));
}

Operand Arguments::generator_in_memory(nb::handle marked, Place place) {
  const View state = view_of(member(marked, "state"), place.with_part("state"));
  if (kind_of(state.dtype()) != Kind::integer || size_of(state.dtype()) != sizeof(u64) ||
      state.shape() != Dims{2} || state.strides()[0] != 1) {
    refuse(call_, "the state of {} must be two adjacent 64-bit integers", place.label());
  }
  return PhiloxInMemory{state.data<const std::uint64_t>(), nb::cast<u64>(marked.attr("increment"))};
}

Operand Arguments::marked_operand(nb::handle marked, Place place) {
  const nb::object mark = marked.attr(mark_attribute());
  const auto kind = nb::cast<std::string_view>(mark);
  const auto part = [&](const char* name) {
    return view_of(member(marked, name), place.with_part(name));
  };
  const auto numbers = [&](const char* name) {
    return nb::cast<std::vector<i64>>(marked.attr(name));
  };
  if (kind == "each") {
    return list_operand(member(marked, "operand"), place);
  }
  if (kind == "indexed") {
    const View table = view_of(member(marked, "operand"), place);
    const int axis = nb::cast<int>(marked.attr("axis"));
    const View indices = part("indices");
    if (place.use == Use::input) {
      indexed_inputs_.push_back({place.position, table.shape(), axis, indices});
    }
    return indexed(table, axis, indices);
  }
  if (kind == "packed") {
    return packed_view(marked, place);
  }
  if (kind == "whole") {
    return whole(view_of(member(marked, "operand"), place));
  }
  if (kind == "philox") {
    return Philox{nb::cast<u64>(marked.attr("seed")), nb::cast<u64>(marked.attr("offset"))};
  }
  if (kind == "philox_in_memory") {
    return generator_in_memory(marked, place);
  }
  const Operand operand = operand_of(member(marked, "operand"), place);
  if (kind == "accumulated") {
    return accumulated(operand);
  }
  if (kind == "masked") {
    return masked(operand, part("flags"));
  }
  if (kind == "masked_rows") {
    return masked_rows(operand, nb::cast<int>(marked.attr("axis")), part("counts"));
  }
  if (kind == "shard") {
    return shard(operand, numbers("whole"), numbers("origin"));
  }
  if (role_of(operand) != Role::scalar) {
    refuse(call_, "{} is an arg, which takes a number", place.label());
  }
  return Internal::as_argument(operand);
}

Operand Arguments::operand_of(nb::handle given, Place place) {
  if (const Framework* framework = Framework::of(given)) {
    return view_of(given, framework, place);
  }
  if (given.is_none()) {
    return std::nullopt;
  }
  if (const std::optional<Operand> scalar = scalar_in(given)) {
    return *scalar;
  }
  if (nb::isinstance<View>(given)) {
    return nb::cast<View>(given);
  }
  if (!nb::hasattr(given, mark_attribute())) {
    refuse(call_, "{} is {}, but must be an array with __dlpack__ or a number{}", place.label(),
           describe(given), is_sequence(given) ? "; a list of arrays goes in weft.each" : "");
  }
  try {
    return marked_operand(given, place);
  } catch (const nb::cast_error&) {
    refuse(call_, "{} is {}, with a member that is no integer or is out of range", place.label(),
           describe(given));
  }
}

nb::object Arguments::take_outputs(nb::handle given) {
  if (!is_sequence(given)) {
    check_room(1);
    outputs_.push_back(operand_of(given, {Use::output, 0}));
    return unmarked(given);
  }
  const nb::handle all = held_.emplace_back(nb::tuple(given));
  check_room(nb::len(all));
  nb::list arrays;
  for (const nb::handle output : all) {
    outputs_.push_back(operand_of(output, {Use::output, outputs_.size()}));
    arrays.append(unmarked(output));
  }
  return nb::tuple(arrays);
}

nb::object Arguments::new_array(DType dtype, const Dims& shape) const {
  if (!first_) {
    refuse(call_, "no input is an array, so the results need out=");
  }
  return first_->framework->new_array(first_->object, first_->view, dtype, shape);
}

void Arguments::make_output(const Result& result) {
  const Place place{Use::output, outputs_.size()};
  const bool is_in_pairs =
      bits_of(result.dtype) == 4 && first_ && first_->framework->counts_pairs();
  if (is_in_pairs &&
      (result.sets || result.shape.empty() || result.shape[result.shape.size() - 1] % 2 != 0)) {
    refuse(call_,
           "{} is {} with shape {}, and is packed two in a byte, which needs a last axis that has "
           "no odd extent, and no list",
           place.label(), result.dtype, to_text(result.shape));
  }
  if (!result.sets) {
    const View view = view_of(made_.emplace_back(new_array(result.dtype, result.shape)), place);
    outputs_.push_back(view.dtype() == result.dtype ? view : view.bit_cast(result.dtype));
    return;
  }
  nb::list arrays;
  for (const Dims& shape : *result.sets) {
    arrays.append(new_array(result.dtype, shape));
  }
  outputs_.push_back(list_operand(made_.emplace_back(arrays), place));
}

void Arguments::make_outputs(std::span<const Result> results) {
  check_room(results.size());
  for (const Result& result : results) {
    make_output(result);
  }
}

void Arguments::make_gradients(const std::vector<bool>& wanted) {
  for (int i = 0; i < std::min<i64>(std::ssize(wanted), inputs_.size()); ++i) {
    const View& view = inputs_[i].view();
    if (!has_gradient(role_of(inputs_[i]), view.dtype())) {
      made_.push_back(nb::none());
      continue;
    }
    check_room(outputs_.size() + 1);
    const auto picked = std::ranges::find(indexed_inputs_, i, &IndexedInput::position);
    if (!wanted[i]) {
      made_.push_back(nb::none());
      outputs_.push_back(std::nullopt);
    } else if (picked == indexed_inputs_.end()) {
      make_output({view.dtype(), view.shape(), shapes_of_sets(inputs_[i])});
    } else {
      make_output({view.dtype(), picked->table_shape});
      Operand& table = outputs_[outputs_.size() - 1];
      table = accumulated(indexed(table.view(), picked->axis, picked->indices));
    }
  }
}

nb::object Arguments::made_outputs(bool are_gradients) {
  const auto finished = [&](nb::object array) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): they were made like it.
    return first_->framework->finished(first_->object, std::move(array));
  };
  for (nb::object& made : made_) {
    if (!nb::isinstance<nb::list>(made)) {
      made = made.is_none() ? made : finished(made);
      continue;
    }
    for (std::size_t set = 0; set < nb::len(made); ++set) {
      made[set] = finished(made[set]);
    }
  }
  return made_.size() == 1 && !are_gradients ? made_[0] : nb::tuple(nb::cast(made_));
}

Device Arguments::device() const {
  return first_ ? first_->view.device().value_or(Device::host()) : Device::host();
}

u32 Arguments::take_gradients() {
  // A change to another framework's array before the backward would go unseen.
  if (has_complex_gradient_ || frameworks_.size() != 1) {
    return 0;
  }
  needing_gradients_.clear();
  return inputs_needing_gradients_;
}

nb::object Arguments::guard_gradients() const {
  return needing_gradients_.empty()
             ? nb::none()
             : tracking_->guard_gradients(call_, needing_gradients_, written_);
}

void Arguments::run(const std::function<void(const Stream&)>& work) const {
  const nb::object attach_guard = guard_gradients();
  std::optional<void*> native;
  // The call runs on this framework's stream, so its allocator can reuse the workspace in order.
  const Framework* leader = device().is_gpu() || !first_ ? nullptr : first_->framework;
  Held workspaces;
  // Those of other frameworks, which know nothing of the call's.
  std::vector<void*> foreign;
  for (const Framework* framework : frameworks_) {
    if (!device().is_gpu()) {
      break;
    }
    void* const own = framework->current_stream(device());
    if (framework->has_streams() && native.value_or(own) == own) {
      native = own;
      leader = leader != nullptr ? leader : framework;
    } else {
      foreign.push_back(own);
    }
  }
  {
    const nb::gil_scoped_release released;
    const Stream stream(device(), native.value_or(nullptr));
    if (!foreign.empty() && Runtime::of(device()).is_capturing(device().index(), stream.native())) {
      foreign.clear();
    }
    for (void* const other : foreign) {
      Stream(device(), other).wait();
    }
    for (const View& result : to_clear_) {
      // A new array is dense, in some order of its axes.
      Runtime::of(device()).clear(device().index(), stream.native(), result.data(),
                                  dense_bytes(result));
    }
    const auto allocate = [&](std::size_t bytes) {
      return leader != nullptr ? leader->new_workspace(stream, bytes, workspaces) : nullptr;
    };
    const WorkspaceSource source(stream, std::cref(allocate));
    work(stream);
    // Their frameworks may read, change or free the arrays as soon as the call returns.
    if (!foreign.empty()) {
      stream.wait();
    }
  }
  for (const nb::handle array : written_) {
    tracking_->note_writes(array);
  }
  if (!attach_guard.is_none()) {
    attach_guard();
  }
}

}  // namespace weft::detail::python
