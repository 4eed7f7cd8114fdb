#include "tests/simulator/fiber.hpp"

#include <sanitizer/asan_interface.h>
#include <sanitizer/common_interface_defs.h>

#include <utility>

namespace test::simulator {
namespace {

namespace context = boost::context;

struct BorrowedStack {
  std::span<std::byte> stack;

  context::stack_context allocate() const {
    context::stack_context described;
    described.size = stack.size();
    described.sp = stack.data() + stack.size();
    return described;
  }

  /// A fiber's outermost frames never return, and would leave their guard bytes poisoned.
  void deallocate(context::stack_context& /*described*/) const {
    const std::span top = stack.last(4096);
    __asan_unpoison_memory_region(top.data(), top.size());
  }
};

}  // namespace

Fiber::Fiber(std::span<std::byte> stack, std::function<void()> function)
    : stack_(stack),
      function_(std::move(function)),
      inside_(std::allocator_arg, BorrowedStack{stack}, [this](context::fiber&& outside) {
        __sanitizer_finish_switch_fiber(nullptr, &outer_stack_, &outer_stack_bytes_);
        outside_ = std::move(outside);
        function_();
        __sanitizer_start_switch_fiber(nullptr, outer_stack_, outer_stack_bytes_);
        return std::move(outside_);
      }) {}

void Fiber::resume() {
  void* saved = nullptr;
  __sanitizer_start_switch_fiber(&saved, stack_.data(), stack_.size());
  inside_ = std::move(inside_).resume();
  __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
}

void Fiber::suspend() {
  void* saved = nullptr;
  __sanitizer_start_switch_fiber(&saved, outer_stack_, outer_stack_bytes_);
  outside_ = std::move(outside_).resume();
  __sanitizer_finish_switch_fiber(saved, &outer_stack_, &outer_stack_bytes_);
}

}  // namespace test::simulator
