// A stable sort of positions by small integer keys, one digit at a time from the lowest.
//
// For each digit, one pass counts the keys of each block's stretch. The next works out from those
// counts where the block's keys go, and moves them in order. A key that is out of range sorts last.
#pragma once

#include "weft/device/lines/inputs.hpp"
#include "weft/device/lines/integers.hpp"

namespace weft::detail {

/// The body maps to a key. Its `offset_outputs` has a bit for each output that takes the offsets,
/// and the others take the order. A `Word` holds any position and any group.
template <class Body, class Shape, class Policies, class Word>
class SortKernel {
  using Position = LineCursor<Shape, Policies, SortHeader>;

  static constexpr u32 threads = line_block_threads;
  static constexpr u32 wave_size = WEFT_WAVE_SIZE;
  static constexpr u32 waves = threads / wave_size;
  /// The most digits that one thread looks after.
  static constexpr int share = (1 << widest_digit) / threads;

 public:
  using Arguments = typename Position::Arguments;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    honour(arguments.header.dependence);
    const SortKernel kernel(arguments, body);
    if (arguments.header.pass == SortHeader::finds_offsets) {
      kernel.find_offsets();
      return;
    }
    // A lone block needs no other's counts, and so no pass for them.
    if (arguments.header.pass == SortHeader::counts || arguments.header.blocks == 1) {
      kernel.count();
    }
    if (arguments.header.pass == SortHeader::moves) {
      kernel.move();
    }
  }

 private:
  WEFT_DEVICE SortKernel(const Arguments& arguments, const Body& body)
      : arguments_(arguments),
        header_(arguments.header),
        body_(body),
        start_(Position::at_kept_slot(arguments, 0)),
        bins_(1U << header_.digit_bits),
        begin_(block_index() * header_.block_length),
        end_(begin_ + header_.block_length < header_.length ? begin_ + header_.block_length
                                                            : header_.length) {}

  // Shared memory has a sum for each wave, a place for each digit, and each wave's count of each.
  static WEFT_DEVICE u32 wave_sum(u32 wave) { return shared_memory() + (8 * wave); }
  static WEFT_DEVICE u32 digit_place(u32 digit) { return wave_sum(waves + digit); }
  WEFT_DEVICE u32 wave_count(u32 wave, u32 digit) const {
    return digit_place(bins_) + (4 * ((wave * bins_) + digit));
  }

  WEFT_DEVICE u64 block_count(u32 block, u32 digit) const {
    return header_.digit_counts + (4 * ((u64{block} * bins_) + digit));
  }
  WEFT_DEVICE u32 digit_of(Word key) const {
    return static_cast<u32>(key >> header_.digit_shift) & (bins_ - 1);
  }
  /// A thread's digits are `threads` apart, so that neighbours read neighbouring counts.
  static WEFT_DEVICE u32 own_digit(int i) { return thread_index() + (i * threads); }

  /// Each wave takes one stretch of a tile, a row of lanes at a time.
  static WEFT_DEVICE u64 position_in(u64 tile, int slot) {
    return tile + (thread_index() / wave_size * wave_size * sort_slots) + (slot * wave_size) +
           (thread_index() % wave_size);
  }

  WEFT_DEVICE Lanes<Word, sort_slots> keys_of(u64 tile) const {
    Lanes<Word, sort_slots> keys{};
    MapInputs<Body, Policies, 1> loads[sort_slots];
    WEFT_UNROLL
    for (int slot = 0; slot < sort_slots; ++slot) {
      if (const u64 position = position_in(tile, slot); position < end_ && header_.from_keys != 0) {
        keys.lane[slot] =
            load_value<GlobalMemory, Word>(header_.from_keys + (position * sizeof(Word)));
      } else if (position < end_) {
        loads[slot].start(arguments_, along_axes(arguments_, start_, position));
      }
    }
    WEFT_UNROLL
    for (int slot = 0; slot < sort_slots; ++slot) {
      if (const u64 position = position_in(tile, slot); position < end_ && header_.from_keys == 0) {
        const auto key = static_cast<u64>(
            loads[slot].map(body_, arguments_, along_axes(arguments_, start_, position)).lane[0]);
        keys.lane[slot] = static_cast<Word>(key < header_.groups ? key : header_.groups);
      }
    }
    return keys;
  }

