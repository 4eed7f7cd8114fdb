// Finds the greatest elements of a line, in one pass over it.
//
// A block keeps candidates in shared memory, and lets in only those that reach a threshold. When
// the room is full, it finds the digits of a higher threshold by counting, and drops the rest. At
// the end it sorts what is left. No two entries are equal, so the order in which threads add them
// leaves no trace.
#pragma once

#include "weft/device/lines/inputs.hpp"
#include "weft/device/lines/ranked.hpp"

namespace weft::detail {

/// A key, and after it the complement of its position, as one number.
template <class Key>
struct TopEntry {
  static constexpr int digits = sizeof(Key) + sizeof(u32);

  WEFT_DEVICE bool is_under(const TopEntry& other) const {
    if constexpr (sizeof(Key) == sizeof(u32)) {
      return ((u64{key} << 32) | earliness) < ((u64{other.key} << 32) | other.earliness);
    } else {
      return key < other.key || (key == other.key && earliness < other.earliness);
    }
  }

  // Digits are bytes, and digit 0 is the lowest.
  WEFT_DEVICE u32 digit(u32 place) const {
    return (place < sizeof(u32) ? earliness >> (8 * place)
                                : static_cast<u32>(key >> (8 * (place - sizeof(u32))))) %
           top_bins;
  }
  WEFT_DEVICE void set_digit(u32 place, u32 value) {
    if (place < sizeof(u32)) {
      earliness |= value << (8 * place);
    } else {
      key |= Key{value} << (8 * (place - sizeof(u32)));
    }
  }

  Key key;
  u32 earliness;
};

/// The candidates of one block. All of its threads call each member together.
template <class Key, int Threads>
class TopCandidates {
  using Entry = TopEntry<Key>;

  static constexpr u32 capacity = Threads * top_entries;
  static constexpr u32 wave_size = WEFT_WAVE_SIZE;

 public:
  WEFT_DEVICE explicit TopCandidates(u32 wanted) : wanted_(wanted) {
    for (u32 word = thread_index(); word <= top_bins; word += Threads) {
      store_value<SharedMemory>(0U, bin(word));
    }
    block_barrier();
  }

  /// Offers `entry(i)` for each bit i of `pending`.
  template <int Count, class Source>
  WEFT_DEVICE void offer(u32 pending, Source entry) {
    WEFT_NO_UNROLL
    for (;;) {
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) {
        pending &= entry(i).is_under(threshold_) ? ~(1U << i) : ~0U;
      }
      pending = append<Count>(pending, entry);
      if (size_ <= capacity) {
        return;
      }
      size_ = capacity;
      keep_at_most(wanted_ + (capacity / top_entries));
    }
  }

  /// Puts the wanted entries first, in falling order.
  WEFT_DEVICE void sort() {
    u32 width = 1;
    while (width < wanted_) {
      width *= 2;
    }
    if (size_ > width) {
      keep_at_most(width);
    }
    for (u32 place = size_ + thread_index(); place < width; place += Threads) {
      put(place, {0, 0});
    }
    block_barrier();
    // This is a bitonic sort in which each merge starts by comparing mirrored places.
    for (u32 merged = 2; merged <= width; merged *= 2) {
      for (u32 distance = merged / 2; distance != 0; distance /= 2) {
        for (u32 pair = thread_index(); pair < width / 2; pair += Threads) {
          const u32 first = (2 * pair) - (pair & (distance - 1));
          const u32 second = first ^ (2 * distance == merged ? merged - 1 : distance);
          if (const Entry a = at(first), b = at(second); a.is_under(b)) {
            put(first, b);
            put(second, a);
          }
        }
        block_barrier();
      }
    }
  }

  static WEFT_DEVICE Entry at(u32 place) {
    return {load_value<SharedMemory, Key>(cell(place) + (4 * capacity), 4 * capacity),
            load_value<SharedMemory, u32>(cell(place))};
  }

 private:
  /// What one round of counting decides.
  struct Choice {
    u32 digit;
    u32 above;
    u32 equal;
  };

  // Shared memory has the bins, the count of entries, a choice, and then the entries.
  static WEFT_DEVICE u32 bin(u32 digit) { return shared_memory() + (4 * digit); }
  static WEFT_DEVICE u32 counter() { return bin(top_bins); }
  static WEFT_DEVICE u32 choice() { return bin(top_bins + 1); }
  static WEFT_DEVICE u32 cell(u32 place) { return bin(top_bins + 4 + place); }

