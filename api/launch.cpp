#include "core/support/errors.hpp"
#include "pipeline/prepared.hpp"

namespace weft {
namespace {

void check_stream(const detail::Prepared& prepared, const Stream& stream) {
  if (stream.device() != prepared.device()) {
    detail::refuse(prepared.name(), "it was prepared for {}, but the stream is on {}",
                   prepared.device().name(), stream.device().name());
  }
}

}  // namespace

void Launch::operator()(const Stream& stream) const {
  check_stream(*prepared_, stream);
  prepared_->run(stream);
}

void Launch::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs) const {
  check_stream(*prepared_, stream);
  prepared_->run_on(&stream, outputs, inputs);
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
