#include "backends/hip/backend.hpp"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "backends/hip/libraries.hpp"
#include "backends/installed_file.hpp"
#include "backends/rtc_api.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail::hip {
namespace {

constexpr std::string_view triple = "amdgcn-amd-amdhsa--";

/// Asks Comgr, hipRTC's compiler library, about targets, because hipRTC crashes on an unknown one.
class KnownTargets {
 public:
  KnownTargets() : comgr_("Comgr, which hipRTC needs", comgr_path()) {
    comgr_.bind(get_metadata_, "amd_comgr_get_isa_metadata");
    comgr_.bind(destroy_metadata_, "amd_comgr_destroy_metadata");
  }

  /// Returns whether Comgr knows the processor and each of the features in `architecture`.
  bool has(const std::string& architecture) const {
    Handle metadata{};
    if (get_metadata_((std::string(triple) + architecture).c_str(), &metadata) != 0) {
      return false;
    }
    destroy_metadata_(metadata);
    return true;
  }

  std::vector<std::string> processors() const {
    int (*get_count)(std::size_t*) = nullptr;
    int (*get_name)(std::size_t, const char**) = nullptr;
    comgr_.bind(get_count, "amd_comgr_get_isa_count");
    comgr_.bind(get_name, "amd_comgr_get_isa_name");
    std::size_t count = 0;
    get_count(&count);
    std::vector<std::string> names;
    const char* name = nullptr;
    for (std::size_t i = 0; i < count && get_name(i, &name) == 0; ++i) {
      names.emplace_back(std::string_view(name).substr(triple.size()));
    }
    return names;
  }

 private:
  struct Handle {
    std::uint64_t value;
  };

  SharedLibrary comgr_;
  int (*get_metadata_)(const char*, Handle*) = nullptr;
  int (*destroy_metadata_)(Handle) = nullptr;
};

struct Hiprtc {
  /// This is opened first, since hipRTC asks for Comgr by name and may not know its folder.
  KnownTargets known;
  SharedLibrary library{"hipRTC", hiprtc_path()};
  RtcApi api{library, "hiprtc"};
};

const Hiprtc& hiprtc() {
  static const auto* const opened = new Hiprtc;
  return *opened;
}

std::vector<std::string> own_options(const CompileRequest& request) {
  std::vector<std::string> options = {"-std=c++20", "-O3", "-nostdinc", "-Wno-everything",
                                      "-Werror=return-type"};
  if (request.is_for_debugging) {
    options.insert(options.end(), {"-gline-tables-only", "-Wall"});
  }
  if (request.fast_math) {
    options.insert(options.end(),
                   {"-ffp-contract=fast", "-fno-hip-fp32-correctly-rounded-divide-sqrt"});
  } else {
    options.emplace_back("-ffp-contract=off");
  }
  return options;
}

/// Includes the options that hipRTC itself adds from the environment, since they change the code.
std::vector<std::string> all_options(const CompileRequest& request) {
  std::vector<std::string> options = own_options(request);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): weft never sets one.
  if (const char* appended = std::getenv("HIPRTC_COMPILE_OPTIONS_APPEND")) {
    options.emplace_back(appended);
  }
  return options;
}

/// Identifies the files of hipRTC and Comgr, since hipRTC reports one version in every release.
std::string identity() {
  static const auto* const known =
      new std::string(file_identity(hiprtc_path()) + file_identity(comgr_path()));
  return *known;
}

Binary compile(const CompileRequest& request) {
  const std::string& architecture = request.target.architecture;
  if (!hiprtc().known.has(architecture)) {
    throw BackendError(text_of(
        "the hipRTC at {} cannot compile for {}; it knows {}, each with only its own features",
        hiprtc().library.path(), architecture, joined(hiprtc().known.processors(), ", ")));
  }
  std::vector<std::string> options = own_options(request);
  options.push_back("--offload-arch=" + architecture);
  return hiprtc().api.compile(request.source, options, {"Code"})[0];
}

}  // namespace

constexpr Compiler compiler{all_options, identity, compile, false};

}  // namespace weft::detail::hip
