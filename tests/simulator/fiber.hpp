#pragma once

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <functional>
#include <span>

namespace test::simulator {

/// A function that can be left and resumed, with each switch of stacks told to AddressSanitizer.
class Fiber {
 public:
  /// The function must have returned before the fiber is destroyed.
  Fiber(std::span<std::byte> stack, std::function<void()> function);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;

  /// Runs the function until it suspends or returns.
  void resume();
  /// From within the function.
  void suspend();

 private:
  std::span<std::byte> stack_;
  std::function<void()> function_;
  boost::context::fiber inside_;
  boost::context::fiber outside_;
  const void* outer_stack_ = nullptr;
  std::size_t outer_stack_bytes_ = 0;
};

}  // namespace test::simulator
