#include "fusion/nest/windows.hpp"

#include "core/support/integers.hpp"

namespace weft::detail::fusion {
namespace {

/// Accesses whose offsets differ only by their constants, each of which leads to its member.
using Neighbours = std::map<i64, int>;

class WindowCutter {
 public:
  WindowCutter(const ThreadWork& work, const Stored& memory, const std::vector<Term>& terms,
               const Neighbours& members, bool is_store)
      : memory_(memory), members_(members), size_(size_of(memory.dtype)), is_store_(is_store) {
    base_.terms = terms;
    range_ = work.program.algebra.range_of(base_);
    u64 bits = work.on_cpu() ? size_ : 0;
    for (const Term& term : terms) {
      bits |= term.coefficient * size_;
    }
    access_bytes_ = alignment_of_bits(bits | (memory.misalignment % size_));
    if (std::max({-range_.lowest, range_.highest, -memory_.span.lowest, memory_.span.highest}) >
        Algebra::reach) {
      throw Unfit();
    }
  }

  void cut(std::vector<Window>& windows) const {
    const i64 widest = std::max(access_bytes_ / size_, 1);
    const i64 shift = memory_.misalignment / size_;
    for (auto next = members_.begin(); next != members_.end();) {
      const i64 first = (floor_quotient(next->first + shift, widest) * widest) - shift;
      cut(first, static_cast<int>(widest), windows);
      next = members_.lower_bound(first + widest);
    }
  }

 private:
  /// A load may take elements that it does not need, as long as they are within the view's span.
  void cut(i64 first, int elements, std::vector<Window>& windows) const {
    const auto begin = members_.lower_bound(first);
    const auto end = members_.lower_bound(first + elements);
    if (begin == end) {
      return;
    }
    const int half = elements / 2;
    const bool is_full = std::distance(begin, end) == elements;
    const bool needs_both_halves =
        begin->first < first + half && std::prev(end)->first >= first + half;
    const bool is_within = range_.lowest + first >= memory_.span.lowest &&
                           range_.highest + first + elements - 1 <= memory_.span.highest;
    if (!is_full && (is_store_ || !needs_both_halves || !is_within)) {
      cut(first, half, windows);
      cut(first + half, half, windows);
      return;
    }
    Window& window = windows.emplace_back(Window{&memory_, base_ + first, elements,
                                                 std::min(access_bytes_, elements * size_),
                                                 std::vector(elements, -1)});
    for (auto member = begin; member != end; ++member) {
      window.members[member->first - first] = member->second;
    }
  }

  const Stored& memory_;
  const Neighbours& members_;
  int size_;
  bool is_store_;
  Affine base_;
  Range range_{};
  int access_bytes_;
};

/// A thread's own accesses fill whole sectors up to this length, and need no help.
constexpr int longest_direct_run = 32;
constexpr int longest_run = 128;

/// Returns one window for all of these stores, if they are a run.
std::optional<Window> run_of(const ThreadWork& work, const Stored& memory,
                             const std::vector<Term>& terms, const Neighbours& members) {
  const int size = size_of(memory.dtype);
  const auto count = static_cast<int>(members.size());
  const i64 first = members.begin()->first;
  if (work.on_cpu() || work.loops() || work.team != 1 || terms.size() != 1 ||
      terms[0].coefficient != count ||
      work.program.algebra[terms[0].atom].kind != Atom::Kind::variable ||
      members.rbegin()->first != first + count - 1 || count * size <= longest_direct_run ||
      count * size > longest_run || count * size % widest_access != 0 ||
      ((first * size) + memory.misalignment) % widest_access != 0) {
    return std::nullopt;
  }
  Window window{&memory, first, count, widest_access, {}, true};
  window.offset.terms = terms;
  for (const auto& [offset, member] : members) {
    window.members.push_back(member);
  }
  return window;
}

class LiveMarker {
 public:
  LiveMarker(const ScalarProgram& program, Windows& windows)
      : program_(program), windows_(windows) {}

  void mark(const Affine& index) {
    for (const Term& term : index.terms) {
      if (windows_.is_atom_live[term.atom]) {
        continue;
      }
      windows_.is_atom_live[term.atom] = true;
      if (const Atom& atom = program_.algebra[term.atom]; atom.kind == Atom::Kind::value) {
        mark(static_cast<int>(atom.number));
      } else {
        mark_all(std::array{atom.a, atom.b});
      }
    }
  }

  void mark(int id) {
    if (windows_.is_live[id]) {
      return;
    }
    windows_.is_live[id] = true;
    const Scalar& scalar = program_.scalars[id];
    mark_all(scalar.arguments);
    if (scalar.kind == Scalar::Kind::fold) {
      for (const Fold::Batch& batch : program_.folds[scalar.number].batches) {
        mark_all(batch.values);
      }
    } else if (scalar.arguments.empty()) {
      mark(scalar.index);
    }
  }

  void mark_all(const auto& items) {
    for (const auto& item : items) {
      mark(item);
    }
  }

