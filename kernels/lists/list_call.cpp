#include "kernels/lists/list_call.hpp"

#include <algorithm>

#include "api/run_map.hpp"

namespace weft::detail {

void check_pointers(std::string_view call, const Device& device, const SetSpans& spans) {
  for (const ViewSpan& span : spans.all()) {
    for (const u64 address : {span.begin, span.end - 1}) {
      if (!Runtime::of(device).can_reach(device.index(), address)) {
        refuse_unreachable(call, operand_label(span.name.use, span.name.position, span.name.set),
                           address, device);
      }
    }
  }
}

std::string explain_sets(std::string_view function, const OperandSets& sets, const Target& target,
                         i64 launches) {
  return text_of("{} on {}: {} with {} in all{}\n", function, target.architecture,
                 counted(sets.size(), "set"), counted(sets.elements(), "element"),
                 target.vendor == Vendor::cpu
                     ? ", one after another"
                     : text_of(", in {} {}", launches, launches == 1 ? "launch" : "launches"));
}

void add_kernel(std::optional<KernelSource> kernel, std::vector<KernelSource>& kernels) {
  if (kernel && std::ranges::none_of(kernels, [&](const KernelSource& known) {
        return known.request.source == kernel->request.source;
      })) {
    kernels.push_back(std::move(*kernel));
  }
}

}  // namespace weft::detail