  static WEFT_DEVICE void put(u32 place, const Entry& entry) {
    store_value<SharedMemory>(entry.earliness, cell(place));
    store_value<SharedMemory>(entry.key, cell(place) + (4 * capacity), 4 * capacity);
  }

  /// Returns the bits of the entries that found no room. `size_` then counts them too.
  template <int Count, class Source>
  WEFT_DEVICE u32 append(u32 pending, Source entry) {
    if (pending != 0) {
      u32 place = add_shared(counter(), count_bits(pending));
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) {
        if ((pending >> i & 1) != 0 && place < capacity) {
          put(place++, entry(i));
          pending &= ~(1U << i);
        }
      }
    }
    block_barrier();
    size_ = load_value<SharedMemory, u32>(counter());
    block_barrier();
    return pending;
  }

  /// The first wave finds the bin that has the entry of this rank from the top, and empties all.
  static WEFT_DEVICE void choose(u32 rank) {
    constexpr u32 share = top_bins / wave_size;
    const u32 highest = top_bins - 1 - (thread_index() * share);
    u32 counts[share];
    u32 own = 0;
    WEFT_UNROLL
    for (u32 i = 0; i < share; ++i) {
      counts[i] = load_value<SharedMemory, u32>(bin(highest - i));
      store_value<SharedMemory>(0U, bin(highest - i));
      own += counts[i];
    }
    u32 above = running_sum_in_wave(own, wave_size) - own;
    WEFT_UNROLL
    for (u32 i = 0; i < share; ++i) {
      if (above < rank && rank <= above + counts[i]) {
        store_value<SharedMemory>(Choice{highest - i, above, counts[i]}, choice());
        store_value<SharedMemory>(0U, counter());
      }
      above += counts[i];
    }
  }

  /// Raises the threshold until no more than `most` entries reach it, and drops the others.
  WEFT_DEVICE void keep_at_most(u32 most) {
    Entry own[top_entries];
    u32 undecided = 0;
    WEFT_UNROLL
    for (int i = 0; i < top_entries; ++i) {
      const u32 place = thread_index() + (i * Threads);
      own[i] = place < size_ ? at(place) : Entry{0, 0};
      undecided |= place < size_ ? 1U << i : 0;
    }
    u32 kept = 0;
    u32 above = 0;
    Entry threshold{0, 0};
    WEFT_NO_UNROLL
    for (u32 place = Entry::digits - 1;; --place) {
      WEFT_UNROLL
      for (int i = 0; i < top_entries; ++i) {
        if ((undecided >> i & 1) != 0) {
          add_shared(bin(own[i].digit(place)), 1);
        }
      }
      block_barrier();
      if (thread_index() < wave_size) {
        choose(wanted_ - above);
      }
      block_barrier();
      const auto chosen = load_value<SharedMemory, Choice>(choice());
      threshold.set_digit(place, chosen.digit);
      WEFT_UNROLL
      for (int i = 0; i < top_entries; ++i) {
        kept |= own[i].digit(place) > chosen.digit ? undecided & (1U << i) : 0;
        undecided &= own[i].digit(place) == chosen.digit ? ~0U : ~(1U << i);
      }
      above += chosen.above;
      if (above + chosen.equal <= most) {
        break;
      }
    }
    threshold_ = threshold_.is_under(threshold) ? threshold : threshold_;
    append<top_entries>(kept | undecided, [&](int i) { return own[i]; });
  }

  u32 wanted_;
  u32 size_ = 0;
  Entry threshold_{0, 0};
};

/// The body maps to a Ranked. Its `finish` takes the element's position in place of a count.
template <class Body, class Shape, class Policies>
class TopKernel {
  using Position = LineCursor<Shape, Policies, TopHeader>;
  using Key = decltype(Body::Total::key);
  using Candidates = TopCandidates<Key, Shape::threads>;

  static constexpr int vector = Shape::vector;
  static constexpr int element_bytes = Shape::input_bytes > sizeof(Key) ? Shape::input_bytes
                                                                        : sizeof(Key);
  static constexpr int slots = slots_within(96, vector* element_bytes, 16);
  static constexpr u32 spacing = Shape::threads * vector;

  struct Candidate {
    u64 key;
    u64 position;
  };

