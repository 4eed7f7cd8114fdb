// The Function of a Fusion, and those that are derived from it for its gradients.
#include <bit>
#include <map>

#include "api/saving.hpp"
#include "core/signature.hpp"
#include "core/support/append_only_list.hpp"
#include "python/src/function.hpp"

namespace weft::detail::python {
namespace {

/// A kernel holds a row of up to so many elements in registers, and then computes its statistics
/// again with no more traffic. That spares each call the arrays to save them in.
constexpr i64 longest_recomputed_row = 8192;

class FusedFunction final : public Function {
 public:
  FusedFunction(std::string_view name, const Options& options, Fusion fusion,
                std::optional<std::vector<bool>> wanted = std::nullopt)
      : Function(name, options), fusion_(std::move(fusion)), wanted_(std::move(wanted)) {}

  std::vector<ResultType> results(const Call& call, const Device& /*device*/,
                                  Request& /*request*/) const override {
    return fusion_.results(call.inputs);
  }
  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    fusion_(stream, given.outputs(), given.inputs(), request.options);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return fusion_.plan(target, given.outputs(), given.inputs(), request.options);
  }
  i64 draws(const Inputs& inputs) const override { return fusion_.draws(inputs); }
  Outline outline(const Inputs& inputs) const override { return outline_of(fusion_, inputs); }

  bool has_backward() const override { return true; }
  const std::vector<bool>* wanted_gradients() const override {
    return wanted_ ? &*wanted_ : nullptr;
  }
  const Function* backward(int inputs, u32 wanted, u32 statistics) const override {
    return &derived(inputs, wanted, statistics);
  }

  Saving saving(const Inputs& inputs, u32 wanted, bool may_add_results) const override {
    const Savable savable = savable_of(inputs, wanted);
    const u32 statistics =
        may_add_results && !wanted_ ? worth_saving(inputs, savable.statistics) : 0;
    return {statistics == 0 ? this : &derived(inputs.size(), std::nullopt, statistics),
            savable.inputs, statistics};
  }

 private:
  struct KnownSavable {
    InputSignature signature;
    u32 wanted;
    Savable savable;
  };

  /// With no `wanted` gradients, it is the forward function that also gives the statistics.
  const FusedFunction& derived(int inputs, std::optional<u32> wanted, u32 statistics) const {
    std::unique_ptr<FusedFunction>& known = derived_[{inputs, wanted, statistics}];
    if (known == nullptr) {
      std::vector<bool> each;
      for (int i = 0; wanted && i < std::min(inputs, max_operands); ++i) {
        each.push_back((*wanted >> i & 1) != 0);
      }
      known = std::make_unique<FusedFunction>(
          name(), options_for(in()),
          with_statistics(fusion_, inputs, statistics, wanted.has_value()),
          wanted ? std::optional(each) : std::nullopt);
    }
    return *known;
  }

  Savable savable_of(const Inputs& inputs, u32 wanted) const {
    const InputSignature signature = signature_of(inputs);
    const KnownSavable* known = savables_.find([&](const KnownSavable& one) {
      return one.wanted == wanted && one.signature == signature;
    });
    if (known != nullptr) {
      return known->savable;
    }
    const Savable found = [&] {
      const nb::gil_scoped_release released;
      return savable_for(fusion_, inputs, wanted);
    }();
    return savables_.add({signature, wanted, found}).savable;
  }

  /// Returns those of the `offered` statistics that are far smaller than the largest input.
  u32 worth_saving(const Inputs& inputs, u32 offered) const {
    i64 largest = 0;
    for (const Operand& input : inputs) {
      if (role_of(input) == Role::list || index_of(input) != nullptr) {
        return 0;
      }
      largest = std::max<i64>(largest, role_of(input) == Role::tensor ? input.view().size() : 0);
    }
    if (offered == 0 || largest <= longest_recomputed_row) {
      return 0;
    }
    const Fusion& giving_all = derived(inputs.size(), std::nullopt, offered).fusion_;
    const nb::gil_scoped_release released;
    const std::vector<ResultType> types = giving_all.results(inputs);
    auto type = types.end() - std::popcount(offered);
    u32 chosen = 0;
    for (u32 rest = offered; rest != 0; rest &= rest - 1) {
      const i64 elements = std::max<i64>(BufferLayout((type++)->shape).size(), 1);
      chosen |= largest / elements > longest_recomputed_row ? 1U << std::countr_zero(rest) : 0;
    }
    return chosen;
  }

  Fusion fusion_;
  /// Only a backward function has these.
  std::optional<std::vector<bool>> wanted_;
  // The GIL guards the rest.
  mutable std::map<std::tuple<int, std::optional<u32>, u32>, std::unique_ptr<FusedFunction>>
      derived_;
  mutable AppendOnlyList<KnownSavable> savables_;
};

}  // namespace

std::unique_ptr<Function> make_fused_function(std::string_view name, nb::handle trace,
                                              const Options& options) {
  // The library copies a function without the GIL, so no copy may count a Python reference.
  const auto weak = std::make_shared<const nb::weakref>(trace);
  const Fusion fusion(name, [weak](std::span<const Value> inputs) {
    const nb::gil_scoped_acquire acquired;
    return nb::cast<std::vector<Value>>((*weak)()(std::vector(inputs.begin(), inputs.end())));
  });
  return std::make_unique<FusedFunction>(name, options, fusion);
}

}  // namespace weft::detail::python
