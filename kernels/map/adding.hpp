// A map in source text whose one output is indexed and accumulated. It becomes a sort of the
// indices and a sum of each run of equal ones, or for single integers a tally.
#pragma once

#include "kernels/lines/source.hpp"

namespace weft::detail {

class AddingMap final : public SourceLines {
 public:
  explicit AddingMap(const std::shared_ptr<const UserSource>& user)
      : SourceLines(user->entry, user, false) {}

  /// Whether it can do a map's whole call.
  static bool serves(const Request& request);

  WorkPointer bind(const Request& request) const override;
  DType check_types(LineProblem& problem, const Request& request) const override;

 private:
  std::string body_source(const LineVariant& variant, const Target& target,
                          std::string_view kernel_header) const override;
  int likely_total_bytes(const Planned& work) const override {
    return size_of(compute_dtype(work.problem().operands[0].dtype));
  }
};

}  // namespace weft::detail
