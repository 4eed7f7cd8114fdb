// Compiles the kernels of one call side by side.
#pragma once

#include <exception>
#include <vector>

#include "core/support/pinned.hpp"
#include "jit/cache/kernel_cache.hpp"

namespace weft::detail {

/// While it lives, a kernel that its thread would have to compile is noted here instead, and
/// `Noted` is thrown. So a call whose kernels are all at hand pays nothing for it.
class CompileBatch : Pinned {
 public:
  struct Noted : std::exception {};

  CompileBatch();
  ~CompileBatch();

  /// Returns only if this thread has no batch.
  static void note_if_open(const KernelSource& source);

  /// Ends the batch, and compiles what it has. A failure is left for the kernel's next use to meet.
  void compile();

 private:
  CompileBatch* outer_;
  std::vector<KernelSource> sources_;
};

}  // namespace weft::detail
