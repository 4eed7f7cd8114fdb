// Estimates a segment's time from its instructions, and from the memory that one wave touches.
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "fusion/nest/tiling.hpp"

namespace weft::detail::fusion {
namespace {

// These are for one compute unit of an H100, in its clock cycles. Only their ratios matter.
constexpr double memory_bytes_per_cycle = 13;
constexpr double cache_bytes_per_cycle = 40;
constexpr double instructions_per_cycle = 3.4;
constexpr double load_latency = 1500;
/// The positions that a later load waits for mostly come from the cache.
constexpr double later_load = 0.3;
constexpr double barrier_latency = 150;
/// A thread with more registers than this is slowed by one part in `crowding` for each, since fewer
/// others are there to load while it computes.
constexpr double free_registers = 48;
constexpr double crowding = 600;
/// Threads that loop fetch their next turn into the cache. Past so many bytes for a unit, those
/// that also store are slowed by one part in `fetched_crowding` for each.
constexpr double free_fetched_bytes = 32 << 10;
constexpr double fetched_crowding = 200 << 10;
/// A team of so many threads loads and then computes in step, with few others to fill the gaps.
constexpr int lockstep_team = 512;
constexpr double lockstep = 1.08;
/// A compiler delays some loads once this many words are in flight.
constexpr double most_words_in_flight = 64;
/// The loss for each halving of the accesses, beyond their instructions.
constexpr double half_access = 0.04;
// These are instructions: for a division in a batch, and for adding up a block's totals.
constexpr double shared_division = 6;
constexpr double block_total = 30;
constexpr double most_registers = 200;
constexpr int sampled_threads = 32;
constexpr i64 cache_line_bytes = 128;

/// Turns limits in cycles into a cost. They overlap, but not perfectly, so one that is close to the
/// worst still counts.
double overlapped(std::span<const double> bounds) {
  double sum = 0;
  for (const double bound : bounds) {
    sum += std::pow(bound, 4);
  }
  return std::pow(sum, 0.25) * memory_bytes_per_cycle;
}

double instructions_of(const Scalar& scalar, const ScalarProgram& program) {
  if (scalar.kind == Scalar::Kind::load) {
    return size_of(program.context.stored.at(static_cast<int>(scalar.number)).dtype) < 4 ? 1 : 0;
  }
  if (scalar.kind == Scalar::Kind::fold) {
    const Fold& fold = program.folds[scalar.number];
    const auto& op = scalar.op.as<Reduce>();
    const double words = op.total_bytes() / 4.0;
    const double combine = op.reducer->totals > 1 ? 6 * words : 1;
    const auto elements = static_cast<double>(fold.batches.size() * fold.batches[0].values.size());
    return (elements * op.reducer->totals) + (static_cast<double>(fold.batches.size()) * combine) +
           (std::log2(fold.team) * (words + combine)) + (fold.team > 1 ? 8 : 0);
  }
  return scalar.variables == 0 ? 0 : instructions_for(scalar.op, scalar.type);
}

/// Returns the most words of computed values that are needed at once, if they are made in order.
double most_values_held(const ThreadWork& work, const Windows& windows) {
  const std::vector<Scalar>& scalars = work.program.scalars;
  std::vector<int> last_use(scalars.size());
  for (int id = 0; id < std::ssize(scalars); ++id) {
    last_use[id] = id;
    for (const int argument : scalars[id].arguments) {
      last_use[argument] = windows.is_live[id] ? id : last_use[argument];
    }
  }
  // A value that is stored in one window waits in a packed form, which is not counted.
  std::map<int, int> first_stores;
  for (const Window& window : windows.stores) {
    const int end =
        work.stores[std::ranges::max(window.members, {},
                                     [&](int member) { return work.stores[member].value; })]
            .value;
    for (const int member : window.members) {
      const int value = work.stores[member].value;
      const auto [first, is_new] = first_stores.try_emplace(value, end);
      last_use[value] = is_new || first->second == end
                            ? last_use[value]
                            : std::max({last_use[value], first->second, end});
    }
  }
  std::vector<int> changes(scalars.size());
  for (int id = 0; id < std::ssize(scalars); ++id) {
    // A load that is the same in all threads is made only where it is first needed.
    const bool is_held = (scalars[id].kind == Scalar::Kind::load) == (scalars[id].variables == 0);
    if (windows.is_live[id] && is_held && scalars[id].kind != Scalar::Kind::position &&
        scalars[id].type != DType::boolean) {
      const int words = std::max(size_of(scalars[id].type) / 4, 1);
      changes[id] += words;
      changes[last_use[id]] -= words;
    }
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes.empty() ? 0 : std::ranges::max(changes);
}

/// What one wave's accesses touch, for a wave that is far from any edge.
class WaveSample {
 public:
  explicit WaveSample(const ThreadWork& work) {
    const i64 first = work.items * 37 / 100 / sampled_threads * sampled_threads * work.team;
    for (i64 thread = first; thread < first + sampled_threads; ++thread) {
      std::vector<i64> variables = {thread / work.team, 0, 0};
      i64 rank = thread % work.team;
      for (const int digit : work.digits) {
        variables.push_back(rank % digit);
        rank /= digit;
      }
      atoms_.push_back(work.program.algebra.evaluate(variables));
    }
  }

  /// Returns the distinct multiples of `unit` bytes that the wave's access to a window touches.
  std::vector<i64> touched(const Window& window, i64 unit) const {
    std::vector<i64> units;
    units.reserve(atoms_.size());
    for (const std::vector<i64>& atoms : atoms_) {
      units.push_back(
          floor_quotient((value_of(window.offset, atoms) * size_of(window.memory->dtype)) +
                             window.memory->misalignment,
                         unit));
    }
    std::ranges::sort(units);
    units.erase(std::unique(units.begin(), units.end()), units.end());
    return units;
  }

 private:
  std::vector<std::vector<i64>> atoms_;
};

double slowness_of_memory(const TiledSegment& tiled) {
  if (tiled.work.kept_items == 0 || tiled.work.stores.empty()) {
    return 1 + (std::max(tiled.registers - free_registers, 0.0) / crowding);
  }
  double fetched = 0;
  for (const Window& window : tiled.windows.loads) {
    fetched +=
        window.memory->stays_in_cache() ? 0 : window.bytes() * tiled.work.tiling.resident_threads;
  }
  return 1 + (std::max(fetched - free_fetched_bytes, 0.0) / fetched_crowding);
}

}  // namespace

double least_cost(const Target& target) {
  return target.vendor == Vendor::cpu
             ? 0
             : target.compute_units * load_latency * memory_bytes_per_cycle;
}

double instructions_for(const Op& op, DType type) {
  const double width = size_of(type) > 4 ? 2 : 1;
  if (op.is<Random>() || op.cost() != Cost::cheap) {
    return 14 * width;
  }
  if (op.is(OpId::pack_pair)) {
    return op.as<Pointwise>().from == DType::e2m1 ? 18 : 2;
  }
  if (op.is(OpId::power_below) || op.is(OpId::power_above) || op.is(OpId::reciprocal_of_power) ||
      op.is(OpId::round_at_random)) {
    return 6;
  }
  return op.is(OpId::quick_quotient) ? shared_division : (op.is(OpId::divide) ? 9 : 1) * width;
}

double cost_of_bounds(double bytes, double instructions) {
  return overlapped(std::array{bytes / memory_bytes_per_cycle,
                               instructions / sampled_threads / instructions_per_cycle});
}

i64 bytes_of(const Survey& survey) {
  i64 bytes = survey.written_bytes;
  for (const auto& [node, read] : survey.read_bytes) {
    bytes += read;
  }
  return bytes;
}

double registers_for(const ThreadWork& work, const Windows& windows) {
  double loaded = 0;
  for (const Window& window : windows.loads) {
    const bool is_uniform = work.program.algebra.variables_of(window.offset) == 0;
    loaded += is_uniform ? 0 : std::max(window.bytes() / 4, 1);
  }
  loaded -= std::max(loaded - most_words_in_flight, 0.0) / 2;
  // A value that has been computed takes the place of a word that was loaded, more or less.
  const double held = most_values_held(work, windows);
  return 20 + static_cast<double>(work.accumulators.size()) + std::max(loaded, held) +
         (std::min(loaded, held) / 2);
}

double cost_on_gpu(const TiledSegment& tiled) {
  const ThreadWork& work = tiled.work;
  const Windows& windows = tiled.windows;
  const double registers = tiled.registers;
  const ScalarProgram& program = work.program;
  double instructions =
      12 + (3.0 * static_cast<double>(windows.loads.size() + windows.stores.size() +
                                      std::ranges::count(windows.is_atom_live, true)));
  double waits = 0;
  int depth = 1;
  for (int id = 0; id < std::ssize(program.scalars); ++id) {
    if (const Scalar& scalar = program.scalars[id]; windows.is_live[id]) {
      instructions += windows.division_batches.contains(id) ? shared_division
                                                            : instructions_of(scalar, program);
      depth = std::max(depth, scalar.depth);
      const auto batch = windows.fold_batches.find(id);
      const bool has_barrier = scalar.kind == Scalar::Kind::fold &&
                               program.folds[scalar.number].team > sampled_threads &&
                               (batch == windows.fold_batches.end() || batch->second[0] == id);
      waits += has_barrier ? barrier_latency : 0;
    }
  }
  instructions += (static_cast<double>(work.stores.size()) / 2) +
                  ((work.lanes + (work.has_global_riders() ? block_total : 0)) *
                   static_cast<double>(work.segment.riders.size()));
  waits += work.has_global_riders() ? 3 * barrier_latency : 0;

  const WaveSample sample(work);
  double lines = 0;
  std::set<std::pair<const Stored*, i64>> read_sectors;
  for (const Window& window : windows.loads) {
    lines += static_cast<double>(sample.touched(window, cache_line_bytes).size());
    if (!window.memory->stays_in_cache() || program.algebra.variables_of(window.offset) % 2 != 0) {
      for (const i64 sector : sample.touched(window, sector_bytes)) {
        read_sectors.emplace(window.memory, sector);
      }
    }
  }
  auto sectors = static_cast<double>(read_sectors.size());
  for (const Window& window : windows.stores) {
    if (window.is_run) {
      sectors += static_cast<double>(window.bytes()) * sampled_threads / sector_bytes;
      lines += 3.0 * window.bytes() * sampled_threads / cache_line_bytes;
      waits += barrier_latency;
      continue;
    }
    // A store goes through to the second-level cache, where part of a sector costs more than a
    // whole.
    const auto touched = static_cast<double>(sample.touched(window, sector_bytes).size());
    const double whole =
        static_cast<double>(sample.touched(window, 1).size()) * window.bytes() / sector_bytes;
    lines += static_cast<double>(sample.touched(window, cache_line_bytes).size());
    sectors += touched + (std::max(touched - whole, 0.0) * 1.5);
  }
  if (registers > most_registers) {
    throw Unfit();
  }

  const double waves = static_cast<double>(work.items) * work.team / sampled_threads;
  const double latency =
      (load_latency * (1 + ((depth - 1) * later_load))) + waits + (2 * instructions);
  const double resident = std::min(registers_per_unit / registers,
                                   work.kept_items != 0 ? work.tiling.resident_threads : 2048.0) /
                          sampled_threads;
  const double units = program.context.request.target.compute_units;
  const std::array bounds = {static_cast<double>(bytes_of(work.segment.survey)) /
                                 memory_bytes_per_cycle * slowness_of_memory(tiled),
                             waves * instructions / instructions_per_cycle, waves * lines,
                             waves * sectors * sector_bytes / cache_bytes_per_cycle,
                             std::max(waves / resident, units) * latency};
  const int access =
      std::max(work.tiling.vector, work.tiling.reduced_vector) * work.segment.survey.narrowest;
  const double narrowness = access >= widest_access ? 0 : (2 * access >= widest_access ? 1 : 2);
  return overlapped(bounds) * (1 + (narrowness * half_access)) *
         (work.team >= lockstep_team ? lockstep : 1);
}

}  // namespace weft::detail::fusion
