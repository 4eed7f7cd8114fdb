#include "python/src/framework.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <unordered_map>

#include "backends/runtime.hpp"
#include "core/dlpack.hpp"
#include "core/dtype_names.hpp"
#include "weft/interop.hpp"
#include "weft/tensor.hpp"

namespace weft::detail::python {
namespace {

// nanobind declares DLPack's tensor, but not what is built on it.
struct VersionedTensor {
  struct {
    u32 major;
    u32 minor;
  } version;
  void* manager;
  void (*deleter)(VersionedTensor*);
  u64 flags;
  nb::dlpack::dltensor dl_tensor;
};

/// The capsule is left unconsumed, so that its own end releases the array.
DlpackFields fields_in(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    return dlpack_fields(
        *static_cast<VersionedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned")));
  }
  // A legacy managed tensor starts with its tensor.
  if (const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor")) {
    return dlpack_fields(*static_cast<const nb::dlpack::dltensor*>(tensor));
  }
  throw nb::python_error();
}

/// CuPy has divided negative strides as unsigned numbers, which clears their top bits.
View with_signed_strides(const View& view) {
  const int bytes = size_of(view.dtype());
  Dims strides;
  for (const i64 stride : view.strides()) {
    strides.push_back(static_cast<i64>(static_cast<u64>(stride) * bytes) / bytes);
  }
  return Internal::with_layout(view, view.shape(), strides, 0);
}

u8 device_type_of(const Device& device) {
  if (!device.is_gpu()) {
    return dlpack::cpu;
  }
  return device.target().vendor == Vendor::amd ? dlpack::rocm : dlpack::cuda;
}

nb::object exported(const Tensor& tensor, const Device& device) {
  const nb::capsule owner(new Tensor(tensor),
                          [](void* owned) noexcept { delete static_cast<Tensor*>(owned); });
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype dtype{info_of(tensor.dtype()).dlpack_code,
                                static_cast<u8>(bits_of(tensor.dtype())), 1};
  return nb::cast(
      nb::ndarray<nb::array_api>(tensor.data(), shape.size(), shape.data(), owner, nullptr, dtype,
                                 device_type_of(device), device.index()),
      nb::rv_policy::reference);
}

nb::object tuple_of(const Dims& numbers) {
  nb::object tuple = nb::steal(PyTuple_New(numbers.size()));
  if (!tuple.is_valid()) {
    throw nb::python_error();
  }
  for (int i = 0; i < numbers.size(); ++i) {
    PyTuple_SetItem(tuple.ptr(), i, nb::cast(numbers[i]).release().ptr());
  }
  return tuple;
}

/// Whether a tensor of PyTorch's is to be negated or conjugated, which DLPack does not say.
bool has_pending_sign(nb::handle tensor, DType dtype) {
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  static const nb::handle is_conj = PyUnicode_InternFromString("is_conj");
  return tensor.attr(is_neg)().is(Py_True) ||
         (kind_of(dtype) == Kind::complex && tensor.attr(is_conj)().is(Py_True));
}

}  // namespace

/// DLPack 1.3's DLPackExchangeAPI, which needs no capsule for each array.
struct Framework::ExchangeTable {
  u32 major_version;
  u32 minor_version;
  const void* older_table;
  const void* allocate;
  const void* to_managed_tensor;
  const void* from_managed_tensor;
  int (*describe)(void* array, nb::dlpack::dltensor* tensor);
  int (*current_stream)(i32 device_type, i32 device_id, void** stream);
};

Framework::Framework(nb::handle adapter)
    : adapter_(nb::borrow(adapter)),
      export_(adapter.attr("export")),
      stream_(adapter.attr("stream")),
      allocator_(adapter.attr("allocator")),
      empty_like_(adapter.attr("empty_like")),
      note_writes_(adapter.attr("note_writes")),
      check_(adapter.attr("check")),
      watchers_(nb::cast<std::vector<nb::object>>(adapter.attr("watchers"))),
      is_recording_(adapter.attr("is_recording")),
      record_gradients_(adapter.attr("record_gradients")),
      has_lazy_signs_(nb::cast<bool>(adapter.attr("has_lazy_signs"))),
      counts_pairs_(nb::cast<bool>(adapter.attr("counts_pairs"))),
      is_immutable_(nb::cast<bool>(adapter.attr("is_immutable"))),
      allocates_for_graphs_(nb::cast<bool>(adapter.attr("allocates_for_graphs"))) {
  const nb::object capsule = adapter.attr("exchange_table");
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") != 0) {
    const auto* table =
        static_cast<ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (table->major_version == dlpack::major_version && table->describe != nullptr) {
      table_ = table;
    }
  }
}

const Framework* Framework::of(nb::handle object) {
  // The GIL guards these. They are never destroyed, since the interpreter ends first.
  static auto& by_type = *new std::unordered_map<PyObject*, const Framework*>;
  static auto& by_adapter = *new std::unordered_map<PyObject*, Framework>;
  const nb::handle type = object.type();
  if (const auto known = by_type.find(type.ptr()); known != by_type.end()) {
    return known->second;
  }
  const nb::object adapter = nb::module_::import_("weft._frameworks").attr("of")(type);
  const Framework* framework =
      adapter.is_none() ? nullptr
                        : &by_adapter.try_emplace(adapter.ptr(), Framework(adapter)).first->second;
  return by_type[type.inc_ref().ptr()] = framework;
}

