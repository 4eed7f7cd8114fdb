// Line kernels that are compiled at run time.
#pragma once

#include "kernels/common/generated_text.hpp"
#include "kernels/lines/work.hpp"

namespace weft::detail {

/// Everything but the user's text that a line kernel's source depends on.
struct LineVariant {
  explicit LineVariant(const LineProvider::Planned& work);

  friend bool operator==(const LineVariant&, const LineVariant&) = default;

  LineKernel kernel;
  DType promoted;
  bool fast_math;
  bool is_across = false;
  bool is_wide = false;
  bool is_wave_across = false;
  int vector;
  int threads;
  int input_bytes;
  int outputs;
  OperandVariants operands;
  /// If there are selectors, this has each operand's selection and then each selector's flags.
  InlineVector<u32, max_problem_operands> selection;
};

/// Puts a family's kernel after source that defines a body.
class SourceLines : public LineProvider {
 public:
  LineWalk plan(const LineProblem& problem, const Request& request, Scope /*scope*/) const final {
    return walk_for_source(problem, request.target, request.options);
  }
  Code load(const Planned& work, const Request& request) const final;
  std::optional<KernelSource> source(const Planned& work) const final {
    return source_of(LineVariant(work), work.target());
  }

 protected:
  SourceLines(std::string_view name, std::shared_ptr<const UserSource> user, bool takes_position)
      : LineProvider(name, takes_position), user_(std::move(user)) {}

  const UserSource& user() const { return *user_; }
  /// Returns source that includes `kernel_header`, defines `weft_body`, and records its facts.
  virtual std::string body_source(const LineVariant& variant, const Target& target,
                                  std::string_view kernel_header) const = 0;
  /// Returns the size of a total as far as it is known with no compiler.
  virtual int likely_total_bytes(const Planned& work) const = 0;

 private:
  KernelSource source_of(const LineVariant& variant, const Target& target) const;

  std::shared_ptr<const UserSource> user_;
  LoadedKernels<LineVariant> loaded_;
};

/// Takes text that weft wrote, whose entry is a body already.
class OwnLines : public SourceLines {
 public:
  OwnLines(std::string_view name, std::shared_ptr<const UserSource> text, int total_bytes)
      : SourceLines(name, std::move(text), false), total_bytes_(total_bytes) {}

  DType check_types(LineProblem& /*problem*/, const Request& /*request*/) const final {
    return unused_t;
  }

 private:
  std::string body_source(const LineVariant& variant, const Target& target,
                          std::string_view kernel_header) const final;
  int likely_total_bytes(const Planned& /*work*/) const final { return total_bytes_; }

  int total_bytes_;
};

}  // namespace weft::detail
