#include "pipeline/prepared.hpp"

#include <cstring>

#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "pipeline/memory_checks.hpp"

namespace weft::detail {

Prepared::Prepared(std::shared_ptr<const Function> function, const Device& device,
                   const Given& given)
    : first_(std::move(function), given, device.target(), &device, Purpose::prepare),
      has_temporaries_(given.options.workspace || first_.work().temporary_bytes() == 0) {
  const Work& work = first_.work();
  check_workspace_for(first_.function()->name(), first_.request(), work);
  check_pointers(first_.function()->name(), first_.request(), work);

  const std::optional<Workspace>& workspace = given.options.workspace;
  if (!device.is_gpu() || work.is_empty() || environment().sync || environment().dump_plan ||
      (!workspace && work.temporary_bytes() + work.workspace_bytes() != 0)) {
    return;
  }
  work.start(
      Launcher(stored_),
      workspace ? static_cast<std::byte*>(workspace->data) + work.temporary_bytes() : nullptr);
  if (stored_.size() == Launcher::most_stored) {
    stored_.clear();
  } else if (stored_.size() == 1) {
    patchable_ = work.patchable();
  }
}

void Prepared::check_device(const Stream& stream) const {
  if (const Device& device = *first_.request().device; stream.device() != device) {
    refuse(first_.function()->name(), "it was prepared for {}, but the stream is on {}",
           device.name(), stream.device().name());
  }
}

void Prepared::run(const Stream& stream) const {
  check_device(stream);
  if (!stored_.empty()) {
    for (const auto& [code, launch] : stored_) {
      Launcher(stream).start(code, launch);
    }
  } else if (has_temporaries_) {
    execute(first_.function()->name(), first_.request(), first_.work(), stream);
  } else {
    run_on(&stream, first_.request().outputs, first_.request().inputs);
  }
}

void Prepared::run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const {
  if (stream != nullptr) {
    check_device(*stream);
    if (patchable_.problem != nullptr && try_to_patch(*stream, outputs, inputs)) {
      return;
    }
  }
  const Request& first = first_.request();
  bind_and_run(*first_.function(), {{outputs, inputs, first.axes, first.options},
                                    first.target,
                                    Purpose::rerun,
                                    first.device,
                                    nullptr,
                                    stream,
                                    &first_.work()});
}

bool Prepared::try_to_patch(const Stream& stream, const Outputs& outputs,
                            const Inputs& inputs) const {
  Payloads payloads;
  if (!find_new_payloads(first_.request(), *patchable_.problem, outputs, inputs, payloads)) {
    return false;
  }
  const auto& [code, stored] = stored_[0];
  KernelLaunch patched;
  patched.grid = stored.grid;
  std::copy_n(stored.arguments.begin(), stored.used_bytes, patched.arguments.begin());
  std::byte* place = patched.arguments.data() + patchable_.header_bytes;
  for (const Payload& payload : payloads) {
    std::memcpy(place, payload.data(), sizeof(payload));
    place += sizeof(OperandArgument);
  }
  Launcher(stream).start(code, patched);
  return true;
}

}  // namespace weft::detail
