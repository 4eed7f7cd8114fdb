// The facts are the template arguments of an empty function. Every format of machine code, and PTX,
// spells its name out alike, so reading them needs no device.
#include "jit/kernel_facts.hpp"

#include <charconv>

#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {

std::string facts_record(const Target& target, bool is_reducer, int outputs, int inputs) {
  std::string facts = is_reducer ? "sizeof(weft_body::Total), weft_body::needs_elements" : "0, 0";
  for (int i = 0; i < outputs + inputs; ++i) {
    facts += text_of(",\n    weft::detail::dtype_code<weft::detail::At<{}, weft_body::{}>>",
                     i < outputs ? i : i - outputs, i < outputs ? "Results" : "Parameters");
  }
  return text_of("template <int...>\n{0} weft_facts() {{}}\ntemplate {0} weft_facts<{1}>();\n",
                 target.vendor == Vendor::cpu ? "__attribute__((used)) void" : "WEFT_KERNEL(1)",
                 facts);
}

KernelFacts read_facts(const Binary& binary) {
  constexpr std::string_view name = "weft_factsIJ";
  constexpr std::string_view number_mark = "Li";
  std::string_view code(reinterpret_cast<const char*>(binary.data()), binary.size());
  const std::size_t found = code.find(name);
  if (found == std::string_view::npos) {
    throw BackendError("the compiled code does not tell the types of its function");
  }
  code.remove_prefix(found + name.size());
  // Each is written as Li, its digits and E.
  const auto take_number = [&] {
    int number = 0;
    const char* end =
        std::from_chars(code.data() + number_mark.size(), code.data() + code.size(), number).ptr;
    code.remove_prefix(end + 1 - code.data());
    return number;
  };
  KernelFacts facts{{take_number(), take_number() != 0}, {}};
  while (code.starts_with(number_mark)) {
    facts.declared.push_back(static_cast<DType>(take_number()));
  }
  return facts;
}

}  // namespace weft::detail
