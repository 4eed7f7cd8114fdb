// Interprets a nest, thread by thread.
#include "tests/interpreter/interpreter.hpp"

#include <deque>

#include "fusion/merge/groups.hpp"

namespace test::interpreter {

using namespace fusion;

namespace {

/// One thread at one turn, whose values are worked out as they are asked for.
class Thread {
 public:
  Thread(const ThreadWork& work, const Memory& memory, std::deque<Thread>& team,
         std::vector<i64> variables)
      : program_(work.program),
        memory_(memory),
        team_(team),
        rank_(std::ssize(team)),
        variables_(std::move(variables)),
        atoms_(program_.algebra.size()),
        scalars_(program_.scalars.size()) {
    i64 rest = rank_;
    for (const int digit : work.digits) {
      variables_.push_back(std::exchange(rest, rest / digit) % digit);
    }
  }

  i64 index(const Affine& x) {
    i64 sum = x.constant;
    for (const auto [id, coefficient] : x.terms) {
      const Atom& atom = program_.algebra[id];
      const i64 value = atoms_[id] ? atoms_[id].value_or(0) : atoms_[id].emplace(value_of(atom));
      require(value >= atom.range.lowest && value <= atom.range.highest,
              "an atom is within its range");
      sum += coefficient * value;
    }
    return sum;
  }

  double scalar(int id) {
    return scalars_[id] ? scalars_[id].value_or(0)
                        : scalars_[id].emplace(value_of(program_.scalars[id]));
  }

  bool passes(const std::vector<Affine>& guards) {
    return std::ranges::all_of(guards, [&](const Affine& guard) { return index(guard) < 0; });
  }

  /// Returns the offset of a window's first element.
  i64 offset_of(const Window& window) {
    const i64 offset = index(window.offset);
    const i64 byte = (offset * size_of(window.memory->dtype)) + window.memory->misalignment;
    require(byte % window.access_bytes == 0, "an access is aligned");
    require(offset >= window.memory->span.lowest &&
                offset + window.elements - 1 <= window.memory->span.highest,
            "an access is within its buffer");
    return offset;
  }

 private:
  i64 value_of(const Atom& atom) {
    switch (atom.kind) {
      case Atom::Kind::variable:
        return variables_.at(atom.number);
      case Atom::Kind::quotient:
        require(index(atom.a) >= 0, "no dividend is negative");
        return index(atom.a) / atom.number;
      case Atom::Kind::remainder:
        return index(atom.a) - (index(atom.b) * atom.number);
      case Atom::Kind::minimum:
        return std::min(index(atom.a), index(atom.b));
      case Atom::Kind::maximum:
        return std::max(index(atom.a), index(atom.b));
      case Atom::Kind::choice:
        return index(atom.a) < 0 ? index(atom.b) : 0;
      default:
        return static_cast<i64>(scalar(static_cast<int>(atom.number)));
    }
  }

  double value_of(const Scalar& own) {
    Elements arguments;
    for (const int id : own.arguments) {
      arguments.push_back(scalar(id));
    }
    switch (own.kind) {
      case Scalar::Kind::load:
        return memory_.read(program_.context.stored.at(static_cast<int>(own.number)).buffer,
                            index(own.index));
      case Scalar::Kind::position:
        return static_cast<double>(index(own.index));
      case Scalar::Kind::negative:
        return index(own.index) < 0 ? 1 : 0;
      case Scalar::Kind::checked:
        return arguments[0] >= 0 && arguments[0] < static_cast<double>(own.number) ? arguments[0]
                                                                                   : -1;
      case Scalar::Kind::fold:
        return folded(own.op.as<Reduce>(), program_.folds[own.number]);
      default:
        return compute(own.op, own.type, arguments);
    }
  }

  double folded(const Reduce& op, const Fold& fold) {
    std::map<i64, double> elements;
    for (i64 rank = rank_ - (rank_ % fold.team), end = rank + fold.team; rank < end; ++rank) {
      Thread& other = team_[rank];
      for (const Fold::Batch& batch : fold.batches) {
        for (std::size_t i = 0; i < batch.values.size() && other.passes({batch.guard}); ++i) {
          require(
              elements.emplace(other.index(batch.place) + i, other.scalar(batch.values[i])).second,
              "a reduction takes each element once");
        }
      }
    }
    require(std::ssize(elements) == fold.count, "a reduction takes all of its elements");
    return reduce(op, elements);
  }

