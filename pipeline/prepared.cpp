#include "pipeline/prepared.hpp"

#include <cstring>

#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "pipeline/memory_checks.hpp"
#include "pipeline/owned_stream.hpp"
#include "pipeline/relocation.hpp"

namespace weft::detail {

Prepared::Prepared(std::shared_ptr<const Function> function, const Device& device,
                   const Given& given)
    : first_(std::move(function), given, device.target(), &device, Purpose::prepare) {
  const Work& work = first_.work();
  check_workspace(first_.function()->name(), first_.request(), work.all_workspace_bytes());
  check_pointers(first_.function()->name(), first_.request(), work);
  if (!device.is_gpu() || work.is_empty() || environment().sync || environment().dump_plan) {
    return;
  }
  if (given.options.workspace || work.all_workspace_bytes() == 0) {
    stored_ = write_launches(given.options.workspace.value_or(Workspace{}));
    patchable_ = stored_.size() == 1 ? work.patchable() : Work::Patchable{};
  } else {
    store_for_any_workspace(work.all_workspace_bytes());
  }
}

StoredLaunches Prepared::write_launches(Workspace workspace) const {
  const Request& first = first_.request();
  Options options = first.options;
  options.workspace = workspace;
  std::pmr::monotonic_buffer_resource memory;
  // Work with temporaries has their addresses in it, so it is made again for this workspace.
  const WorkPointer placed =
      first_.work().temporary_bytes() == 0
          ? nullptr
          : first_.function()->bind({{first.outputs, first.inputs, first.axes, options},
                                     first.target,
                                     Purpose::rerun,
                                     first.device,
                                     &memory,
                                     nullptr,
                                     &first_.work()});
  const Work& work = placed ? *placed : first_.work();
  StoredLaunches launches;
  work.start(Launcher(launches), static_cast<std::byte*>(workspace.data) + work.temporary_bytes());
  return launches.size() < Launcher::most_stored ? launches : StoredLaunches{};
}

void Prepared::store_for_any_workspace(std::size_t bytes) {
  stored_ = write_launches({bit_cast<void*>(trial_addresses[0]), bytes});
  const StoredLaunches moved = write_launches({bit_cast<void*>(trial_addresses[1]), bytes});
  if (std::ranges::any_of(stored_, [](const auto& one) {
        return one.second.arguments.size() != max_argument_bytes;
      })) {
    stored_.clear();
  }
  for (std::size_t i = 0; i < stored_.size(); ++i) {
    relocations_.push_back(make_relative(stored_[i].second.arguments, moved[i].second.arguments));
  }
}

void Prepared::start_relocated(const Stream& stream) const {
  const WorkspaceLease workspace(stream, first_.work().all_workspace_bytes(), std::nullopt, 0);
  KernelLaunch next;
  for (std::size_t i = 0; i < stored_.size(); ++i) {
    const auto& [code, stored] = stored_[i];
    next.grid = stored.grid;
    std::ranges::copy(stored.arguments, next.arguments.begin());
    relocate(next.arguments, relocations_[i], reinterpret_cast<u64>(workspace.data()));
    Launcher(stream).start(code, next);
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
  if (!relocations_.empty()) {
    start_relocated(stream);
  } else if (!stored_.empty()) {
    for (const auto& [code, launch] : stored_) {
      Launcher(stream).start(code, launch);
    }
  } else if (first_.request().options.workspace || first_.work().temporary_bytes() == 0) {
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