 public:
  using Arguments = typename Position::Arguments;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const TopHeader& header = arguments.header;
    honour(header.dependence);
    const bool reads_inputs = header.pass == TopHeader::reads_inputs;
    const u32 parts = header.parts.divisor;
    u32 item = block_index();
    const u32 part = reads_inputs ? header.parts.split(item) : 0;
    const u64 first = part * header.part_length;
    const auto length = static_cast<u32>(
        !reads_inputs ? parts * header.count
                      : (part + 1 == parts ? header.length - first : header.part_length));
    const u64 listed =
        header.candidates + (((u64{item} * parts) + part) * header.count * candidate_bytes);
    const Position start = Position::at_kept_slot(arguments, item);

    Candidates candidates(header.count);
    offer_all(arguments, body, along_line(arguments, start, first), reads_inputs ? 0 : listed,
              length, candidates);
    candidates.sort();
    WEFT_NO_UNROLL
    for (u32 place = thread_index(); place < header.count; place += Shape::threads) {
      const TopEntry<Key> entry = Candidates::at(place);
      const u32 found = ~entry.earliness;
      if (reads_inputs && parts > 1) {
        store_value<GlobalMemory>(Candidate{entry.key, first + found},
                                  listed + (place * candidate_bytes));
      } else {
        // Parts and their candidates are in order, so the earlier of two equal ones is found first.
        write(arguments, body, start, place,
              reads_inputs
                  ? found
                  : load_value<GlobalMemory, Candidate>(listed + (u64{found} * candidate_bytes))
                        .position);
      }
    }
  }

 private:
  /// Offers the elements from `start` on or, if `listed` is not 0, the candidates there.
  static WEFT_DEVICE void offer_all(const Arguments& arguments, const Body& body,
                                    const Position& start, u64 listed, u32 length,
                                    Candidates& candidates) {
    MapInputs<Body, Policies, vector> loads[slots];
    const auto start_loads = [&](u32 first) {
      WEFT_UNROLL
      for (int slot = 0; slot < slots; ++slot) {
        if (listed == 0 && first + (slot * spacing) < length) {
          loads[slot].start(arguments, along_line(arguments, start, first + (slot * spacing)));
        }
      }
    };
    start_loads(thread_index() * vector);
    WEFT_NO_UNROLL
    for (u32 tile = 0; tile < length; tile += slots * spacing) {
      const u32 first = tile + (thread_index() * vector);
      const auto position = [&](int i) { return first + (i / vector * spacing) + (i % vector); };
      Key keys[slots * vector] = {};
      u32 pending = 0;
      WEFT_UNROLL
      for (int i = 0; i < slots * vector; i += vector) {
        if (listed == 0 && position(i) < length) {
          const auto ranked =
              loads[i / vector].map(body, arguments, along_line(arguments, start, position(i)));
          pending |= ((1U << vector) - 1) << i;
          WEFT_UNROLL
          for (int lane = 0; lane < vector; ++lane) {
            keys[i + lane] = ranked.lane[lane].key;
          }
        }
      }
      // Within the loop, this test could cost the pass over the inputs a branch for each element.
      if (listed != 0) {
        WEFT_UNROLL
        for (int i = 0; i < slots * vector; ++i) {
          if (position(i) < length) {
            keys[i] = load_value<GlobalMemory, Key>(listed + (u64{position(i)} * candidate_bytes));
            pending |= 1U << i;
          }
        }
      }
      // The next tile is on its way while the threads wait for each other.
      start_loads(first + (slots * spacing));
      candidates.template offer<slots * vector>(
          pending, [&](int i) { return TopEntry<Key>{keys[i], ~position(i)}; });
    }
  }

  /// A key has lost a zero's sign and a NaN's bits, so the value is mapped again.
  static WEFT_DEVICE void write(const Arguments& arguments, const Body& body, const Position& start,
                                u32 place, u64 position) {
    MapInputs<Body, Policies, 1> chosen;
    FinishInputs<Body, Policies, 1> others;
    const Position from = along_line(arguments, start, position);
    const Position to = along_line(arguments, start, place);
    chosen.start(arguments, from);
    others.start(arguments, to);
    others.finish(body, arguments, to, chosen.map(body, arguments, from),
                  [&](int /*lane*/) { return position; });
  }
};

}  // namespace weft::detail
