#pragma once

#include "kernels/lines/source.hpp"
#include "kernels/reduce/reducer_text.hpp"
#include "kernels/reduce/source.hpp"

namespace weft::detail {

/// Scans, or reduces segments, by a reducer that is compiled at run time.
class ReducerLines final : public SourceLines {
 public:
  explicit ReducerLines(const std::shared_ptr<const ReducerText>& text)
      : SourceLines(text->user()->entry, text->user(), text->may_take_position()), text_(text) {}

  const ReducerText& text() const { return *text_; }

  DType check_types(LineProblem& problem, const Request& request) const override {
    return text_->promoted_for(problem, request.options);
  }

 private:
  std::string body_source(const LineVariant& variant, const Target& target,
                          std::string_view kernel_header) const override {
    ReduceVariant checked(variant.promoted, variant.outputs, variant.operands,
                          text_->may_take_position());
    checked.finish_takes_tensors = variant.kernel == LineKernel::scan;
    return reducer_probe(user(), text_->type_for(checked.inputs()), checked, target, kernel_header);
  }
  int likely_total_bytes(const Planned& work) const override {
    return text_->likely_total_bytes(work.promoted());
  }

  std::shared_ptr<const ReducerText> text_;
};

}  // namespace weft::detail
