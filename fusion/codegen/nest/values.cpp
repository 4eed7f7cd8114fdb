#include "fusion/codegen/nest/values.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/dtype_names.hpp"
#include "core/support/integers.hpp"
#include "core/support/text.hpp"
#include "fusion/nest/tiling.hpp"

namespace weft::detail::fusion {
namespace {

/// A distance of up to so many elements is taken to come from the expression, and not an extent.
constexpr i64 nearby = 64;
/// Inputs that stay in the cache are loaded only as they are used, if they take more than this.
constexpr int most_cached_bytes_ahead = 160;
/// This is about the size of the second-level cache of recent NVIDIA GPUs.
constexpr i64 cache_bytes = 48 << 20;
/// A reducer takes at most so many values at once.
constexpr i64 longest_batch = 32;

/// Returns the first constant near `wanted` and its source. `make` gives that for a new one.
std::pair<i64, std::string> anchor_near(std::map<i64, std::string>& anchors, i64 wanted,
                                        const auto& make) {
  auto found = anchors.lower_bound(wanted - nearby);
  if (found == anchors.end() || found->first > wanted + nearby) {
    found = anchors.emplace(wanted, make()).first;
  }
  return *found;
}

std::string plus(const std::string& sum, i64 distance) {
  return distance == 0 ? sum : text_of("({} + {})", sum, distance);
}

}  // namespace

std::string lanes_of(DType type, std::span<const std::string> values) {
  return text_of("weft::detail::Lanes<{}, {}>{{{{{}}}}}", cpp_name_of(type), values.size(),
                 joined(values, ", "));
}

std::string only_if(const std::string& condition) {
  return condition.empty() ? "" : text_of("if ({}) ", condition);
}

std::string NestSource::room_for(int team, int total_bytes, bool is_in_loop) {
  if (team <= target.wave_size) {
    return "0";
  }
  const int bytes = threads / target.wave_size * total_bytes;
  const int first = take_room(is_in_loop ? 2 * bytes : bytes);
  return is_in_loop ? text_of("{} + turn % 2 * {}", first, bytes) : text_of("{}", first);
}

ValueWriter::ValueWriter(NestSource& source, const ThreadWork& work, const Windows& windows)
    : source_(source),
      writer_(source.writer),
      arguments_(source.arguments),
      work_(work),
      program_(work.program),
      windows_(windows),
      is_scalar_written_(program_.scalars.size()),
      is_window_written_(windows.loads.size()) {
  for (int number = 0; number < std::ssize(windows.loads); ++number) {
    for (int place = 0; place < windows.loads[number].elements; ++place) {
      members_[windows.loads[number].members[place]] = {number, place};
    }
  }
}

std::string ValueWriter::define_index(const std::string& code) {
  writer_.line(text_of("const {} i{} = {};", work_.on_cpu() ? "long long" : "int", names_, code));
  return text_of("i{}", names_++);
}

std::string ValueWriter::atom(int id) {
  if (const auto known = atoms_.find(id); known != atoms_.end()) {
    return known->second;
  }
  return atoms_[id] = define_index(code_of(program_.algebra[id]));
}

std::string ValueWriter::code_of(const Atom& own) {
  if (own.kind == Atom::Kind::variable) {
    constexpr std::array names = {"item", "first", "step"};
    const i64 digit = own.number - static_cast<int>(Variable::digit);
    return digit < 0 ? names.at(own.number) : text_of("digit{}", digit);
  }
  if (own.kind == Atom::Kind::value) {
    return scalar(static_cast<int>(own.number));
  }
  const std::string a = index(own.a);
  if (own.kind == Atom::Kind::quotient || own.kind == Atom::Kind::remainder) {
    const bool is_quotient = own.kind == Atom::Kind::quotient;
    if (const auto divisor = static_cast<u64>(own.number); std::has_single_bit(divisor)) {
      return is_quotient ? text_of("{} >> {}", a, std::countr_zero(divisor))
                         : text_of("{} & {}", a, divisor - 1);
    }
    if (!is_quotient) {
      const std::string times = index(own.b);
      return text_of("{} - {} * {}", a, times, arguments_.number(own.number));
    }
    const Divider divider = Divider::by(static_cast<u32>(own.number));
    const std::string multiplier = arguments_.passed(divider.multiplier);
    return text_of("weft::detail::quotient_of({}, {}, {})", a, multiplier,
                   arguments_.passed(divider.shift));
  }
  const std::string b = index(own.b);
  if (own.kind == Atom::Kind::choice) {
    return text_of("{} < 0 ? {} : 0", a, b);
  }
  // The form of an integer's minimum matters to ptxas, so it is left to the device headers.
  return text_of("weft::detail::extreme<{}, false, {}>({}, {})", own.kind == Atom::Kind::maximum,
                 work_.on_cpu() ? "long long" : "int", a, b);
}

std::string ValueWriter::sum_of(const std::vector<Term>& terms) {
  if (terms.empty()) {
    return "0";
  }
  if (const auto known = sums_.find(terms); known != sums_.end()) {
    return known->second;
  }
  // No partial sum may overflow, in whatever order the compiler takes them.
  i64 reach = 0;
  std::vector<std::string> products;
  for (const auto [id, coefficient] : terms) {
    const Range range = program_.algebra[id].range;
    reach += std::abs(coefficient) * std::max(-range.lowest, range.highest);
    products.push_back(atom(id));
    products.back() += coefficient == 1 ? "" : " * " + arguments_.factor(coefficient);
  }
  if (reach > Algebra::reach) {
    throw Unfit();
  }
  const bool is_atom = terms.size() == 1 && terms[0].coefficient == 1;
  return sums_[terms] = is_atom ? products[0] : define_index(joined(products, " + "));
}

std::string ValueWriter::index(const Affine& x) {
  const Range range = program_.algebra.range_of(x);
  if (std::max({-range.lowest, range.highest, std::abs(x.constant)}) > Algebra::reach) {
    throw Unfit();
  }
  if (x.is_constant()) {
    return arguments_.number(x.constant);
  }
  std::string sum = sum_of(x.terms);
  if (x.constant == 0) {
    return sum;
  }
  const auto [anchor, name] = anchor_near(anchors_[x.terms], x.constant, [&] {
    return define_index(text_of("{} + {}", sum, arguments_.number(x.constant)));
  });
  return plus(name, x.constant - anchor);
}

std::vector<std::string> ValueWriter::tests(const std::vector<Affine>& guards) {
  std::vector<std::string> result;
  for (const Affine& guard : guards) {
    if (program_.algebra.range_of(guard).highest >= 0) {
      result.push_back(index(guard) + " < 0");
    }
  }
  return result;
}

std::string ValueWriter::location(const Stored& memory, bool is_written, const Affine& offset,
                                  int access_bytes) {
  const std::string sum = sum_of(offset.terms);
  const auto address = [&](i64 element) {
    return arguments_.address(memory, is_written, element, access_bytes);
  };
  const i64 anchor = anchor_near(addresses_[{memory.buffer, offset.terms}], offset.constant, [] {
                       return "";
                     }).first;
  return text_of("{}, {}",
                 plus(address(anchor), (offset.constant - anchor) * size_of(memory.dtype)), sum);
}

/// Where a segment only just overflows the second-level cache, an input that it reads once should
/// make room for its outputs. On larger ones this was measured to lose.
bool ValueWriter::should_leave_cache(const Window& window) const {
  const i64 bytes = bytes_of(work_.segment.survey);
  if (source_.target.vendor != Vendor::nvidia || work_.loops() || bytes < cache_bytes ||
      bytes > 2 * cache_bytes) {
    return false;
  }
  i64 loaded = 0;
  for (const Window& other : windows_.loads) {
    loaded += other.memory == window.memory ? other.bytes() * work_.items * work_.team : 0;
  }
  return loaded <= window.memory->layout.size() * size_of(window.memory->dtype);
}

std::string ValueWriter::window(int number) {
  if (!is_window_written_[number]) {
    is_window_written_[number] = true;
    const Window& own = windows_.loads[number];
    const std::string place = location(*own.memory, false, own.offset, own.access_bytes);
    writer_.line(text_of("const auto w{} = weft::detail::load_window<{}, {}, {}, {}>({});", number,
                         cpp_name_of(own.memory->dtype), own.elements, own.access_bytes,
                         should_leave_cache(own), place));
  }
  return text_of("w{}.word", number);
}

void ValueWriter::start_loads() {
  int cached_bytes = 0;
  std::multimap<std::pair<int, bool>, int> order;
  for (int number = 0; number < std::ssize(windows_.loads); ++number) {
    const Window& own = windows_.loads[number];
    const bool is_cached = own.memory->stays_in_cache();
    cached_bytes += is_cached ? std::max(own.bytes(), 4) : 0;
    order.emplace(std::pair(program_.scalars[std::ranges::max(own.members)].depth, is_cached),
                  number);
  }
  for (const auto& [key, number] : order) {
    if (!key.second || cached_bytes <= most_cached_bytes_ahead) {
      window(number);
    }
  }
}

void ValueWriter::prefetch() {
  for (const Window& own : windows_.loads) {
    if (!own.memory->stays_in_cache() &&
        (program_.algebra.variables_of(own.offset) & read_position_bit) == 0) {
      const std::string place = location(*own.memory, false, own.offset, own.access_bytes);
      writer_.line(text_of("weft::detail::prefetch_global(weft::detail::address_of<{}>({}));",
                           cpp_name_of(own.memory->dtype), place));
    }
  }
}

std::string ValueWriter::load(const Scalar& own, int id) {
  const Stored& memory = program_.context.stored.at(static_cast<int>(own.number));
  const std::string types = text_of("{}, {}", cpp_name_of(memory.dtype), cpp_name_of(own.type));
  if (work_.on_cpu()) {
    return text_of("weft::detail::read_element<{}>({})", types,
                   location(memory, false, own.index, 0));
  }
  const auto [number, place] = members_.at(id);
  return text_of("weft::detail::decode_one<{}>({}, {})", types, window(number), place);
}

std::string ValueWriter::body_of(const Reduce& op) {
  const auto [found, is_new] = bodies_.try_emplace(op, text_of("body{}", bodies_.size()));
  if (is_new) {
    const std::string& name = found->second;
    writer_.line(text_of("auto {}_reducer = {};", name, spell(op, op.parameter, {})));
    writer_.line(
        text_of("const weft::detail::ReducerBody<decltype({0}_reducer)> {0}(&{0}_reducer);", name));
  }
  return found->second;
}

void ValueWriter::add_to(const std::string& total, const Reduce& op, DType type,
                         const std::vector<Contribution>& contributions) {
  const std::string body = body_of(op);
  for (const auto& [condition, values] : contributions) {
    for (i64 first = 0, count = 0; first < std::ssize(values); first += count) {
      count = power_of_two_below(std::min(std::ssize(values) - first, longest_batch));
      std::string lanes = lanes_of(type, std::span(values).subspan(first, count));
      // Only a thread that has all of a reduction's elements gives them to a reducer of positions.
      if (op.reducer->takes_position()) {
        lanes += text_of(", weft::detail::places_from<{}>({})", count, first);
      }
      writer_.line(text_of("{}{} = {}.combine({}, {}.map_batch<{}>({}));", only_if(condition),
                           total, body, total, body, count, lanes));
    }
  }
}

std::string ValueWriter::result_of(const std::string& total, const Reduce& op, i64 count) {
  return text_of("weft::get<0>({}.finish({}, {}))", body_of(op), total, arguments_.factor(count));
}

void ValueWriter::share(const std::string& total, const Reduce& op, int team) {
  if (team > 1) {
    writer_.line(text_of("{0} = weft::detail::reduce_team<{1}>({2}, {0}, {3});", total, team,
                         body_of(op), source_.room_for(team, op.total_bytes(), work_.loops())));
  }
}

std::vector<Contribution> ValueWriter::contributions_to(const Fold& shared) {
  std::vector<Contribution> contributions;
  for (const Fold::Batch& batch : shared.batches) {
    // Longer batches need fewer combinations.
    const std::string condition = joined(tests({batch.guard}), "");
    if (contributions.empty() || contributions.back().condition != condition) {
      contributions.push_back({condition, {}});
    }
    for (const int value : batch.values) {
      contributions.back().values.push_back(scalar(value));
    }
  }
  return contributions;
}

void ValueWriter::reduce_own(const std::string& total, const Reduce& op, const Fold& shared) {
  const std::vector<Contribution> contributions = contributions_to(shared);
  const std::string body = body_of(op);
  writer_.line(text_of("auto {} = {}.identity();", total, body));
  add_to(total, op, program_.scalars[shared.batches[0].values[0]].type, contributions);
}

/// A team first finds the best value and then its first place, so that each exchange is of one
/// word.
std::string ValueWriter::shared_position(const Fold& shared, const Reduce& op) {
  Reduce extreme = op;
  extreme.reducer = &BuiltInReducer::named(op.reducer->name.substr(std::string_view("arg").size()));
  const std::string best = text_of("best{}", names_++);
  reduce_own(best, extreme, shared);
  share(best, extreme, shared.team);
  const std::string place = text_of("place{}", names_++);
  writer_.line(text_of("unsigned {} = ~0U;", place));
  for (const auto& batch : std::views::reverse(shared.batches)) {
    const std::string first = index(batch.place);
    // A batch that is past its guard repeats another thread's, which changes no minimum.
    for (auto i = std::ssize(batch.values); i-- > 0;) {
      writer_.line(text_of("{0} = weft::detail::place_if_best(v{1}, {2}, {3}, {0});", place,
                           batch.values[i], best, plus(first, i)));
    }
  }
  share(place, {"min", &BuiltInReducer::named("min"), 0, DType::u32, false, std::nullopt},
        shared.team);
  return place;
}

std::string ValueWriter::fold(const Scalar& own) {
  const Fold& shared = program_.folds[own.number];
  const auto& op = own.op.as<Reduce>();
  if (shared.team > 1 && op.reducer->takes_position()) {
    return shared_position(shared, op);
  }
  const std::string total = text_of("total{}", names_++);
  reduce_own(total, op, shared);
  share(total, op, shared.team);
  return team_result(total, own);
}

/// The elements of one fold can need another of the batch, through a batch of divisions. That one
/// is then written by itself.
void ValueWriter::fold_together(std::vector<int> batch) {
  const auto fold_of = [&](int id) -> const Fold& {
    return program_.folds[program_.scalars[id].number];
  };
  const auto op_of = [&](int id) { return program_.scalars[id].op.as<Reduce>(); };
  for (const int id : batch) {
    reduce_own(text_of("own{}", id), op_of(id), fold_of(id));
  }
  std::erase_if(batch, [&](int id) { return is_scalar_written_[id]; });
  std::map<int, std::string> rooms;
  for (const int id : batch) {
    rooms[id] = source_.room_for(fold_of(id).team, op_of(id).total_bytes(), work_.loops());
    writer_.line(
        text_of("weft::detail::publish_total({}, own{}, {});", body_of(op_of(id)), id, rooms[id]));
  }
  writer_.line("weft::detail::block_barrier();");
  for (const int id : batch) {
    const std::string total = text_of("weft::detail::collect_totals<{}>({}, own{}, {})",
                                      fold_of(id).team, body_of(op_of(id)), id, rooms[id]);
    define(id, team_result(total, program_.scalars[id]));
  }
}

std::string ValueWriter::team_result(const std::string& total, const Scalar& own) {
  const Fold& shared = program_.folds[own.number];
  const auto& op = own.op.as<Reduce>();
  const std::string result = result_of(total, op, shared.count);
  return shared.team == 1 || !op.reducer->has_costly_totals()
             ? result
             : text_of("weft::detail::from_first_lane<{}>({})", shared.team, result);
}

std::string ValueWriter::code_of(const Scalar& own, int id) {
  std::vector<std::string> names;
  names.reserve(own.arguments.size());
  for (const int argument : own.arguments) {
    names.push_back(scalar(argument));
  }
  const auto input = static_cast<int>(own.number);
  switch (own.kind) {
    case Scalar::Kind::argument: {
      const DType dtype = program_.context.request.inputs[input].view().dtype();
      std::string words = arguments_.word_of_input(input, 0);
      words += size_of(dtype) > 8 ? ", " + arguments_.word_of_input(input, 1) : "";
      return text_of("weft::detail::scalar_from<{}, {}>({})", cpp_name_of(dtype),
                     cpp_name_of(own.type), words);
    }
    case Scalar::Kind::word:
      return arguments_.word_of_input(input, static_cast<int>(own.index.constant));
    case Scalar::Kind::load:
      return load(own, id);
    case Scalar::Kind::position:
      return index(own.index);
    case Scalar::Kind::draw:
      return text_of("{} * 4ULL | {}", names[0], names[1]);
    case Scalar::Kind::negative:
      return index(own.index) + " < 0";
    case Scalar::Kind::checked:
      return text_of("weft::detail::checked_position({}, {})", names[0],
                     arguments_.passed(own.number));
    case Scalar::Kind::fold:
      return fold(own);
    default:
      return spell(own.op, own.type, own.arguments);
  }
}

/// A dividend can need another quotient of its own batch. That one is then written by itself.
void ValueWriter::divide_together(const std::vector<int>& batch) {
  const std::string divisor = scalar(program_.scalars[batch[0]].arguments[1]);
  const std::string reciprocal = divisor + "_reciprocal";
  if (reciprocals_.insert(divisor).second) {
    writer_.line(text_of("const float {} = weft::detail::reciprocal_to_divide_by({});", reciprocal,
                         divisor));
  }
  std::vector<std::string> dividends;
  dividends.reserve(batch.size());
  for (const int id : batch) {
    dividends.push_back(scalar(program_.scalars[id].arguments[0]));
  }
  writer_.line(text_of("const auto quotients{} = weft::detail::divide_lanes<{}>({}, {}, {});",
                       batch[0],
                       std::ranges::all_of(batch, [&](int id) { return windows_.is_coarse[id]; }),
                       lanes_of(DType::f32, dividends), divisor, reciprocal));
  for (std::size_t i = 0; i < batch.size(); ++i) {
    define(batch[i], text_of("quotients{}.lane[{}]", batch[0], i));
  }
}

/// A batch among its arguments may have needed the scalar, and so defined it meanwhile.
void ValueWriter::define(int id, const std::string& code) {
  if (!is_scalar_written_[id]) {
    is_scalar_written_[id] = true;
    writer_.line(text_of("const {} v{} = {};", cpp_name_of(program_.scalars[id].type), id, code));
  }
}

std::string ValueWriter::scalar(int id) {
  if (const auto batch = windows_.division_batches.find(id);
      batch != windows_.division_batches.end() &&
      started_batches_.insert(batch->second[0]).second) {
    divide_together(batch->second);
  }
  if (const auto batch = windows_.fold_batches.find(id);
      batch != windows_.fold_batches.end() && started_batches_.insert(batch->second[0]).second) {
    fold_together(batch->second);
  }
  if (!is_scalar_written_[id]) {
    define(id, code_of(program_.scalars[id], id));
  }
  return text_of("v{}", id);
}

}  // namespace weft::detail::fusion
