// Reduces the short segments of one dense line, a segment to a thread.
//
// If each thread loaded its own, a wave's accesses would be scattered. So the block maps the
// elements of all its segments into shared memory, a stretch at a time, and each thread then folds
// those that are its own.
#pragma once

#include "weft/device/lines/integers.hpp"
#include "weft/device/lines/segment_elements.hpp"

namespace weft::detail {

/// Longer segments than this are left to a whole wave.
inline constexpr u64 longest_short_segment = 256;

template <class Body, class Shape, class Policies>
class ShortSegments {
  using Elements = SegmentElements<Body, Shape, Policies>;
  using Position = typename Elements::Position;
  using Totals = Lanes<typename Body::Total, 1>;

  static constexpr u32 threads = line_block_threads;
  /// The elements that a thread loads before it waits.
  static constexpr int batch = slots_within(128, Elements::step_bytes, 16);

 public:
  /// Returns whether the thread's segment is left because it is long. The whole block calls this.
  static WEFT_DEVICE bool reduce(const typename Elements::Arguments& arguments, const Body& body) {
    const SegmentHeader& header = arguments.header;
    const u32 unit = (block_index() * threads) + thread_index();
    u64 begin = 0;
    u64 end = 0;
    if (unit < header.units) {
      offsets_around(header.offsets, header.first_segment + unit, header.length, begin, end);
    }
    if (thread_index() == 0) {
      store_value<SharedMemory>(begin, block_begin());
      store_value<SharedMemory>(0U, skipped());
    }
    if (unit + 1 == header.units || (thread_index() + 1 == threads && unit < header.units)) {
      store_value<SharedMemory>(end, block_end());
    }
    const bool is_long = end - begin > longest_short_segment;
    const Totals total = fold(arguments, body, begin, end, is_long);
    if (unit < header.units && !is_long) {
      const Position at =
          along_line(arguments, Position::at_origin(arguments), header.first_segment + unit);
      FinishInputs<Body, Policies, 1> loads;
      loads.start(arguments, at);
      loads.finish(body, arguments, at, total, [&](int /*lane*/) { return end - begin; });
    }
    return is_long;
  }

 private:
  // Shared memory has the block's range, a count of stretches, and then the totals. Their gaps keep
  // threads whose segments have even lengths in different banks.
  static WEFT_DEVICE u32 block_begin() { return shared_memory(); }
  static WEFT_DEVICE u32 block_end() { return block_begin() + sizeof(u64); }
  static WEFT_DEVICE u32 skipped() { return block_end() + sizeof(u64); }
  static WEFT_DEVICE u32 bytes_to(u32 place) {
    return (place + (place / 32)) * padded_size<Totals>;
  }
  static WEFT_DEVICE u32 cell(u32 place) { return skipped() + sizeof(u32) + bytes_to(place); }

  static WEFT_DEVICE void map_stretch(const typename Elements::Arguments& arguments,
                                      const Body& body, u64 first, u32 length) {
    const Elements elements(arguments, body);
    WEFT_NO_UNROLL
    for (u32 place = thread_index(); place < length; place += batch * threads) {
      const Position start =
          elements.along_dense_line(Position::at_origin(arguments), first + place);
      elements.template map<batch>(
          [&](int i) { return i * threads < length - place; },
          [&](int i) { return elements.along_dense_line(start, i * threads); },
          [&](int i, const Totals& one) {
            store_value<SharedMemory>(one, cell(place) + bytes_to(i * threads));
          });
    }
  }

  static WEFT_DEVICE Totals fold(const typename Elements::Arguments& arguments, const Body& body,
                                 u64 begin, u64 end, bool is_long) {
    block_barrier();
    const auto start = load_value<SharedMemory, u64>(block_begin());
    const auto stop = load_value<SharedMemory, u64>(block_end());
    const u32 shift = arguments.header.stretch_shift;
    const u64 stretch = u64{1} << shift;
    Totals total{{body.identity()}};
    WEFT_NO_UNROLL
    for (u64 first = start, done = 1; first < stop; ++done) {
      const u64 next = stop < first + stretch ? stop : first + stretch;
      map_stretch(arguments, body, first, static_cast<u32>(next - first));
      // The block skips the stretches that lie within a long segment.
      if (is_long && begin <= next && next + stretch <= end) {
        add_shared(skipped(), static_cast<u32>((end - next) >> shift));
      }
      block_barrier();
      if (!is_long && begin < next && first < end) {
        const u32 last = (end < next ? end : next) - first;
        for (u32 place = begin > first ? begin - first : 0; place < last; ++place) {
          total = combine_lanes(body, total, load_value<SharedMemory, Totals>(cell(place)));
        }
      }
      first = start + ((done + load_value<SharedMemory, u32>(skipped())) << shift);
      if (first < stop) {
        block_barrier();
      }
    }
    return total;
  }
};

}  // namespace weft::detail
