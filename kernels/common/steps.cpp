#include "kernels/common/steps.hpp"

#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "core/overlap/footprints.hpp"
#include "core/traffic.hpp"
#include "kernels/map/source_map.hpp"

namespace weft::detail {
namespace {

const SourceMap* built_in_map(std::string_view entry, std::string_view source) {
  return new SourceMap(std::make_shared<const UserSource>("weft", entry, source));
}

/// Integers add as unsigned ones, so that they wrap.
const SourceMap& summing_map() {
  static const SourceMap* const map = built_in_map("add", R"(template <class T> T add(T a, T b) {
  if constexpr (weft::detail::is_integer<T>) {
    return static_cast<T>(static_cast<unsigned long long>(a) + static_cast<unsigned long long>(b));
  } else {
    return static_cast<T>(a + b);
  }
})");
  return *map;
}

bool is_whole(const Operand& operand) {
  return role_of(operand) == Role::whole;
}

/// Returns the type and the shape of the temporary that an operand needs, if it needs one.
std::optional<ResultType> temporary_for(std::string_view call, const Request& request,
                                        const Storages& storages, bool is_output, int position) {
  const Operand& operand = is_output ? request.outputs[position] : request.inputs[position];
  if (storages.is_map && is_output && Internal::is_accumulated(operand)) {
    return ResultType{compute_dtype(operand.view().dtype()), operand.view().shape()};
  }
  if (storages.is_map && !is_output && is_whole(operand)) {
    const View& view = Internal::sets(operand)[0];
    if (contains(rare_dtypes, view.dtype())) {
      return ResultType{compute_dtype(view.dtype()), view.shape()};
    }
    const bool is_dense = view.size() == 0 ||
                          BufferLayout(view.shape(), view.strides()) == BufferLayout(view.shape());
    return is_dense ? std::nullopt : std::optional(ResultType{view.dtype(), view.shape()});
  }
  // Any other function refuses an accumulated output.
  const std::optional<DType> dtype =
      Internal::is_accumulated(operand)
          ? std::nullopt
          : converted_dtype(call, request, storages, is_output, position);
  return dtype ? std::optional(ResultType{*dtype, operand.view().shape()}) : std::nullopt;
}

/// Calls `visit(is_output, position, type)` for each operand that needs a temporary, inputs first.
void for_each_temporary(std::string_view call, const Request& request, const Storages& storages,
                        const auto& visit) {
  for (const bool is_output : {false, true}) {
    for (int i = 0; i < (is_output ? request.outputs.size() : request.inputs.size()); ++i) {
      if (const std::optional<ResultType> type =
              temporary_for(call, request, storages, is_output, i)) {
        visit(is_output, i, *type);
      }
    }
  }
}

i64 room_for(std::string_view name, const ResultType& type) {
  constexpr i64 alignment = 256;
  // The product is far enough from overflow for a sum of them.
  constexpr i64 margin = i64{2} * max_operands;
  return round_up(
      checked_product(name, element_count(name, type.shape), margin * size_of(type.dtype)) / margin,
      alignment);
}

void check_wholes(const Call& call) {
  OverlapTest test(call.name);
  for (int i = 0; i < call.inputs.size(); ++i) {
    if (!is_whole(call.inputs[i])) {
      continue;
    }
    const ViewFootprint whole(call, Internal::sets(call.inputs[i])[0], {Use::input, i});
    const auto check_apart = [&](const View& view, ViewName name) {
      const ViewFootprint output(call, view, name);
      if (output.operand().has_memory && whole.operand().has_memory) {
        ProblemOperand read = whole.operand();
        read.use = Use::whole;
        test.check_apart(output.footprint(), {read, whole.footprint().extents});
      }
    };
    for (int j = 0; j < call.outputs.size(); ++j) {
      const Operand& output = call.outputs[j];
      if (role_of(output) == Role::tensor) {
        check_apart(reachable_view(output), {Use::output, j});
      }
      for (int set = 0; role_of(output) == Role::list && set < std::ssize(Internal::sets(output));
           ++set) {
        check_apart(Internal::sets(output)[set], {Use::output, j, set});
      }
    }
  }
}

}  // namespace

const Function& copying_map() {
  static const SourceMap* const map =
      built_in_map("copy", "template <class T> T copy(T x) { return x; }");
  return *map;
}

bool CallSteps::is_needed(const Function& function, const Request& request,
                          const Storages& storages) {
  bool needs_them = (storages.is_map && (any_is_accumulated(request.outputs) ||
                                         std::ranges::any_of(request.inputs, is_whole))) ||
                    (request.prepared != nullptr && typeid(*request.prepared) == typeid(CallSteps));
  if (has_rare_dtype(request)) {
    for_each_temporary(function.name(), request, storages,
                       [&](auto&&... /*which*/) { needs_them = true; });
  }
  return needs_them;
}

