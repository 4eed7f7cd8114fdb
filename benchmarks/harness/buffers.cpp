#include "benchmarks/harness/buffers.hpp"

#include <stdexcept>
#include <utility>

#include "backends/runtime.hpp"
#include "examples/support/data.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace bench {
namespace {

using weft::DType;
using weft::detail::Kind;
using weft::detail::Runtime;

void fill_randomly(const weft::View& view, std::uint64_t seed) {
  const Kind kind = weft::detail::kind_of(view.dtype());
  const weft::View reals(view.data(), weft::detail::component_of(view.dtype()),
                         {view.size() * (kind == Kind::complex ? 2 : 1)});
  if (kind != Kind::boolean && kind != Kind::integer) {
    examples::fill_with_random_floats(reals, seed);
    return;
  }
  const weft::Stream stream(weft::Device::host());
  weft::map_indexed(stream, weft::out(reals), weft::in(), [=](std::uint64_t index) {
    const std::uint64_t bits = examples::random_bits(seed, index);
    return static_cast<float>(kind == Kind::boolean ? bits & 1 : 1 + (bits % 99));
  });
}

}  // namespace

Buffers Buffers::placeholders() {
  Buffers buffers(weft::Device::host());
  buffers.contents_ = Contents::no_memory;
  return buffers;
}

Buffers Buffers::unfilled(const weft::Device& device) {
  Buffers buffers(device);
  buffers.contents_ = Contents::unfilled;
  return buffers;
}

weft::View Buffers::unchecked(DType dtype, const weft::Dims& shape) {
  return contents_ == Contents::unfilled ? scratch(dtype, shape)
                                         : weft::View::placeholder(dtype, shape);
}

Buffers::Buffer& Buffers::add(DType dtype, const weft::Dims& shape, bool is_output) {
  const weft::Tensor tensor(device_, dtype, shape);
  const weft::Tensor copy =
      device_.is_gpu() ? weft::Tensor(weft::Device::host(), dtype, shape) : tensor;
  const auto bytes = static_cast<std::size_t>(examples::bytes_in(tensor));
  return buffers_.emplace_back(Buffer{tensor, copy, bytes, is_output, 0});
}

void Buffers::upload(const Buffer& buffer) const {
  if (device_.is_gpu()) {
    Runtime::of(device_).upload(device_.index(), buffer.tensor.data(), buffer.copy.data(),
                                buffer.bytes);
  }
}

weft::View Buffers::random(DType dtype, const weft::Dims& shape) {
  if (contents_ != Contents::checked) {
    return unchecked(dtype, shape);
  }
  const Buffer& buffer = add(dtype, shape, false);
  fill_randomly(buffer.copy, buffers_.size());
  upload(buffer);
  return buffer.tensor;
}

weft::View Buffers::output(DType dtype, const weft::Dims& shape) {
  return contents_ == Contents::checked ? add(dtype, shape, true).tensor : unchecked(dtype, shape);
}

weft::View Buffers::scratch(DType dtype, const weft::Dims& shape) {
  return scratch_.emplace_back(device_, dtype, shape);
}

std::int64_t Buffers::bytes() const {
  std::size_t total = 0;
  for (const Buffer& buffer : buffers_) {
    total += buffer.bytes;
  }
  return static_cast<std::int64_t>(total);
}

void Buffers::poison_outputs() {
  const weft::Stream stream(device_);
  for (const Buffer& buffer : buffers_) {
    if (buffer.is_output) {
      examples::poison(stream, buffer.tensor);
    }
  }
}

bool Buffers::fetch_outputs() {
  bool changed = false;
  for (Buffer& buffer : buffers_) {
    if (!buffer.is_output) {
      continue;
    }
    if (device_.is_gpu()) {
      Runtime::of(device_).download(device_.index(), buffer.copy.data(), buffer.tensor.data(),
                                    buffer.bytes);
    }
    const std::uint64_t checksum = XXH3_64bits(buffer.copy.data(), buffer.bytes);
    changed = std::exchange(buffer.checksum, checksum) != checksum || changed;
  }
  return changed;
}

const std::byte* Buffers::on_host(const weft::View& view) const {
  for (const Buffer& buffer : buffers_) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(view.data()) -
                                  reinterpret_cast<std::uintptr_t>(buffer.tensor.data());
    if (offset < buffer.bytes) {
      return buffer.copy.data<std::byte>() + offset;
    }
  }
  throw std::logic_error("the view is of no buffer of this workload");
}

}  // namespace bench