 private:
  const ScalarProgram& program_;
  Windows& windows_;
};

void batch_divisions(const ScalarProgram& program, Windows& windows) {
  constexpr std::size_t most_divisions = 8;
  constexpr std::size_t fewest_divisions = 3;
  for (const auto& [key, divisions] : program.divisions) {
    std::vector<int> live;
    std::ranges::copy_if(divisions, std::back_inserter(live),
                         [&](int id) { return windows.is_live[id]; });
    for (std::size_t first = 0; first < live.size() && live.size() >= fewest_divisions;
         first += most_divisions) {
      const auto batch =
          std::span(live).subspan(first, std::min(most_divisions, live.size() - first));
      for (const int id : batch) {
        windows.division_batches.try_emplace(id, batch.begin(), batch.end());
      }
    }
  }
}

std::vector<bool> find_coarse(const ThreadWork& work, const std::vector<bool>& is_live) {
  const auto is_coarse_float = [](DType dtype) {
    return kind_of(dtype) == Kind::floating && bits_of(dtype) <= 8 && dtype != DType::e8m0;
  };
  const ScalarProgram& program = work.program;
  std::vector<bool> is_coarse = is_live;
  const auto need_all_bits = [&](const std::vector<int>& ids) {
    std::ranges::for_each(ids, [&](int id) { is_coarse[id] = false; });
  };
  for (const Scalar& own : program.scalars) {
    const bool rounds = own.op.is_cast() || own.op.is(OpId::pack_pair);
    if (!rounds || !is_coarse_float(own.op.is_cast() ? own.op.as<Pointwise>().type
                                                     : own.op.as<Pointwise>().from)) {
      need_all_bits(own.arguments);
    }
  }
  for (const Fold& fold : program.folds) {
    std::ranges::for_each(fold.batches, need_all_bits, &Fold::Batch::values);
  }
  for (const Accumulator& accumulator : work.accumulators) {
    std::ranges::for_each(accumulator.values, [&](const auto& own) { need_all_bits(own.second); });
  }
  for (const Store& store : work.stores) {
    if (!is_coarse_float(work.segment.pieces[store.piece].destination.dtype)) {
      need_all_bits({store.value});
    }
  }
  return is_coarse;
}

/// Folds of different rows stay apart, since a thread would have to hold all of their elements.
void batch_folds(const ScalarProgram& program, Windows& windows) {
  std::map<std::tuple<int, int, Affine>, std::vector<int>> batches;
  for (int id = 0; id < std::ssize(program.scalars); ++id) {
    const Scalar& own = program.scalars[id];
    if (own.kind == Scalar::Kind::fold && windows.is_live[id] &&
        program.folds[own.number].team > program.context.request.target.wave_size &&
        !own.op.as<Reduce>().reducer->takes_position()) {
      batches[{own.round, program.folds[own.number].team, own.index}].push_back(id);
    }
  }
  for (const auto& [key, batch] : batches) {
    for (const int id : batch) {
      windows.fold_batches[id] = batch;
    }
  }
}

}  // namespace

Windows::Windows(const ThreadWork& work)
    : is_live(work.program.scalars.size()), is_atom_live(work.program.algebra.size()) {
  const ScalarProgram& program = work.program;
  LiveMarker marker(program, *this);
  // Pieces of one output differ only in their offsets, so their stores can share a window.
  using StoreKey = std::tuple<Buffer, std::vector<Term>, std::vector<Affine>, DType>;
  std::map<StoreKey, Neighbours> written;
  for (int i = 0; i < std::ssize(work.stores); ++i) {
    const Store& store = work.stores[i];
    marker.mark(store.value);
    marker.mark(store.offset);
    written[{work.segment.pieces[store.piece].destination.buffer, store.offset.terms, store.guards,
             program.scalars[store.value].type}][store.offset.constant] = i;
  }
  std::map<std::tuple<int, std::vector<Term>, std::vector<Affine>>, Neighbours> left;
  for (int i = 0; i < std::ssize(work.accumulators); ++i) {
    const Accumulator& accumulator = work.accumulators[i];
    for (const auto& [guards, values] : accumulator.values) {
      marker.mark_all(values);
    }
    left[{accumulator.rider, accumulator.place.terms, accumulator.guards}]
        [accumulator.place.constant] = i;
  }
  for (const auto& [key, members] : left) {
    WindowCutter(work, *work.segment.riders[std::get<0>(key)].parts, std::get<1>(key), members,
                 true)
        .cut(parts);
  }
  for (const auto& [key, members] : written) {
    const Piece& piece = work.segment.pieces[work.stores[members.begin()->second].piece];
    const auto& [buffer, terms, guards, type] = key;
    if (const std::optional<Window> run =
            guards.empty() ? run_of(work, piece.destination, terms, members) : std::nullopt) {
      stores.push_back(*run);
    } else {
      WindowCutter(work, piece.destination, terms, members, true).cut(stores);
    }
  }

  batch_divisions(program, *this);
  batch_folds(program, *this);
  is_coarse = find_coarse(work, is_live);
  std::map<std::pair<i64, std::vector<Term>>, Neighbours> read;
  for (int id = 0; id < std::ssize(program.scalars); ++id) {
    if (const Scalar& scalar = program.scalars[id];
        scalar.kind == Scalar::Kind::load && is_live[id]) {
      read[{scalar.number, scalar.index.terms}][scalar.index.constant] = id;
    }
  }
  for (const auto& [key, members] : read) {
    WindowCutter(work, program.context.stored.at(static_cast<int>(key.first)), key.second, members,
                 false)
        .cut(loads);
  }
}

}  // namespace weft::detail::fusion
