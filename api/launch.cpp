#include "weft/launch.hpp"

#include "pipeline/prepared.hpp"
#include "weft/error.hpp"

namespace weft {

void Launch::operator()(const Stream& stream) const {
  prepared_->run(stream);
}

void Launch::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs) const {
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
