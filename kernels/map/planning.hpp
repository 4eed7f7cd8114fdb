// The choices that a map makes alike for source text and for a lambda.
#pragma once

#include "kernels/map/plan.hpp"

namespace weft::detail {

void plan_operands(const Problem& problem, MapPlan& plan, bool exact_width, bool non_temporal);

/// A small problem gives each thread less, so that it still fills the chip.
void share_out_slots(const Problem& problem, const MapSetting& setting, MapPlan& plan);

/// A kernel with 32-bit offsets serves a larger problem in pieces, unless they would be small.
bool pieces_are_large(const Problem& problem, int kernel_rank);

/// Whether the map moves so many bytes that the choice of its kernel matters.
bool is_large(const Problem& problem, const Tuning& tuning);

bool wants_tiles(const Problem& problem, const MapSetting& setting, const MapPlan& rows);

bool try_tiles(const Problem& problem, const MapSetting& setting, int block_threads, MapPlan& plan);

int block_threads_for(const Problem& problem, const Tuning& tuning);

RowCut unless_singles(const Problem& problem, RowCut cut);

/// A plan that has only what the setting decides.
MapPlan start_plan(const MapSetting& setting);

MapPlan plan_for_cpu(const Problem& problem, const MapSetting& setting);

}  // namespace weft::detail
