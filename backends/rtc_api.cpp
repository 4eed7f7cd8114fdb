#include "backends/rtc_api.hpp"

#include <algorithm>
#include <memory>

#include "core/support/environment.hpp"
#include "core/support/text.hpp"
#include "jit/debugging.hpp"
#include "jit/headers/pruning.hpp"
#include "weft/error.hpp"

namespace weft::detail {
namespace {

constexpr int status_source_error = 6;

}  // namespace

RtcApi::RtcApi(const SharedLibrary& library, std::string_view prefix)
    : library_(library), prefix_(prefix) {
  library.bind(create_, (prefix_ + "CreateProgram").c_str());
  library.bind(compile_, (prefix_ + "CompileProgram").c_str());
  library.bind(destroy_, (prefix_ + "DestroyProgram").c_str());
  library.bind(error_text_, (prefix_ + "GetErrorString").c_str());
}

void RtcApi::check(int status, std::string_view call) const {
  if (status != 0) {
    throw BackendError(text_of("{}{} failed: {}", prefix_, call, error_text_(status)));
  }
}

Binary RtcApi::fetch(Program program, std::string_view what) const {
  int (*get_size)(Program, std::size_t*) = nullptr;
  int (*get)(Program, void*) = nullptr;
  library_.bind(get_size, text_of("{}Get{}Size", prefix_, what).c_str());
  library_.bind(get, text_of("{}Get{}", prefix_, what).c_str());
  std::size_t size = 0;
  check(get_size(program, &size), "GetSize");
  Binary bytes(size);
  if (size != 0) {
    check(get(program, bytes.data()), "Get");
  }
  return bytes;
}

std::vector<Binary> RtcApi::compile(const std::string& source,
                                    const std::vector<std::string>& options,
                                    std::initializer_list<std::string_view> outputs) const {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  const std::vector<PrunedHeader> headers = headers_for(source);
  for (const PrunedHeader& header : headers) {
    names.push_back(header.name);
    texts.push_back(header.text.c_str());
  }
  Program program = nullptr;
  check(create_(&program, source.c_str(), "weft_kernel.cu", static_cast<int>(names.size()),
                texts.data(), names.data()),
        "CreateProgram");
  const std::unique_ptr<Program, int (*)(Program*)> owner(&program, destroy_);

  std::vector<const char*> arguments(options.size());
  std::transform(options.begin(), options.end(), arguments.begin(),
                 [](const std::string& option) { return option.c_str(); });
  const int status = compile_(program, static_cast<int>(arguments.size()), arguments.data());
  const Binary log_bytes = fetch(program, "ProgramLog");
  std::string log(reinterpret_cast<const char*>(log_bytes.data()), log_bytes.size());
  std::erase(log, '\0');
  if (status == 0) {
    print_warnings(log);
    std::vector<Binary> fetched;
    for (const std::string_view output : outputs) {
      fetched.push_back(fetch(program, output));
    }
    return fetched;
  }
  if (status == status_source_error && log.empty()) {
    throw BackendError(text_of(
        "{}CompileProgram failed and gave no reason, as it does if it cannot write its temporary "
        "files (TMPDIR is \"{}\")",
        prefix_, process_variable("TMPDIR")));
  }
  if (status == status_source_error) {
    throw CompileError("the source does not compile", log);
  }
  throw BackendError(text_of("{}CompileProgram failed: {}\n{}", prefix_, error_text_(status), log));
}

}  // namespace weft::detail
