#include "kernels/common/access_writer.hpp"

#include <algorithm>
#include <vector>

#include "core/dtype_names.hpp"

namespace weft::detail {
namespace {

constexpr int word_bytes = sizeof(u32);

std::string plus(std::string_view start, int offset) {
  return offset == 0 ? std::string(start) : text_of("{} + {}", start, offset);
}

}  // namespace

AccessWriter::AccessWriter(const OperandVariant& operand, int count, bool keeps_apart,
                           AddressSpace space)
    : plan_(operand.plan), space_(space) {
  const DType dtype = operand.carried_dtype();
  stored_ = cpp_name_of(dtype);
  size_ = size_of(dtype);
  const bool is_one_value = plan_.access == Access::broadcast || plan_.access == Access::scalar;
  count_ = is_one_value ? 1 : count;
  if (plan_.access == Access::vector && count_ > 1) {
    runs_ = 1;
    run_bytes_ = count_ * size_;
    step_ = std::min<int>(plan_.access_bytes, run_bytes_);
  } else {
    runs_ = count_;
    run_bytes_ = size_;
    step_ = plan_.access_bytes < size_ ? alignment_of(dtype) : size_;
  }
  is_apart_ = keeps_apart && runs_ > 1 && size_ < word_bytes;
}

int AccessWriter::words() const {
  if (plan_.access == Access::index) {
    return 0;
  }
  return is_apart_ ? count_ : ((count_ * size_) + word_bytes - 1) / word_bytes;
}

void AccessWriter::transfer(LineWriter& writer, std::string_view verb, std::string_view words,
                            const PlaceText& place) const {
  const bool is_streamed = plan_.non_temporal && count_ * size_ == run_bytes_;
  const std::string_view policy = is_streamed ? ", has_non_temporal_access" : "";
  const bool is_shared = space_ == AddressSpace::shared;
  const int accesses = runs_ * run_bytes_ / step_;
  if (step_ < word_bytes && accesses > 1 && !is_apart_) {
    writer.line(text_of("{}_elements<{}Memory, {}, {}, {}{}>({}, {}, {});", verb,
                        is_shared ? "Shared" : "Global", runs_, run_bytes_, step_, policy,
                        place.address, runs_ > 1 ? place.stride : "0", words));
    return;
  }
  for (int access = 0; access < accesses; ++access) {
    const int run = access * step_ / run_bytes_;
    const std::string start =
        run == 0 ? place.address : text_of("{} + ({} * {})", place.address, run, place.stride);
    writer.line(text_of("{}_{}<{}{}>({}, {});", verb, is_shared ? "shared" : "global", step_,
                        policy, plus(start, access * step_ % run_bytes_),
                        plus(words, access * std::max(step_ / word_bytes, 1))));
  }
}

void AccessWriter::load(LineWriter& writer, std::string_view words, const PlaceText& place) const {
  if (plan_.access == Access::scalar) {
    for (int word = 0; word < this->words(); ++word) {
      writer.line(text_of("{}[{}] = static_cast<u32>({}.payload[{}] >> {});", words, word,
                          place.argument, word / 2, word % 2 * 32));
    }
  } else if (plan_.access != Access::index) {
    transfer(writer, "load", words, place);
    writer.line("end_loads();");
  }
}

std::string AccessWriter::position(std::string_view lane, const PlaceText& place) const {
  if (count_ % index_group != 0 || plan_.access_bytes != index_group * sizeof(i64)) {
    return text_of("static_cast<i64>({} + ({} * {}))", place.address, lane, place.stride);
  }
  // In this form the compiler sees that a group's positions have the same quotient.
  return text_of("static_cast<i64>((((({0}) / {2}) + ({1} / {2})) * {2}) | ({1} % {2}))",
                 place.address, lane, index_group);
}

std::string AccessWriter::value(std::string_view type, std::string_view words,
                                std::string_view lane, const PlaceText& place) const {
  if (plan_.access == Access::index) {
    return text_of("weft::cast<{}>({})", type, position(lane, place));
  }
  return is_apart_ ? text_of("decode_one<{}, {}>({} + {}, 0)", stored_, type, words, lane)
                   : text_of("decode_one<{}, {}>({}, {})", stored_, type, words,
                             count_ == 1 ? "0" : lane);
}

void AccessWriter::store(LineWriter& writer, std::string_view values,
                         const PlaceText& place) const {
  std::vector<std::string> encoded;
  encoded.reserve(words());
  for (int word = 0; word < words(); ++word) {
    encoded.push_back(text_of("encode_word<{}, {}>({}, {})", stored_,
                              std::clamp(word_bytes / size_, 1, count_), values, word));
  }
  writer.open("");
  writer.line(text_of("const u32 words[] = {{{}}};", joined(encoded, ", ")));
  transfer(writer, "store", "words", place);
  writer.close();
}

}  // namespace weft::detail
