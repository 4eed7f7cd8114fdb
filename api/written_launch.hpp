// A prepared call that is one launch on a GPU keeps that launch's arguments.
#pragma once

#include "backends/runtime.hpp"
#include "kernels/map/launches.hpp"
#include "pipeline/known_layout.hpp"
#include "weft/stream.hpp"

namespace weft::detail {

class WrittenLaunch {
 public:
  /// Not where the environment asks for work around each call.
  static bool is_allowed_on(const Device& device);

  /// `launches` has one. Its operands follow a header of `header_bytes`.
  template <class Launches>
  WrittenLaunch(const Call& call, const Launches& launches, std::size_t header_bytes,
                GpuKernel kernel, const void* function)
      : layout_(call.outputs, call.inputs),
        header_bytes_(header_bytes),
        kernel_(kernel),
        function_(function),
        launch_() {
    launches.write(0, launch_);
  }

  void start(const Stream& stream) const { start(stream, launch_); }

  /// Does nothing and gives false, unless the operands differ from those of `problem` only in their
  /// addresses and scalars.
  bool try_to_start(const Stream& stream, const Problem& problem, const Outputs& outputs,
                    const Inputs& inputs) const;

 private:
  void start(const Stream& stream, const KernelLaunch& launch) const;

  KnownLayout layout_;
  std::size_t header_bytes_;
  GpuKernel kernel_;
  const void* function_;
  KernelLaunch launch_;
};

}  // namespace weft::detail
