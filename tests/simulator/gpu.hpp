#pragma once

#include <string_view>

#include "tests/simulator/machine.hpp"
#include "weft/device.hpp"

namespace test::simulator {

/// A device that takes an architecture's real plans and kernels, and runs them on a Machine.
weft::Device gpu(std::string_view architecture);

/// The machine on which this thread's launches on `device` run.
Machine& machine_of(const weft::Device& device);

}  // namespace test::simulator
