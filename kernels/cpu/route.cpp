#include "kernels/cpu/route.hpp"

#include <cstring>
#include <utility>

#include "core/conversions.hpp"
#include "core/packing.hpp"
#include "core/support/integers.hpp"

namespace weft::detail::host {
namespace {

std::byte* take_bytes(std::byte*& arena, i64 bytes) {
  return std::exchange(arena, arena + round_up(bytes, BlockBuffers::alignment));
}

}  // namespace

Route::Route(const ProblemOperand& given, DType kernel_dtype, BlockStrides block_strides)
    : operand(&given),
      strides(block_strides),
      stored_size(size_of(given.dtype)),
      kernel_size(size_of(kernel_dtype)) {
  if (given.dtype != kernel_dtype) {
    convert = given.use == Use::output ? conversion_loop(kernel_dtype, given.dtype)
                                       : conversion_loop(given.dtype, kernel_dtype);
  }
}

BlockBuffers::BlockBuffers(const Route& route, i64 capacity, std::byte*& arena)
    : route_(route),
      stored_(take_bytes(arena, capacity * route.stored_size)),
      converted_(route.convert == nullptr ? stored_
                                          : take_bytes(arena, capacity * route.kernel_size)) {}

void BlockBuffers::write_indices() const {
  auto* index = reinterpret_cast<i64*>(stored_);
  for (i64 row = 0; row < block_.rows; ++row) {
    const i64 first = static_cast<i64>(address_) + (row * route_.strides.row);
    for (i64 column = 0; column < block_.columns; ++column) {
      *index++ = first + (column * route_.strides.column);
    }
  }
}

void* BlockBuffers::stage_input() const {
  const ProblemOperand& operand = *route_.operand;
  const bool is_dense = route_.is_dense(block_);
  std::byte* dense = is_dense ? pointer_to(address_) : stored_;
  if (operand.use == Use::index) {
    write_indices();
  } else if (operand.is_packed) {
    for (i64 row = 0; row < block_.rows; ++row) {
      unpack_elements(dense + (row * block_.columns), address_ + (row * route_.strides.row),
                      route_.strides.column, block_.columns);
    }
  } else if (!is_dense) {
    const std::byte* source = operand.is_tensor()
                                  ? pointer_to(address_)
                                  : reinterpret_cast<const std::byte*>(operand.payload.data());
    gather(dense, source, route_.strides, block_, route_.stored_size);
  }
  if (route_.convert == nullptr) {
    return dense;
  }
  convert_elements(route_.convert, dense, converted_, block_.count());
  return converted_;
}

void* BlockBuffers::place_output() const {
  const bool direct = route_.is_dense(block_) && route_.convert == nullptr && !route_.is_streamed &&
                      !route_.is_also_input;
  return direct ? pointer_to(address_) : converted_;
}

void BlockBuffers::write_back() const {
  if (placed_ != converted_) {
    return;
  }
  std::byte* target = pointer_to(address_);
  const i64 count = block_.count();
  const bool is_dense = route_.is_dense(block_);
  if (route_.convert != nullptr) {
    const bool direct = is_dense && !route_.is_streamed;
    convert_elements(route_.convert, converted_, direct ? target : stored_, count);
    if (direct) {
      return;
    }
  }
  if (route_.operand->is_packed) {
    for (i64 row = 0; row < block_.rows; ++row) {
      pack_elements(address_ + (row * route_.strides.row), stored_ + (row * block_.columns),
                    block_.columns);
    }
  } else if (!is_dense) {
    scatter(target, stored_, route_.strides, block_, route_.stored_size);
  } else if (route_.is_streamed) {
    stream_out(target, stored_, count * route_.stored_size);
  } else {
    std::memcpy(target, stored_, count * route_.stored_size);
  }
}

}  // namespace weft::detail::host
