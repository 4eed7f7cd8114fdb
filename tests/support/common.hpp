// What most tests include, precompiled once.
#pragma once

#include <filesystem>
#include <thread>

#include "tests/support/devices.hpp"
#include "tests/support/plans.hpp"
#include "tests/support/reductions.hpp"