  /// Stores a result in the workspace at `array` or, if that is 0, in the outputs of its kind.
  template <bool IsOffset, int... Output>
  WEFT_DEVICE void store(Indices<Output...> /*outputs*/, u64 array, u64 index, Word value) const {
    if (array != 0) {
      store_value<GlobalMemory>(value, array + (index * sizeof(Word)));
      return;
    }
    [[maybe_unused]] const Position at = along_line(arguments_, start_, index);
    [[maybe_unused]] const Lanes<i64, 1> result{{static_cast<i64>(value)}};
    (((Body::offset_outputs >> Output & 1) == IsOffset
          ? OperandAccess<At<Output, Policies>, 1, GlobalMemory>::store(
                at.place(arguments_, Output, true), result)
          : void()),
     ...);
  }
  WEFT_DEVICE void store_offset(u64 index, Word value) const {
    store<true>(IndicesUpTo<Body::Results::size>{}, header_.to_offsets, index, value);
  }

  WEFT_DEVICE void clear_counts(u32 rows) const {
    for (u32 word = thread_index(); word < rows * bins_; word += threads) {
      store_value<SharedMemory>(0U, wave_count(0, word));
    }
    block_barrier();
  }

  WEFT_DEVICE void count() const {
    clear_counts(1);
    WEFT_NO_UNROLL
    for (u64 tile = begin_; tile < end_; tile += u64{threads} * sort_slots) {
      const Lanes<Word, sort_slots> keys = keys_of(tile);
      WEFT_UNROLL
      for (int slot = 0; slot < sort_slots; ++slot) {
        if (position_in(tile, slot) < end_) {
          add_shared(wave_count(0, digit_of(keys.lane[slot])), 1);
        }
      }
    }
    block_barrier();
    for (u32 digit = thread_index(); digit < bins_; digit += threads) {
      store_value<GlobalMemory>(load_value<SharedMemory, u32>(wave_count(0, digit)),
                                block_count(block_index(), digit));
    }
  }

  /// Returns where the block's first key with each of the thread's digits goes.
  WEFT_DEVICE Lanes<Word, share> first_places() const {
    Lanes<Word, share> places{};
    Word lower_digits = 0;
    WEFT_UNROLL
    for (int i = 0; i < share; ++i) {
      if (i * threads >= bins_) {
        break;
      }
      const auto sum_of = [&](u32 first, u32 end) {
        const auto count_in = [&](u32 block) {
          return Word{load_value<GlobalMemory, u32>(block_count(block, own_digit(i)))};
        };
        return fold_share(
            Word{0}, [](Word a, Word b) { return a + b; }, count_in, first, 1,
            own_digit(i) < bins_ ? end : 0);
      };
      const Word in_earlier_blocks = sum_of(0, block_index());
      const Word all = in_earlier_blocks + sum_of(block_index(), header_.blocks);
      const Word running = running_sum_in_wave(all, wave_size);
      if (thread_index() % wave_size == wave_size - 1) {
        store_value<SharedMemory>(running, wave_sum(thread_index() / wave_size));
      }
      block_barrier();
      Word first = lower_digits + running - all;
      for (u32 wave = 0; wave < waves; ++wave) {
        const auto sum = load_value<SharedMemory, Word>(wave_sum(wave));
        first += wave < thread_index() / wave_size ? sum : 0;
        lower_digits += sum;
      }
      block_barrier();
      places.lane[i] = first + in_earlier_blocks;
      // Where no sorted keys are kept, one digit is the whole key, so these are the offsets.
      if (header_.to_keys == 0 && block_index() == 0 && own_digit(i) <= header_.groups) {
        store_offset(own_digit(i), first);
      }
    }
    return places;
  }