  const ScalarProgram& program_;
  const Memory& memory_;
  std::deque<Thread>& team_;
  i64 rank_;
  std::vector<i64> variables_;
  std::vector<std::optional<i64>> atoms_;
  std::vector<std::optional<double>> scalars_;
};

/// Runs one team after another, so a read of what an earlier team has overwritten shows.
class SegmentRun {
 public:
  SegmentRun(const TiledSegment& tiled, Memory& memory, i64 block_threads, i64 earlier_blocks)
      : work_(tiled.work),
        windows_(tiled.windows),
        memory_(memory),
        block_threads_(block_threads),
        earlier_blocks_(earlier_blocks) {}

  void run() {
    const i64 chunks = (work_.steps + cpu_chunk - 1) / cpu_chunk;
    for (i64 first = 0; first < work_.teams; ++first) {
      for (i64 item = first; item < work_.items; item += work_.teams) {
        const i64 start = item % chunks * cpu_chunk;
        for (i64 step = start; step < std::min(start + cpu_chunk, work_.steps); ++step) {
          run_team({item, first, step});
        }
      }
    }
    for (const auto& [place, elements] : parts_) {
      const Rider& rider = work_.segment.riders[place.first];
      memory_.write(rider.parts->buffer, place.second,
                    reduce(work_.program.context.node(rider.reduction).op.as<Reduce>(), elements));
    }
  }

 private:
  void run_team(const std::vector<i64>& variables) {
    std::deque<Thread> team;
    for (int rank = 0; rank < work_.team; ++rank) {
      team.emplace_back(work_, memory_, team, variables);
    }
    std::vector<std::tuple<Buffer, i64, double>> stores;
    for (i64 thread = variables[1] * work_.team; Thread & own : team) {
      for (const Window& window : windows_.loads) {
        const i64 offset = own.offset_of(window);
        for (int i = 0; i < window.elements; ++i) {
          require(window.members[i] < 0 ||
                      own.index(work_.program.scalars[window.members[i]].index) == offset + i,
                  "a load is at its place in its window");
        }
      }
      for (const Window& window : windows_.stores) {
        for (int i = 0; i < window.elements && own.passes(work_.stores[window.members[0]].guards);
             ++i) {
          stores.emplace_back(window.memory->buffer, own.offset_of(window) + i,
                              own.scalar(work_.stores[window.members[i]].value));
        }
      }
      accumulate(own, thread++ / block_threads_);
    }
    for (const auto& [buffer, offset, value] : stores) {
      memory_.write(buffer, offset, value);
    }
  }

  void accumulate(Thread& thread, i64 block) {
    for (const Accumulator& accumulator : work_.accumulators) {
      if (!thread.passes(accumulator.guards)) {
        continue;
      }
      auto& part =
          parts_[{accumulator.rider, work_.has_global_riders() ? earlier_blocks_ + block
                                                               : thread.index(accumulator.place)}];
      for (const auto& [guards, values] : accumulator.values) {
        for (std::size_t i = 0; i < values.size() && thread.passes(guards); ++i) {
          part.emplace_hint(part.end(), part.size(), thread.scalar(values[i]));
        }
      }
    }
  }

  const ThreadWork& work_;
  const Windows& windows_;
  Memory& memory_;
  i64 block_threads_;
  i64 earlier_blocks_;
  /// The elements of each part, by its rider and its offset.
  std::map<std::pair<int, i64>, std::map<i64, double>> parts_;
};

}  // namespace

void run_nest(const Stage& stage, Memory& memory) {
  const i64 threads = stage.nest->grid.threads;
  for (const Group& group : stage.workings->groups) {
    i64 blocks = 0;
    for (const auto& tiled : group.tilings) {
      SegmentRun(*tiled, memory, threads, blocks).run();
      blocks += ((tiled->work.teams * tiled->work.team) + threads - 1) / threads;
    }
  }
}

}  // namespace test::interpreter
