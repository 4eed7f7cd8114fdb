// How the threads of a row combine their totals: within a wave, then a block, then a cluster. Each
// step is a fixed tree, and the kernel puts a barrier between two of them.
#pragma once

#include "weft/device/operands/arguments.hpp"
#include "weft/device/teams/team.hpp"

namespace weft::detail {

/// Shared memory holds tables of totals. Each has a line for every wave or block, and a line has
/// every lane of the teams that are side by side.
template <class Shape>
class RowExchange {
  static constexpr u32 span = Shape::side_by_side * Shape::team;
  static constexpr u32 wave_span = span < Shape::wave_size ? span : Shape::wave_size;
  static constexpr u32 waves = span / wave_span;

 public:
  /// Combines the totals within each wave. The wave's first rank gets the result.
  template <class Body, class Total, int Count>
  static WEFT_DEVICE void reduce_wave(const Body& body, Lanes<Total, Count>& totals) {
    WEFT_UNROLL
    for (u32 step = Shape::side_by_side; step < wave_span; step *= 2) {
      totals = combine(body, totals, partners_value(totals, step));
    }
  }

  template <class Totals>
  static WEFT_DEVICE void broadcast_wave(Totals& totals) {
    if constexpr (Shape::team > 1) {
      totals = shuffle_value(totals, wave_lane() & ~(wave_span - Shape::side_by_side));
    }
  }

  /// Writes this wave's totals as its line of `table`.
  template <class Total, int Count>
  static WEFT_DEVICE void publish(u32 table, const Lanes<Total, Count>& totals) {
    if (wave_lane() < Shape::side_by_side) {
      WEFT_UNROLL
      for (int i = 0; i < Count; ++i) {
        store_value<SharedMemory>(
            totals.lane[i],
            cell<Total>(table, thread_index() / Shape::wave_size, own_column() + i));
      }
    }
  }

  static WEFT_DEVICE void open_mailboxes() { detail::open_mailboxes(mailbox(0)); }

  /// Combines the waves' lines, and writes that as this block's line in every block's `inbox`.
  template <class Body>
  static WEFT_DEVICE void forward(const Body& body, u32 inbox, u32 table, u32 exchange) {
    using Total = typename Body::Total;
    WEFT_NO_UNROLL
    for (u32 i = thread_index(); i < columns * Shape::cluster; i += Shape::threads) {
      const WordsOf<Total> words = to_words(fold<waves, 1>(body, table, i % columns).lane[0]);
      const u32 address = cell<Total>(inbox, block_index() % Shape::cluster, i % columns);
      WEFT_UNROLL
      for (int word = 0; word < padded_size<Total> / 4; ++word) {
        send_word(i / columns, mailbox(exchange), address + (4 * word), words.word[word]);
      }
    }
  }

  /// Waits for every block's line. `bytes` is the size of one total of each forwarded reduction.
  static WEFT_DEVICE void await_inboxes(u32 exchange, u32 bytes) {
    await_delivery(mailbox(exchange), bytes * columns * Shape::cluster, exchange / 2);
  }

  /// Gives every thread the result, from the waves' table or, in a cluster, from the inbox.
  template <class Body, class Total, int Count>
  static WEFT_DEVICE void collect(const Body& body, Lanes<Total, Count>& totals, u32 table) {
    totals = fold<(Shape::cluster > 1 ? Shape::cluster : waves), Count>(body, table, own_column());
  }

 private:
  static constexpr u32 columns = Shape::side_by_side * Shape::kept_lanes;

  /// Two mailboxes start shared memory. They take turns, since a block may be one exchange ahead.
  static WEFT_DEVICE u32 mailbox(u32 exchange) { return shared_memory() + (8 * (exchange % 2)); }

  static WEFT_DEVICE u32 wave_lane() { return thread_index() % Shape::wave_size; }
  static WEFT_DEVICE u32 own_column() {
    return thread_index() % Shape::side_by_side * Shape::kept_lanes;
  }

  template <class Total>
  static WEFT_DEVICE u32 cell(u32 table, u32 line, u32 column) {
    return shared_memory() + table + (((line * columns) + column) * padded_size<Total>);
  }

  template <class Body, class Total, int Count>
  static WEFT_DEVICE Lanes<Total, Count> combine(const Body& body, Lanes<Total, Count> a,
                                                 const Lanes<Total, Count>& b) {
    WEFT_UNROLL
    for (int i = 0; i < Count; ++i) {
      a.lane[i] = body.combine(a.lane[i], b.lane[i]);
    }
    return a;
  }

  template <int Lines, int Count, class Body>
  static WEFT_DEVICE auto fold(const Body& body, u32 table, u32 column) {
    using Total = typename Body::Total;
    constexpr int bytes = Count * padded_size<Total>;
    const auto line = [&](int number) {
      Words<bytes> raw;
      load_elements<SharedMemory, 1, bytes, bytes % widest_access == 0 ? widest_access : 4>(
          cell<Total>(table, number, column), 0, raw.word);
      return make_lanes<Total>(IndicesUpTo<Count>{}, [&](int i) {
        return from_words<Total>(
            [&](int word) { return raw.word[(i * bytes / Count / 4) + word]; });
      });
    };
    return fold_tree<Lines>(line,
                            [&](const auto& a, const auto& b) { return combine(body, a, b); });
  }
};

}  // namespace weft::detail
