// What a schedule may not do with an indexed input, which has no value where its index is out of
// range, or with a list, which has no one layout.
#pragma once

#include "fusion/schedule/schedule.hpp"

namespace weft::detail::fusion {

/// Null for a temporary, and for an operand that is in no memory.
const Operand* given_for(const ScheduleRequest& request, const StageOperand& operand);

bool has_list(const ScheduleRequest& request, const Stage& stage);
bool has_selected(const Stage& stage);
bool selects_along_reduced_axes(const Stage& stage);

/// An index that is out of range keeps all of its kernel's outputs from being written. So this must
/// hold, or the outputs need a kernel each.
bool outputs_follow_indexed_inputs(const Stage& stage);

/// Refuses what no further cut can mend.
void check_operand_rules(const ScheduleRequest& request, const Schedule& schedule);

}  // namespace weft::detail::fusion