CallSteps::CallSteps(const Function& function, const Request& request, const Storages& storages,
                     WorkPointer (*bind_own)(const Function&, const Request&))
    : name_(function.name()), own_options_(request.options), steps_(request.memory) {
  own_options_.compute_type = std::nullopt;
  const Call call = request.call(name_);
  check_operand_count(call);
  check_wholes(call);
  const bool accumulates = any_is_accumulated(request.outputs);
  if (accumulates && any_is_list(request.outputs, request.inputs)) {
    refuse(name_, "an output is accumulated, which a call with lists does not allow");
  }
  // The function's own checks will not see the operands that temporaries stand for.
  const bool is_checked_here =
      (accumulates || has_rare_dtype(request)) && !any_is_list(request.outputs, request.inputs);
  if (is_checked_here) {
    Footprints(call).check_overlap();
    if (request.axes.offsets) {
      const ViewFootprint checked(call, *request.axes.offsets, {Use::selector, -1});
    }
  }
  for_each_temporary(name_, request, storages,
                     [&](bool /*is_output*/, int /*position*/, const ResultType& type) {
                       temporary_bytes_ += room_for(name_, type);
                     });
  std::byte* next = temporaries_.find(name_, request, temporary_bytes_);

  Inputs inputs = request.inputs;
  Outputs outputs = request.outputs;
  InlineVector<int, max_operands> replaced_outputs;
  for_each_temporary(name_, request, storages, [&](bool is_output, int i, const ResultType& type) {
    const View dense =
        Internal::unpacked(next == nullptr ? View::placeholder(type.dtype, type.shape)
                                           : View(std::exchange(next, next + room_for(name_, type)),
                                                  type.dtype, type.shape));
    if (!is_output) {
      const bool was_whole = is_whole(inputs[i]);
      add_step(request, copying_map(), out(dense),
               in(was_whole ? Internal::sets(inputs[i])[0] : inputs[i].view()));
      inputs[i] = was_whole ? Internal::whole(dense) : Operand(dense);
      return;
    }
    // Where an input's index is out of range the map writes nothing, and so nothing must be added.
    if (Internal::is_accumulated(outputs[i]) && std::ranges::any_of(inputs, index_of)) {
      add_step(request, copying_map(), out(dense), in(-0.0));
    }
    outputs[i] = dense;
    replaced_outputs.push_back(i);
  });
  Request own = request.for_step(outputs, inputs, request.axes, prepared_step(request, nullptr));
  own.is_memory_checked = request.is_memory_checked || is_checked_here;
  own.is_stage = request.is_stage;
  steps_.push_back({nullptr, bind_own(function, own), bytes_moved(outputs, inputs)});
  for (const int i : replaced_outputs) {
    const Operand& given = request.outputs[i];
    if (Internal::is_accumulated(given) && index_of(given) == nullptr) {
      add_step(request, summing_map(), out(Internal::accumulated(given, false)),
               in(given.view(), outputs[i]));
    } else {
      add_step(request, copying_map(), out(given), in(outputs[i]));
    }
  }
}

const Work* CallSteps::prepared_step(const Request& request, const Function* function) const {
  const auto* prepared = dynamic_cast<const CallSteps*>(request.prepared);
  const std::size_t step = steps_.size();
  if (request.prepared != nullptr && (prepared == nullptr || step >= prepared->steps_.size() ||
                                      prepared->steps_[step].function != function)) {
    refuse(name_, "these operands need other kernels than the prepared ones");
  }
  return prepared != nullptr ? prepared->steps_[step].work.get() : nullptr;
}

void CallSteps::add_step(const Request& request, const Function& function, const Outputs& outputs,
                         const Inputs& inputs) {
  const Request step{{outputs, inputs, request.axes, own_options_},
                     request.target,
                     request.purpose,
                     request.device,
                     request.memory,
                     request.stream,
                     prepared_step(request, &function),
                     true};
  steps_.push_back({&function, function.bind(step), bytes_moved(outputs, inputs)});
}

bool CallSteps::is_empty() const {
  return std::ranges::find(steps_, nullptr, &Step::function)->work->is_empty();
}

std::size_t CallSteps::workspace_bytes() const {
  std::size_t most = 0;
  for (const Step& step : steps_) {
    most = std::max(most, step.work->workspace_bytes());
  }
  return most;
}

void CallSteps::start(const Launcher& launcher, std::byte* workspace) const {
  for (const Step& step : steps_) {
    if (!step.work->is_empty()) {
      step.work->start(launcher, workspace);
    }
  }
}

void CallSteps::describe(const Caption& /*caption*/, PlanFacts& facts) const {
  for (const Step& step : steps_) {
    step.work->describe({"", {}, step.bytes_moved, ""}, facts);
  }
}

}  // namespace weft::detail
