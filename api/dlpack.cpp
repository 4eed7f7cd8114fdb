#include "core/dlpack.hpp"

#include "core/dtype_names.hpp"
#include "core/internal.hpp"
#include "core/packing.hpp"
#include "core/support/errors.hpp"
#include "weft/interop.hpp"
#include "weft/version.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view dlpack_call = "from_dlpack";

/// Whether each of its elements is a byte with two numbers, as PyTorch's fp4 is.
bool has_pairs(const DlpackFields& tensor) {
  return tensor.bits == 4 && tensor.lanes == 2;
}

DType dtype_in(const DlpackFields& tensor) {
  for (int code = 0; code < dtype_count && (tensor.lanes == 1 || has_pairs(tensor)); ++code) {
    const auto dtype = static_cast<DType>(code);
    if (info_of(dtype).dlpack_code == tensor.type_code && bits_of(dtype) == tensor.bits) {
      return dtype;
    }
  }
  refuse(dlpack_call, "weft has no dtype for type code {} with {} and {}", tensor.type_code,
         counted(tensor.bits, "bit"), counted(tensor.lanes, "lane"));
}

Device gpu_of(std::string_view vendor, int index) {
  if (backend() != vendor) {
    refuse(dlpack_call, "it is on a {} GPU, but weft was built with WEFT_BACKEND={}", vendor,
           backend());
  }
  return Device::gpu(index);
}

std::optional<Device> device_in(const DlpackFields& tensor) {
  switch (tensor.device_type) {
    case dlpack::cpu:
      return Device::host();
    case dlpack::cuda:
      return gpu_of("CUDA", tensor.device_id);
    case dlpack::rocm:
      return gpu_of("HIP", tensor.device_id);
    // The CPU and every GPU can reach these.
    case dlpack::cuda_pinned:
    case dlpack::rocm_pinned:
    case dlpack::cuda_managed:
      return std::nullopt;
    default:
      refuse(dlpack_call, "its device type {} is not the CPU, CUDA or ROCm", tensor.device_type);
  }
}

UntypedPointer first_element(const DlpackFields& tensor) {
  auto address = reinterpret_cast<u64>(tensor.data);
  if (address != 0 && __builtin_add_overflow(address, tensor.byte_offset, &address)) {
    refuse(dlpack_call, "its byte offset {} overflows the address space", tensor.byte_offset);
  }
  UntypedPointer first(reinterpret_cast<void*>(address));  // NOLINT(performance-no-int-to-ptr)
  // A copy is read-only too, because what is written to it would be lost.
  first.read_only = (tensor.flags & (dlpack::read_only | dlpack::is_copied)) != 0;
  return first;
}

}  // namespace

void check_dlpack_version(std::uint32_t major) {
  if (major != dlpack::major_version) {
    refuse(dlpack_call, "its major version is {}, but weft reads version {}", major,
           dlpack::major_version);
  }
}

View view_of_dlpack(const DlpackFields& tensor) {
  if (tensor.rank < 0 || tensor.rank > max_rank) {
    refuse(dlpack_call, "its rank is {}, but must be from 0 to {}", tensor.rank, max_rank);
  }
  if (tensor.rank != 0 && tensor.shape == nullptr) {
    refuse(dlpack_call, "its rank is {}, but its shape is null", tensor.rank);
  }
  const Dims shape = std::span(tensor.shape, tensor.rank);
  View view = tensor.strides == nullptr ? View(first_element(tensor), dtype_in(tensor), shape)
                                        : View(first_element(tensor), dtype_in(tensor), shape,
                                               std::span(tensor.strides, tensor.rank));
  Internal::set_device(view, device_in(tensor));
  if (has_pairs(tensor)) {
    return packed_in(dlpack_call, Internal::unpacked(view, DType::u8), view.dtype());
  }
  return (tensor.flags & dlpack::is_padded) != 0 ? Internal::unpacked(view) : view;
}

}  // namespace weft::detail
