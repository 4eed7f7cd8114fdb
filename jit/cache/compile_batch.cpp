#include "jit/cache/compile_batch.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "weft/error.hpp"

namespace weft::detail {
namespace {

/// Each compiler takes a few hundred megabytes.
constexpr std::size_t most_compilers = 8;

thread_local CompileBatch* open_batch = nullptr;

}  // namespace

CompileBatch::CompileBatch() : outer_(std::exchange(open_batch, this)) {}

CompileBatch::~CompileBatch() {
  open_batch = outer_;
}

void CompileBatch::note_if_open(const KernelSource& source) {
  if (open_batch != nullptr) {
    open_batch->sources_.push_back(source);
    throw Noted();
  }
}

void CompileBatch::compile() {
  open_batch = nullptr;
  std::atomic<std::size_t> next = 0;
  const auto take_turns = [&] {
    for (std::size_t own = next++; own < sources_.size(); own = next++) {
      try {
        CachedKernel::compile(sources_[own]);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): see the declaration.
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<std::size_t>({sources_.size(), most_compilers,
                                                     std::thread::hardware_concurrency()})) {
    helpers.push_back(std::async(take_turns));
  }
  take_turns();
}

}  // namespace weft::detail
