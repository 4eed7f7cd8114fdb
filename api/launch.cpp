#include "api/prepared.hpp"
#include "core/errors.hpp"

namespace weft {
namespace {

const detail::Prepared& checked_for(const detail::Prepared& prepared, const Stream& stream) {
  if (stream.device() != prepared.device()) {
    detail::refuse(prepared.name(), "it was prepared for {}, but the stream is on {}",
                   prepared.device().name(), stream.device().name());
  }
  return prepared;
}

}  // namespace

void Launch::operator()(const Stream& stream) const {
  checked_for(*prepared_, stream).run(stream);
}

void Launch::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs) const {
  checked_for(*prepared_, stream).run_on(&stream, outputs, inputs);
}

bool Launch::accepts(const Outputs& outputs, const Inputs& inputs) const {
  try {
    prepared_->run_on(nullptr, outputs, inputs);
    return true;
  } catch (const ArgumentError&) {
    return false;
  }
}

}  // namespace weft
