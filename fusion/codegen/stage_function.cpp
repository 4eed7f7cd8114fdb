#include <cstdio>

#include "core/support/environment.hpp"
#include "fusion/codegen/emit.hpp"
#include "fusion/codegen/lines.hpp"
#include "fusion/codegen/rows/kernel.hpp"
#include "fusion/codegen/rows/needs.hpp"
#include "kernels/map/source_map.hpp"
#include "kernels/reduce/source_reduce.hpp"
#include "kernels/rows/work.hpp"

namespace weft::detail::fusion {
namespace {

class RowStage final : public RowFunction {
 public:
  RowStage(Program program, const UserSource& preamble)
      : RowFunction(fusion_name),
        program_(std::move(program)),
        needs_(needs_of(program_)),
        preamble_(std::make_shared<const UserSource>(preamble)) {}

  const RowNeeds& needs() const override { return needs_; }

  KernelSource source(const RowVariant& variant, const Target& target) const override {
    Kernel kernel = build_kernel(program_, variant);
    verify(kernel);
    synchronise(kernel);
    verify(kernel);
    if (environment().dump_ir) {
      std::fputs(print(kernel).c_str(), stderr);
    }
    const std::string head = enclose_user_text(*preamble_, target, "prelude/fused_operations",
                                               variant.on_cpu ? "rows/host_row" : "rows/gpu_row");
    return kernel_source(
        "rows", preamble_,
        head + (variant.on_cpu ? emit_cpu_kernel(kernel) : emit_gpu_kernel(kernel)), target,
        variant.fast_math);
  }

 private:
  Program program_;
  RowNeeds needs_;
  std::shared_ptr<const UserSource> preamble_;
};

}  // namespace

std::shared_ptr<const Function> make_stage_function(const Stage& stage,
                                                    const UserSource& preamble) {
  const auto after_preamble = [&](const std::string& code) {
    return std::make_shared<const UserSource>(preamble.followed_by(stage_entry, code));
  };
  switch (stage.kernel) {
    case Stage::Kernel::map:
      return std::make_shared<const SourceMap>(after_preamble(emit_map(stage.program)));
    case Stage::Kernel::reduce:
      return std::make_shared<const SourceReduce>(std::make_shared<const ReducerText>(
          after_preamble(emit_reducer(stage.program)), takes_positions(stage.program),
          std::ranges::any_of(stage.program.instructions, &Instruction::has_costly_total)));
    case Stage::Kernel::lines:
      return make_line_function(stage.program, preamble);
    default:
      return std::make_shared<const RowStage>(stage.program, preamble);
  }
}

}  // namespace weft::detail::fusion
