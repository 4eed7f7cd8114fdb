#include "fusion/stage_kernel.hpp"

#include "core/internal.hpp"
#include "fusion/codegen/emit.hpp"
#include "weft/jit_map.hpp"
#include "weft/jit_reduce.hpp"

namespace weft::detail::fusion {
namespace {

template <class Function>
Function compiled_from(const UserSource& preamble, const std::string& code) {
  return Internal::from_own_source<Function>(std::make_shared<const UserSource>(
      stage_entry, preamble.text + code, preamble.minds_nan_signs));
}

class MapStage final : public StageKernel {
 public:
  explicit MapStage(JitMap map) : map_(std::move(map)) {}

  void run(const Stream& stream, const StageCall& call) const override {
    map_(stream, call.outputs, call.inputs, call.options);
  }
  Launch prepare(const Device& device, const StageCall& call) const override {
    return map_.prepare(device, call.outputs, call.inputs, call.options);
  }
  Plan plan(const Target& target, const StageCall& call) const override {
    return map_.plan(target, call.outputs, call.inputs, call.options);
  }

 private:
  JitMap map_;
};

class ReduceStage final : public StageKernel {
 public:
  explicit ReduceStage(JitReduce reduce) : reduce_(std::move(reduce)) {}

  void run(const Stream& stream, const StageCall& call) const override {
    reduce_(stream, call.outputs, call.inputs, call.axes, call.options);
  }
  Launch prepare(const Device& device, const StageCall& call) const override {
    return reduce_.prepare(device, call.outputs, call.inputs, call.axes, call.options);
  }
  Plan plan(const Target& target, const StageCall& call) const override {
    return reduce_.plan(target, call.outputs, call.inputs, call.axes, call.options);
  }

 private:
  JitReduce reduce_;
};

}  // namespace

std::shared_ptr<const StageKernel> make_stage_kernel(const Stage& stage,
                                                     const UserSource& preamble) {
  switch (stage.kernel) {
    case Stage::Kernel::map:
      return std::make_shared<const MapStage>(
          compiled_from<JitMap>(preamble, emit_map(stage.program)));
    case Stage::Kernel::reduce:
      return std::make_shared<const ReduceStage>(
          compiled_from<JitReduce>(preamble, emit_reducer(stage.program)));
    default:
      return make_row_kernel(stage.program, preamble);
  }
}

}  // namespace weft::detail::fusion
