// The figures here are measured on an H100 with weft_row_sweep, and checked on an H200.
#include "kernels/rows/teams.hpp"

namespace weft::detail {
namespace {

/// The registers that a thread spends on the values that it holds, at one each.
constexpr i64 held_registers = 32;
/// A small team spends less on finding its row, but needs aligned vectors to fill its sectors.
constexpr i64 smallest_team = 4;
constexpr i64 smallest_ragged_team = 8;
constexpr int smallest_block = 128;
/// Past this, too few blocks are resident for one's loads to overlap another's arithmetic.
constexpr i64 largest_register_block = 256;

/// For a row that is not in registers.
constexpr int usual_block = 256;
constexpr i64 usual_staged_bytes = 32 << 10;
/// Three blocks of this size are resident. Larger ones make up for that with more threads.
constexpr i64 large_staged_bytes = 68 << 10;
constexpr i64 usual_cluster = 8;
/// More would only take longer to compile.
constexpr int chunk_elements = 16;
/// Across the rows: a cache line of the widest accesses, or half of one for a longer column.
constexpr int strip_teams = 8;
/// Blocks exchange a total for each column. With so many, that outweighs whole lines in a cluster
/// past the usual one, or past this one where arithmetic bounds the kernel.
constexpr int many_columns = 64;
constexpr i64 cluster_for_busy_columns = 2;

i64 slots_in_registers(int held_values, int vector) {
  return std::max<i64>(held_registers / power_of_two_above(held_values) / vector, 1);
}

/// Whether one block's registers serve.
bool form_small_team(RowSize size, int held_values, RowVariant& variant) {
  const i64 most_slots = slots_in_registers(held_values, variant.vector);
  const i64 smallest = size.singles == 0 ? smallest_team : smallest_ragged_team;
  const i64 fewest = variant.is_across ? 1 : std::min(power_of_two_above(size.steps), smallest);
  const i64 team = std::max(power_of_two_above(divide_up(size.steps, most_slots)), fewest);
  if (team * variant.side_by_side > largest_register_block) {
    return false;
  }
  variant.team = static_cast<int>(team);
  variant.threads = variant.waves() > 1 ? variant.team * variant.side_by_side : smallest_block;
  return true;
}

/// The most blocks for a strip of whole lines.
i64 blocks_for_wide_strip(const RowNeeds& needs, const RowVariant& variant, i64 largest) {
  if (variant.columns() < many_columns) {
    return largest;
  }
  const bool is_busy = needs.is_transcendental && !variant.fast_math;
  return std::min(is_busy ? cluster_for_busy_columns : usual_cluster, largest);
}

void form_cluster(i64 steps, int step_bytes, const RowNeeds& needs, bool is_read_once, i64 largest,
                  RowVariant& variant) {
  const i64 strip_blocks = blocks_for_wide_strip(needs, variant, largest);
  if (variant.side_by_side == strip_teams &&
      steps * step_bytes * strip_teams > strip_blocks * large_staged_bytes) {
    variant.side_by_side /= 2;
  }
  const i64 bytes = steps * step_bytes * variant.side_by_side;
  const i64 usual = variant.is_across ? 1 : usual_cluster;
  // A row that is read only once needs no room, so each block takes more of it.
  const i64 share = is_read_once ? large_staged_bytes : usual_staged_bytes;
  const i64 wanted = std::max(std::min(power_of_two_above(divide_up(bytes, share)), usual),
                              power_of_two_above(divide_up(bytes, large_staged_bytes)));
  variant.cluster = static_cast<int>(std::min(wanted, largest));
  variant.threads = bytes / variant.cluster > large_staged_bytes ? 2 * usual_block : usual_block;
  // Each thread finds its place and joins the exchange, so where those are costly there are fewer.
  // Across the rows, each also finishes a total for every lane.
  const bool has_costly_threads =
      variant.is_across
          ? variant.cluster == 1
          : needs.has_costly_totals || (variant.has_outer_axes && variant.cluster > 1);
  if (has_costly_threads && !is_read_once &&
      bytes / variant.cluster <= large_staged_bytes * 2 / 3) {
    variant.threads = smallest_block;
  }
  variant.team = variant.threads / variant.side_by_side;
}

/// A team of less than a block works only from registers, so it can be forced only to grow.
void take_forced_team(const RowChoices& forced, int largest_cluster, RowVariant& variant) {
  const int chosen = variant.team * variant.side_by_side;
  variant.cluster = std::min(forced.cluster_blocks.value_or(variant.cluster), largest_cluster);
  const bool needs_block = variant.cluster > 1 || forced.holding > Holding::registers;
  const int threads = std::max(forced.row_threads.value_or(chosen),
                               needs_block ? smallest_block : std::min(chosen, smallest_block));
  variant.team = threads / variant.side_by_side;
  variant.threads = variant.waves() > 1 ? threads : smallest_block;
}

}  // namespace

i64 form_teams(RowSize size, const RowNeeds& needs, const Target& target, int cluster_blocks,
               const Options& options, RowVariant& variant) {
  const bool batch_invariant = options.batch_invariant;
  const RowChoices& forced = forced_by(options).rows;
  const Holding best_place = forced.holding.value_or(Holding::registers);
  variant.wave_size = target.wave_size;
  if (variant.is_across) {
    variant.side_by_side =
        static_cast<int>(std::min<i64>(power_of_two_above(size.items), strip_teams));
  }
  const int step_bytes = variant.staged_step_bytes();
  if (!form_small_team(size, batch_invariant ? 1 : needs.held_values, variant)) {
    form_cluster(size.steps, batch_invariant || step_bytes == 0 ? widest_access : step_bytes, needs,
                 needs.reread == 0 && !batch_invariant, cluster_blocks, variant);
  }
  take_forced_team(forced, cluster_blocks, variant);
  const i64 ranks = i64{variant.team} * variant.cluster;
  const i64 slots = divide_up(size.steps, ranks);
  variant.single_slots = static_cast<int>(divide_up(size.singles, ranks));

  const i64 exchange_bytes = variant.exchange_room(needs.exchanged_bytes);
  const i64 most_slots = slots_in_registers(needs.held_values, variant.vector);
  if (slots <= most_slots && (variant.cluster == 1 || step_bytes == 0) &&
      best_place == Holding::registers) {
    variant.holding = Holding::registers;
    variant.staged = 0;
    // Rounding up lets more lengths share a kernel.
    variant.slots = static_cast<int>(
        std::clamp(round_up(slots, divide_up(most_slots, 4)), i64{1}, std::max<i64>(2 * slots, 1)));
    return exchange_bytes;
  }
  variant.slots = static_cast<int>(std::clamp<i64>(
      needs.reread == 0 ? most_slots : std::min<i64>(chunk_elements / variant.vector, most_slots),
      2, 4));
  const i64 staged_bytes = slots * variant.threads * step_bytes;
  if (step_bytes == 0 || exchange_bytes + staged_bytes > target.shared_bytes ||
      best_place == Holding::nowhere) {
    variant.staged = 0;
    return exchange_bytes;
  }
  variant.holding = Holding::shared_memory;
  return exchange_bytes + staged_bytes;
}

i64 row_capacity(const Target& target) {
  return target.cluster_blocks * std::min<i64>(large_staged_bytes, target.shared_bytes * 3 / 4);
}

}  // namespace weft::detail
