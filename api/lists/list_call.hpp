// What maps and reductions over lists share.
#pragma once

#include "api/load_kernel.hpp"
#include "api/prepared.hpp"
#include "core/lists/operand_sets.hpp"

namespace weft::detail {

/// Refuses a view that the device is known not to reach.
void check_pointers(std::string_view call, const Device& device, const SetSpans& spans);

/// The first line of a plan.
std::string explain_sets(std::string_view function, const OperandSets& sets, const Target& target,
                         i64 launches);

/// Adds a kernel unless it is there.
void add_kernel(std::optional<KernelSource> kernel, std::vector<KernelSource>& kernels);

/// `Call` is made from a MapCall, a target and its `Form`, then is loaded and run.
template <class Call>
class PreparedLists final : public Prepared {
 public:
  PreparedLists(const MapCall& call, std::shared_ptr<const typename Call::Form> form)
      : Prepared(call.name, *call.device),
        indexed_(call.indexed),
        form_(std::move(form)),
        first_(call, device().target(), *form_) {
    check_pointers(name(), device(), first_.sets().spans());
    first_.load(device(), Compiling::allowed);
  }

  void run(const Stream& stream) const override { first_.run(stream); }

  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const override {
    Call given({name(), outputs, inputs, indexed_, &device()}, device().target(), *form_);
    given.load(device(), Compiling::refused);
    if (stream != nullptr) {
      given.run(*stream);
    }
  }

 private:
  bool indexed_;
  std::shared_ptr<const typename Call::Form> form_;
  Call first_;
};

template <class Call>
void run_lists(const Stream& stream, const MapCall& call, const typename Call::Form& form) {
  Call planned(call, stream.device().target(), form);
  planned.load(stream.device(), Compiling::allowed);
  planned.run(stream);
}

template <class Call>
Launch prepare_lists(const MapCall& call, std::shared_ptr<const typename Call::Form> form) {
  return Launch(std::make_shared<const PreparedLists<Call>>(call, std::move(form)));
}

}  // namespace weft::detail
