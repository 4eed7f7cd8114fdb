// Makes the C++ compiler a GPU compiler for the simulator. It comes first in each lambda source.
#pragma once

#include "tests/simulator/primitives.hpp"
// The primitives must be declared before these.
#include "tests/simulator/machine.hpp"

namespace weft::detail {

template <class... Parameters>
const char* launch_with_user_runtime(void (*kernel)(Parameters...), Grid grid, void* stream,
                                     void** parameters) {
  static_cast<test::simulator::Machine*>(stream)->run(grid,
                                                      [&] { call_kernel(kernel, parameters); });
  return nullptr;
}

}  // namespace weft::detail
