#include <dlfcn.h>

#include <algorithm>
#include <clocale>
#include <filesystem>
#include <memory>

#include "backends/cuda/backend.hpp"
#include "backends/cuda/ptxas_faults.hpp"
#include "backends/installed_file.hpp"
#include "backends/rtc_api.hpp"
#include "core/support/environment.hpp"
#include "core/support/pinned.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail::cuda {
namespace {

constexpr const char* missing_return_is_an_error = "--diag-error=117,940";
constexpr const char* line_information = "--generate-line-info";

constexpr std::string_view nvrtc_description =
    "NVRTC, which compiles source text for NVIDIA GPUs (WEFT_NVRTC_LIBRARY may name it)";

std::string find_nvrtc() {
  std::vector<std::string> names = {"libnvrtc.so.13", "libnvrtc.so.12"};
  std::vector<std::string> toolkits = {"/usr/local/cuda/lib64"};
#ifdef WEFT_NVRTC_NAME
  // The toolkit that weft was built with is likelier to suit the driver than another one.
  std::erase(names, WEFT_NVRTC_NAME);
  names.insert(names.begin(), WEFT_NVRTC_NAME);
  toolkits.insert(toolkits.begin(), WEFT_NVRTC_FOLDER);
#endif
  // If pip has installed both, CUDA 12's comes first, since its code suits either driver.
  return find_library({nvrtc_description, std::move(names), process_variable("WEFT_NVRTC_LIBRARY"),
                       package_folders({"nvidia/cuda_nvrtc/lib", "nvidia/cu13/lib"}),
                       std::move(toolkits)});
}

/// The first answer is kept, so that the cache's keys name the file that compiles.
const std::string& nvrtc_path() {
  static const auto* const path = new std::string(find_nvrtc());
  return *path;
}

/// Returns the path of a second library, which each release of NVRTC opens by name.
std::filesystem::path builtins_beside(const std::string& nvrtc, int major, int minor) {
  return std::filesystem::weakly_canonical(nvrtc).replace_filename(
      text_of("libnvrtc-builtins.so.{}.{}", major, minor));
}

struct Nvrtc {
  Nvrtc() : library(nvrtc_description, nvrtc_path()), api(library, "nvrtc") {
    int (*get_version)(int*, int*) = nullptr;
    library.bind(get_version, "nvrtcVersion");
    get_version(&major, &minor);

    int (*get_count)(int*) = nullptr;
    int (*get_architectures)(int*) = nullptr;
    library.bind(get_count, "nvrtcGetNumSupportedArchs");
    library.bind(get_architectures, "nvrtcGetSupportedArchs");
    int count = 0;
    get_count(&count);
    architectures.resize(count);
    get_architectures(architectures.data());

    // NVRTC would not find this if its folder is off the loader's path. If it is not here either,
    // NVRTC's own search and message follow.
    dlopen(builtins_beside(nvrtc_path(), major, minor).c_str(), RTLD_NOW | RTLD_LOCAL);
  }

  bool at_least(int wanted_major, int wanted_minor) const {
    return std::pair(major, minor) >= std::pair(wanted_major, wanted_minor);
  }

  SharedLibrary library;
  RtcApi api;
  int major = 0;
  int minor = 0;
  /// The architectures that this NVRTC supports, in rising order.
  std::vector<int> architectures;
};

const Nvrtc& nvrtc() {
  static const auto* const opened = new Nvrtc;
  return *opened;
}

/// Restores the thread's locale, which some releases of NVRTC change.
class LocaleGuard : Pinned {
 public:
  ~LocaleGuard() { uselocale(saved_); }

 private:
  locale_t saved_ = uselocale(nullptr);
};

std::string architecture_to_compile(const CompileRequest& request) {
  const std::vector<int>& known = nvrtc().architectures;
  const int number = architecture_number(request.target.architecture);
  if (std::binary_search(known.begin(), known.end(), number)) {
    // From sm_100 on, only code for that very architecture has the conversions of e2m1.
    return number >= 100 ? text_of("sm_{}a", number) : request.target.architecture;
  }
  const auto later = std::upper_bound(known.begin(), known.end(), number);
  if (request.allow_portable_code && later != known.begin()) {
    return text_of("compute_{}", later[-1]);
  }
  throw BackendError(text_of("NVRTC {}.{} cannot compile for {}; it knows sm_{}", nvrtc().major,
                             nvrtc().minor, request.target.architecture, joined(known, ", sm_")));
}

std::vector<std::string> code_options(const CompileRequest& request) {
  if (request.fast_math) {
    return {"--std=c++20", "--use_fast_math", "--ftz=false"};
  }
  return {"--std=c++20", "--fmad=false"};
}

std::string identity() {
  static const auto* const known = new std::string(file_identity(nvrtc_path()));
  return *known;
}

/// NVRTC takes no PTX, and the driver may be too old for this NVRTC's. So the PTX goes in as inline
/// assembly, which ends the function around it and then starts another.
std::string source_that_is(std::string_view ptx) {
  const std::size_t header_end = ptx.find('\n', ptx.find(".address_size"));
  return text_of(
      "__global__ void weft_before() {{ asm volatile(R\"ptx(ret; }}{} .func weft_after() "
      "{{)ptx\"); }}",
      ptx.substr(header_end));
}

Binary compile(const CompileRequest& request) {
  const std::string architecture = architecture_to_compile(request);
  std::vector<std::string> options = code_options(request);
  options.insert(options.end(),
                 {"--gpu-architecture=" + architecture, "--device-as-default-execution-space",
                  "--no-source-include", "--modify-stack-limit=false",
                  request.is_for_debugging ? line_information : "--disable-warnings",
                  missing_return_is_an_error});
  if (nvrtc().at_least(12, 4)) {
    options.emplace_back("--minimal");
  }
  if (nvrtc().at_least(12, 9)) {
    // NVRTC's own cache would start the driver.
    options.emplace_back("--no-cache");
  }
  const LocaleGuard locale;
  const std::string_view output = architecture.starts_with("sm_") ? "CUBIN" : "PTX";
  const std::vector<Binary> made = nvrtc().api.compile(request.source, options, {output, "PTX"});
  const std::optional<std::string> mended =
      avoid_ptxas_faults(reinterpret_cast<const char*>(made[1].data()),
                         architecture_number(request.target.architecture));
  // The PTX has its own line information.
  std::erase(options, line_information);
  return mended ? nvrtc().api.compile(source_that_is(*mended), options, {output})[0] : made[0];
}

}  // namespace

bool nvrtc_is_at_most_12(int minor) {
  try {
    const std::string path = find_nvrtc();
    // A folder may hold several releases, so the library's real name is best. pip's has no version
    // in it.
    const std::string name = std::filesystem::weakly_canonical(path).filename();
    for (; minor >= 0; --minor) {
      if (name == "libnvrtc.so.12" ? std::filesystem::exists(builtins_beside(path, 12, minor))
                                   : name.starts_with(text_of("libnvrtc.so.12.{}.", minor))) {
        return true;
      }
    }
    return false;
  } catch (const BackendError&) {
    // Plans and shipped kernels need no NVRTC.
    return false;
  }
}

constexpr Compiler compiler{code_options, identity, compile, false};

}  // namespace weft::detail::cuda
