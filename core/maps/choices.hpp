// The choices that a map makes alike for source text and for a lambda.
#pragma once

#include "core/map_plan.hpp"

namespace weft::detail {

void plan_operands(const MapProblem& problem, MapPlan& plan, bool exact_width, bool non_temporal);

/// A small problem gives each thread less, so that it still fills the chip.
void share_out_slots(const MapProblem& problem, const MapSetting& setting, MapPlan& plan);

/// A kernel with 32-bit offsets serves a larger problem in pieces, unless they would be small.
bool pieces_are_large(const MapProblem& problem, int kernel_rank);

/// Whether the map moves so many bytes that the choice of its kernel matters.
bool is_large(const MapProblem& problem, const Tuning& tuning);

bool wants_tiles(const MapProblem& problem, const MapSetting& setting, const MapPlan& rows);

bool try_tiles(const MapProblem& problem, const MapSetting& setting, int block_threads,
               MapPlan& plan);

int block_threads_for(const MapProblem& problem, const Tuning& tuning);

RowCut unless_singles(const MapProblem& problem, RowCut cut);

/// A plan that has only what the setting decides.
MapPlan start_plan(const MapSetting& setting);

MapPlan plan_for_cpu(const MapProblem& problem, const MapSetting& setting);

}  // namespace weft::detail
