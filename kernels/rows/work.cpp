#include "kernels/rows/work.hpp"

#include "backends/host/aligned_bytes.hpp"
#include "backends/host/parallel.hpp"

namespace weft::detail {
namespace {

/// A call that is being prepared has no stream yet, so the default one stands for it.
int cluster_allowed(const RowFunction::Loaded& loaded, const RowVariant& variant,
                    const Request& request) {
  if (variant.cluster == 1) {
    return 1;
  }
  const Device& device = *request.device;
  void* const stream = request.stream != nullptr ? request.stream->native() : nullptr;
  return std::min(loaded.cluster_blocks,
                  Runtime::of(device).cluster_blocks_on(
                      device.index(), stream, loaded.kernel.handle.get(), variant.threads));
}

/// Shares the rows among threads, each with a buffer for what the kernel saves between its passes.
void run_rows_on_cpu(const void* kernel, const KernelLaunch& launch, i64 length, int saved_bytes) {
  using Kernel = void (*)(const void* arguments, u32 first, u32 end, void* buffer, i64 length);
  const auto run = reinterpret_cast<Kernel>(const_cast<void*>(kernel));
  // Each value's part of the buffer starts at a cache line, and has room for a last whole chunk.
  const i64 buffer_length = round_up(length, host::cache_line_bytes);
  host::parallel_ranges(launch.grid.blocks, launch.grid.threads, [&](i64 first, i64 end) {
    const host::AlignedBytes buffer(buffer_length * saved_bytes);
    run(launch.arguments.data(), static_cast<u32>(first), static_cast<u32>(end), buffer.data(),
        buffer_length);
  });
}

}  // namespace

WorkPointer RowFunction::bind(const Request& request) const {
  return request.make<RowWork>(*this, request);
}

const RowFunction::Loaded& RowFunction::load(const RowVariant& variant,
                                             const Request& request) const {
  return loaded_.find_or_load(name(), request, variant, [&] {
    const Device& device = *request.device;
    const CompiledKernel kernel(source(variant, request.target), device, false);
    return Loaded{kernel, Runtime::of(device).allow_largest_blocks(
                              device.index(), kernel.handle.get(), variant.threads)};
  });
}

RowWork::RowWork(const RowFunction& function, const Request& request)
    : function_(function),
      target_(request.target),
      cluster_blocks_(request.prepared == nullptr
                          ? target_.cluster_blocks
                          : static_cast<const RowWork*>(request.prepared)->cluster_blocks_),
      plan_(plan_for(request)) {
  if (const auto* first = static_cast<const RowWork*>(request.prepared)) {
    if (!first->plan_.variant().serves(plan_.variant())) {
      refuse(function.name(),
             "these rows differ too much in length, strides or alignment from the prepared ones");
    }
    code_ = first->code_;
  }
  // On a share of a GPU the driver may allow a smaller cluster, and the rows are planned again.
  while (request.device != nullptr && code_.loaded == nullptr) {
    const RowFunction::Loaded& loaded = function.load(plan_.variant(), request);
    const int allowed = cluster_allowed(loaded, plan_.variant(), request);
    if (plan_.variant().cluster <= allowed) {
      code_.loaded = loaded.kernel.handle.get();
    } else {
      cluster_blocks_ = static_cast<int>(power_of_two_below(allowed));
      plan_ = plan_for(request);
    }
  }
}

RowPlan RowWork::plan_for(const Request& request) const {
  return {request.call(function_.name()),
          request.axes,
          function_.needs(),
          target_,
          cluster_blocks_,
          request.options};
}

void RowWork::start(const Launcher& launcher, std::byte* /*workspace*/) const {
  KernelLaunch next;
  for (i64 i = 0; i < plan_.launches(); ++i) {
    plan_.write(i, next);
    if (target_.vendor == Vendor::cpu) {
      run_rows_on_cpu(code_.loaded, next, plan_.length(), function_.needs().saved_bytes);
    } else {
      launcher.start(code_, next, {&problem()});
    }
  }
}

void RowWork::describe(const Caption& caption, PlanFacts& facts) const {
  facts.explanation += plan_.explain(caption, target_);
  facts.add_kernel(*this, plan_.launches(), function_.source(plan_.variant(), target_));
  facts.add_bytes(caption);
}

}  // namespace weft::detail