  /// Counts a key in its wave, and returns how many with its digit have come before it there.
  WEFT_DEVICE u32 rank_in_wave(u32 digit, bool exists) const {
    u64 peers = ballot(exists);
    WEFT_NO_UNROLL
    for (u32 bit = 1; bit < bins_; bit *= 2) {
      const u64 ones = ballot((digit & bit) != 0);
      peers &= (digit & bit) != 0 ? ones : ~ones;
    }
    const u32 lower = count_bits(peers & ((u64{1} << (thread_index() % wave_size)) - 1));
    const u32 before =
        exists && lower == 0
            ? add_shared(wave_count(thread_index() / wave_size, digit), count_bits(peers))
            : 0;
    return shuffle(before, count_bits(~peers & (peers - 1)) % wave_size) + lower;
  }

  /// Turns the waves' counts into their first places among the tile's keys with each digit.
  WEFT_DEVICE void share_out(Lanes<Word, share>& places) const {
    WEFT_UNROLL
    for (int i = 0; i < share; ++i) {
      if (own_digit(i) < bins_) {
        u32 earlier = 0;
        WEFT_UNROLL
        for (u32 wave = 0; wave < waves; ++wave) {
          const auto own = load_value<SharedMemory, u32>(wave_count(wave, own_digit(i)));
          store_value<SharedMemory>(earlier, wave_count(wave, own_digit(i)));
          earlier += own;
        }
        store_value<SharedMemory>(places.lane[i], digit_place(own_digit(i)));
        places.lane[i] += earlier;
      }
    }
  }

  WEFT_DEVICE void move() const {
    Lanes<Word, share> places = first_places();
    WEFT_NO_UNROLL
    for (u64 tile = begin_; tile < end_; tile += u64{threads} * sort_slots) {
      const Lanes<Word, sort_slots> keys = keys_of(tile);
      const auto origins = make_lanes<Word>(IndicesUpTo<sort_slots>{}, [&](int slot) {
        const u64 position = position_in(tile, slot);
        return position < end_ && header_.from_order != 0
                   ? load_value<GlobalMemory, Word>(header_.from_order + (position * sizeof(Word)))
                   : static_cast<Word>(position);
      });
      clear_counts(waves);
      const auto ranks = make_lanes<u32>(IndicesUpTo<sort_slots>{}, [&](int slot) {
        return rank_in_wave(digit_of(keys.lane[slot]), position_in(tile, slot) < end_);
      });
      block_barrier();
      share_out(places);
      block_barrier();
      WEFT_UNROLL
      for (int slot = 0; slot < sort_slots; ++slot) {
        if (position_in(tile, slot) < end_) {
          const u32 digit = digit_of(keys.lane[slot]);
          const u64 place =
              load_value<SharedMemory, Word>(digit_place(digit)) +
              load_value<SharedMemory, u32>(wave_count(thread_index() / wave_size, digit)) +
              ranks.lane[slot];
          store<false>(IndicesUpTo<Body::Results::size>{}, header_.to_order, place,
                       origins.lane[slot]);
          if (header_.to_keys != 0) {
            store_value<GlobalMemory>(keys.lane[slot], header_.to_keys + (place * sizeof(Word)));
          }
        }
      }
      block_barrier();
    }
  }

  /// With an offset for each key, that is where its run starts. So the last key of each run has
  /// the whole run as its segment, and the others have empty ones.
  WEFT_DEVICE void find_offsets() const {
    const auto key = [&](u64 position) {
      return load_value<GlobalMemory, Word>(header_.from_keys + (position * sizeof(Word)));
    };
    const bool is_by_key = header_.has_offset_for_each_key != 0;
    const u64 last = is_by_key ? header_.length : header_.groups;
    for (u64 index = (u64{block_index()} * threads) + thread_index(); index <= last;
         index += u64{header_.blocks} * threads) {
      const u64 group = !is_by_key ? index : (index < last ? key(index) : header_.groups);
      store_offset(index, static_cast<Word>(first_past(header_.length, [&](u64 position) {
                     return key(position) >= group;
                   })));
    }
  }

  const Arguments& arguments_;
  const SortHeader& header_;
  const Body& body_;
  Position start_;
  u32 bins_;
  u64 begin_;
  u64 end_;
};

}  // namespace weft::detail
