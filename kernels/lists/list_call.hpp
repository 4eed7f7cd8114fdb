// What maps and reductions over lists share.
#pragma once

#include "core/lists/operand_sets.hpp"
#include "pipeline/load_kernel.hpp"
#include "pipeline/prepared.hpp"

namespace weft::detail {

/// Refuses a view that the device is known not to reach.
void check_pointers(std::string_view call, const Device& device, const SetSpans& spans);

/// The first line of a plan.
std::string explain_sets(std::string_view function, const OperandSets& sets, const Target& target,
                         i64 launches);

/// Adds a kernel unless it is there.
void add_kernel(std::optional<KernelSource> kernel, std::vector<KernelSource>& kernels);

/// `Lists` is made from a Call, a target and its `Form`, then is loaded and run.
template <class Lists>
class PreparedLists final : public Prepared {
 public:
  PreparedLists(const Call& call, std::shared_ptr<const typename Lists::Form> form)
      : Prepared(call.name, *call.device),
        indexed_(call.takes_position),
        form_(std::move(form)),
        first_(call, device().target(), *form_) {
    check_pointers(name(), device(), first_.sets().spans());
    first_.load(device(), Compiling::allowed);
  }

  void run(const Stream& stream) const override { first_.run(stream); }

  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const override {
    Lists given({name(), outputs, inputs, indexed_, &device()}, device().target(), *form_);
    given.load(device(), Compiling::refused);
    if (stream != nullptr) {
      given.run(*stream);
    }
  }

 private:
  bool indexed_;
  std::shared_ptr<const typename Lists::Form> form_;
  Lists first_;
};

template <class Lists>
void run_lists(const Stream& stream, const Call& call, const typename Lists::Form& form) {
  Lists planned(call, stream.device().target(), form);
  planned.load(stream.device(), Compiling::allowed);
  planned.run(stream);
}

template <class Lists>
Launch prepare_lists(const Call& call, std::shared_ptr<const typename Lists::Form> form) {
  return Launch(std::make_shared<const PreparedLists<Lists>>(call, std::move(form)));
}

}  // namespace weft::detail
