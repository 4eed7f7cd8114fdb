#include "kernels/map/adding.hpp"

#include "core/broadcast.hpp"
#include "core/dtype_names.hpp"
#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "kernels/lines/segments.hpp"
#include "kernels/lines/tally.hpp"
#include "kernels/map/source.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view keys_source = R"(struct weft_keys {
  using Total = long long;
  using Parameters = weft::detail::List<long long>;
  using Results = weft::detail::List<>;
  using MapInputs = weft::detail::Indices<0>;
  using FinishInputs = weft::detail::Indices<>;
  static constexpr bool needs_elements = false;
  static constexpr unsigned offset_outputs = 0;
  explicit weft_keys(const void*) {}
  Total identity() const { return 0; }
  Total map(long long key) const { return key; }
  Total combine(Total a, Total) const { return a; }
  int finish(Total, long long) const { return 0; }
};)";

/// Sorts the indices of every accumulated output.
const OwnLines& index_sorter() {
  static const auto* const sorter = new OwnLines(
      "accumulated", std::make_shared<const UserSource>("weft_keys", std::string(keys_source)),
      sizeof(i64));
  return *sorter;
}

/// Returns the inputs that follow the map's own: a tally's keys, and then the table.
int added_inputs(LineKernel kernel) {
  return kernel == LineKernel::tally ? 2 : 1;
}

}  // namespace

bool AddingMap::serves(const Request& request) {
  const auto is_plain = [](const Operand& input) {
    return role_of(input) != Role::whole && role_of(input) != Role::list &&
           !input.view().is_packed();
  };
  return request.outputs.size() == 1 && Internal::is_accumulated(request.outputs[0]) &&
         index_of(request.outputs[0]) != nullptr && request.inputs.size() + 3 <= max_operands &&
         std::ranges::all_of(request.inputs, is_plain);
}

WorkPointer AddingMap::bind(const Request& request) const {
  const Operand& given = request.outputs[0];
  // The call's checks are those of a scatter.
  make_problem({name(), out(Internal::accumulated(given, false)), request.inputs, false,
                request.is_memory_checked ? nullptr : request.device});
  const Selector& index = *index_of(given);
  const Dims& shape = given.view().shape();
  const std::span<const Selector> masks = Internal::selectors(given).subspan(1);
  const Outputs outputs =
      out(masks.empty() ? Operand(given.view())
                        : Internal::with_selectors(given.view(), {masks.begin(), masks.end()}));
  const Dims key_shape = with_ones(shape, ~i64{index.axes});
  const View keys = Internal::with_layout(index.view, key_shape, index.view.strides(), 0);
  Lines lines{LineKernel::tally, shape, index.axes, given.view().size() == 0 ? 0 : index.extent,
              index.stride};

  const auto check_prepared = [&]<class Made>(Identity<Made> /*kind*/) {
    if (request.prepared != nullptr && typeid(*request.prepared) != typeid(Made)) {
      refuse(name(), "these operands need other kernels than the prepared ones");
    }
  };
  const DType dtype = given.view().dtype();
  if (request.target.vendor != Vendor::cpu && kind_of(dtype) == Kind::integer &&
      size_of(dtype) >= 4 && key_shape == shape) {
    const Inputs inputs = in(request.inputs, keys, given.view());
    const Request step = request.for_step(outputs, inputs, request.axes, request.prepared);
    if (const LineProblem problem = make_line_problem(call_of(step), lines);
        problem.line_rank == 1 && problem.selectors == 0) {
      check_prepared(Identity<TallyWork>{});
      return request.make<TallyWork>(*this, step, lines);
    }
  }
  check_prepared(Identity<SegmentWork>{});
  lines.kernel = LineKernel::sorted_segments;
  const Work* const prepared_sort = request.prepared != nullptr
                                        ? static_cast<const SegmentWork*>(request.prepared)->sort()
                                        : nullptr;
  // NOLINTNEXTLINE(misc-const-correctness): it is moved below.
  WorkPointer sort = request.make<SortWork>(
      index_sorter(), request.for_step(out(), in(keys), request.axes, prepared_sort), key_shape,
      lines.results, 0U);
  return request.make<SegmentWork>(
      *this,
      request.for_step(outputs, in(request.inputs, given.view()), request.axes, request.prepared),
      lines, std::move(sort));
}

DType AddingMap::check_types(LineProblem& problem, const Request& request) const {
  if (user().is_own) {
    return unused_t;
  }
  Problem own;
  for (int i = 0; i < problem.values() - added_inputs(problem.kernel); ++i) {
    own.operands.push_back(problem.operands[i]);
  }
  return choose_promoted_type(name(), own, request.options.compute_type);
}

std::string AddingMap::body_source(const LineVariant& variant, const Target& target,
                                   std::string_view kernel_header) const {
  OperandVariants own;
  for (int i = 0; i < variant.operands.size() - added_inputs(variant.kernel); ++i) {
    own.push_back(variant.operands[i]);
  }
  return text_of(
      "{}using weft_adding = weft::detail::AddingBody<weft_body, {}, "
      "weft::detail::List<{}>>;\n#define weft_body weft_adding\n{}",
      checked_body(user(), {variant.promoted, 1, own}, target, kernel_header),
      cpp_name_of(own[0].dtype), variant.kernel == LineKernel::tally ? "unsigned long long" : "",
      facts_record(target, true, 1, own.size() - 1));
}

}  // namespace weft::detail
