#include "kernels/map/steps.hpp"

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

const SourceMap& copying_map() {
  static const SourceMap* const map =
      built_in_map("copy", "template <class T> T copy(T x) { return x; }");
  return *map;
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
std::optional<ResultType> temporary_for(const Operand& operand, bool is_output) {
  if (is_output && Internal::is_accumulated(operand)) {
    return ResultType{compute_dtype(operand.view().dtype()), operand.view().shape()};
  }
  if (is_output || !is_whole(operand)) {
    return std::nullopt;
  }
  const View& view = Internal::sets(operand)[0];
  const bool is_dense =
      view.size() == 0 || BufferLayout(view.shape(), view.strides()) == BufferLayout(view.shape());
  return is_dense ? std::nullopt : std::optional(ResultType{view.dtype(), view.shape()});
}

i64 room_for(std::string_view name, const ResultType& type) {
  constexpr i64 alignment = 256;
  // The product is far enough from overflow for a sum of them.
  return round_up(checked_product(name, element_count(name, type.shape),
                                  2 * max_operands * size_of(type.dtype)) /
                      (2 * max_operands),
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

bool MapSteps::is_needed(const Request& request) {
  return any_is_accumulated(request.outputs) || std::ranges::any_of(request.inputs, is_whole) ||
         (request.prepared != nullptr && typeid(*request.prepared) == typeid(MapSteps));
}

MapSteps::MapSteps(const Function& function, const Request& request,
                   WorkPointer (*bind_map)(const Function&, const Request&))
    : name_(function.name()), own_options_(request.options), steps_(request.memory) {
  own_options_.compute_type = std::nullopt;
  const Call call = request.call(name_);
  check_operand_count(call);
  check_wholes(call);
  const bool accumulates = any_is_accumulated(request.outputs);
  if (accumulates && any_is_list(request.outputs, request.inputs)) {
    refuse(name_, "an output is accumulated, which a call with lists does not allow");
  }
  if (accumulates) {
    Footprints(call).check_overlap();
  }
  const auto add_room = [&](const auto& operands, bool are_outputs) {
    for (const Operand& operand : operands) {
      const std::optional<ResultType> type = temporary_for(operand, are_outputs);
      temporary_bytes_ += type ? room_for(name_, *type) : 0;
    }
  };
  add_room(request.inputs, false);
  add_room(request.outputs, true);
  std::byte* next = temporaries_.find(name_, request, temporary_bytes_);
  const auto take = [&](const ResultType& type) {
    return next == nullptr
               ? View::placeholder(type.dtype, type.shape)
               : View(std::exchange(next, next + room_for(name_, type)), type.dtype, type.shape);
  };

  Inputs inputs = request.inputs;
  for (int i = 0; i < inputs.size(); ++i) {
    if (const std::optional<ResultType> type = temporary_for(inputs[i], false)) {
      const View dense = take(*type);
      add_step(request, copying_map(), out(dense), in(Internal::sets(inputs[i])[0]));
      inputs[i] = Internal::whole(dense);
    }
  }
  Outputs outputs = request.outputs;
  for (int i = 0; i < outputs.size(); ++i) {
    if (const std::optional<ResultType> type = temporary_for(outputs[i], true)) {
      outputs[i] = take(*type);
      // Where an input's index is out of range the map writes nothing, and so nothing must be
      // added.
      if (std::ranges::any_of(inputs, index_of)) {
        add_step(request, copying_map(), out(outputs[i]), in(-0.0));
      }
    }
  }
  Request own = request.for_step(outputs, inputs, request.axes, prepared_step(request, nullptr));
  own.is_stage = request.is_stage || accumulates;
  steps_.push_back({nullptr, bind_map(function, own), bytes_moved(outputs, inputs)});
  for (int i = 0; i < outputs.size(); ++i) {
    const Operand& given = request.outputs[i];
    if (Internal::is_accumulated(given) && index_of(given) != nullptr) {
      add_step(request, copying_map(), out(given), in(outputs[i]));
    } else if (Internal::is_accumulated(given)) {
      add_step(request, summing_map(), out(Internal::accumulated(given, false)),
               in(given.view(), outputs[i]));
    }
  }
}

const Work* MapSteps::prepared_step(const Request& request, const Function* function) const {
  const auto* prepared = dynamic_cast<const MapSteps*>(request.prepared);
  const std::size_t step = steps_.size();
  if (request.prepared != nullptr && (prepared == nullptr || step >= prepared->steps_.size() ||
                                      prepared->steps_[step].function != function)) {
    refuse(name_, "these operands need other kernels than the prepared ones");
  }
  return prepared != nullptr ? prepared->steps_[step].work.get() : nullptr;
}

void MapSteps::add_step(const Request& request, const Function& function, const Outputs& outputs,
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

bool MapSteps::is_empty() const {
  return std::ranges::find(steps_, nullptr, &Step::function)->work->is_empty();
}

std::size_t MapSteps::workspace_bytes() const {
  std::size_t most = 0;
  for (const Step& step : steps_) {
    most = std::max(most, step.work->workspace_bytes());
  }
  return most;
}

void MapSteps::start(const Launcher& launcher, std::byte* workspace) const {
  for (const Step& step : steps_) {
    if (!step.work->is_empty()) {
      step.work->start(launcher, workspace);
    }
  }
}

void MapSteps::describe(const Caption& /*caption*/, PlanFacts& facts) const {
  for (const Step& step : steps_) {
    step.work->describe({"", {}, step.bytes_moved, ""}, facts);
  }
}

}  // namespace weft::detail