View Framework::view_by_table(nb::handle array) const {
  nb::dlpack::dltensor tensor;
  if (table_->describe(array.ptr(), &tensor) != 0) {
    throw nb::python_error();
  }
  return from_dlpack(tensor);
}

View Framework::view_by_capsule(nb::handle array, Held& held) const {
  nb::object capsule = export_(array);
  std::optional<DType> stands_for;
  if (nb::isinstance<nb::tuple>(capsule)) {
    stands_for = nb::cast<DType>(capsule[1]);
    capsule = nb::object(capsule[0]);
  }
  DlpackFields fields = fields_in(held.emplace_back(std::move(capsule)));
  fields.flags |= is_immutable_ ? dlpack::read_only : 0;
  View view = with_signed_strides(view_of_dlpack(fields));
  // A call needs one device and its stream, also for memory that all can reach.
  if (!view.device()) {
    Internal::set_device(view, fields.device_type == dlpack::cuda_managed
                                   ? Device::gpu(nb::cast<int>(adapter_.attr("gpu_of")(array)))
                                   : Device::host());
  }
  return stands_for ? Internal::unpacked(view, *stands_for) : view;
}

View Framework::describe(nb::handle array, Held& held) const {
  // A tensor with no storage shows its offset as its address. Real memory is seldom so low.
  constexpr u64 lowest_unsuspected = u64{1} << 40;
  std::optional<View> view;
  try {
    view = table_ != nullptr ? view_by_table(array) : view_by_capsule(array, held);
  } catch (const nb::python_error&) {
    // The adapter may know a better reason.
    if (!check_.is_none()) {
      check_(array);
    }
    throw;
  }
  if (!check_.is_none() && Internal::address(*view) < lowest_unsuspected) {
    check_(array);
  }
  return *view;
}

bool Framework::is_watched() const {
  return std::ranges::any_of(
      watchers_, [](nb::handle watcher) { return PyObject_IsTrue(watcher().ptr()) != 0; });
}

bool Framework::needs_gradient(nb::handle array) const {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  return !is_recording_.is_none() && array.attr(requires_grad).is(Py_True) &&
         is_recording_().is(Py_True);
}

nb::object Framework::guard_gradients(std::string_view call, const std::vector<nb::handle>& needing,
                                      const std::vector<nb::handle>& outputs) const {
  return adapter_.attr("guard_gradients")(call, needing, outputs);
}

View Framework::view_of(nb::handle array, Usage usage, bool is_watched, Held& held) const {
  if (is_watched) {
    check_(array);
  }
  View view = describe(array, held);
  if (!has_lazy_signs_ || usage == Usage::filled || !has_pending_sign(array, view.dtype())) {
    return view;
  }
  if (usage == Usage::overwritten) {
    throw ArgumentError("it is a lazily conjugated or negated view, which cannot be written");
  }
  return describe(held.emplace_back(array.attr("resolve_conj")().attr("resolve_neg")()), held);
}

void* Framework::current_stream(const Device& gpu) const {
  void* stream = nullptr;
  if (table_ != nullptr) {
    if (table_->current_stream(device_type_of(gpu), gpu.index(), &stream) != 0) {
      throw nb::python_error();
    }
  } else if (has_streams()) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    stream = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(stream_(gpu.index())));
  }
  return stream;
}

nb::object Framework::new_array(nb::handle like, const View& model, DType dtype,
                                const Dims& shape) const {
  const Device device = model.device().value_or(Device::host());
  if (allocator_.is_none()) {
    return exported(Tensor(device, dtype, shape), device);
  }
  const View dense(nullptr, dtype, shape);
  if (counts_pairs_ && dense.is_packed()) {
    const View bytes = dense.bit_cast(DType::u8);
    return allocate(device, dtype, bytes.shape(), bytes.strides());
  }
  if (shape == model.shape() && !model.is_packed() && model.strides() != dense.strides()) {
    return empty_like_(like, dtype);
  }
  return allocate(device, dtype, shape, dense.strides());
}

void* Framework::new_workspace(const Stream& stream, std::size_t bytes, Held& held) const {
  const Device& device = stream.device();
  if (allocator_.is_none() || (!allocates_for_graphs_ &&
                               Runtime::of(device).is_capturing(device.index(), stream.native()))) {
    return nullptr;
  }
  const nb::gil_scoped_acquire acquired;
  const nb::handle array =
      held.emplace_back(allocate(device, DType::u8, {static_cast<i64>(bytes)}, {1}));
  return describe(array, held).data();
}

nb::object Framework::allocate(const Device& device, DType dtype, const Dims& shape,
                               const Dims& strides) const {
  const std::pair key(device.is_gpu() ? device.index() : -1, dtype);
  auto known = allocators_.find(key);
  if (known == allocators_.end()) {
    const nb::object pair = allocator_(key.first, dtype);
    known = allocators_.try_emplace(key, pair[0], pair[1]).first;
  }
  const auto& [make, own_dtype] = known->second;
  return make(tuple_of(shape), tuple_of(strides), own_dtype);
}

nb::object Framework::finished(nb::handle like, nb::object made) const {
  return allocator_.is_none() ? adapter_.attr("adopt")(like, made) : std::move(made);
}

void Framework::note_writes(nb::handle arrays) const {
  note_writes_(arrays);
}

}  // namespace weft::detail::python
