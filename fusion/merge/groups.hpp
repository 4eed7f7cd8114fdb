// Gathers the pieces of one round into segments, so that they share their reads.
#pragma once

#include <memory>
#include <vector>

#include "fusion/merge/plain.hpp"
#include "fusion/nest/tiling.hpp"

namespace weft::detail::fusion {

/// A segment, with the best way to share it among threads.
struct Group {
  /// It has no tilings, and an infinite cost, if none serves.
  Group(const NestContext& context, Segment given);

  /// The tilings refer to it, so it must not move.
  std::unique_ptr<const Segment> segment;
  std::vector<std::unique_ptr<TiledSegment>> tilings;
  double cost = std::numeric_limits<double>::infinity();
};

struct NestWorkings {
  std::shared_ptr<const NestContext> context;
  std::vector<Group> groups;
};

/// Joins each of these segments of one piece to another that reads the same memory, if there is
/// one.
std::vector<Segment> joined_segments(const NestContext& context, std::vector<Segment> singles);

/// A reduction that can be done in parts, and could ride on a segment.
struct Passenger {
  int reduction;
  double cost_alone;
  /// Whether it may get a segment that does nothing else.
  bool may_start_group;
};

/// Lets a reduction ride where that costs less. If so, its node now reads the parts, and this
/// returns their node. Else it returns -1.
int try_riding(NestContext& context, std::vector<Group>& groups, const Passenger& passenger);
/// Gives the node of a rider's parts its shape and its temporary's size.
void set_parts(NestContext& context, const Rider& rider, i64 count);

}  // namespace weft::detail::fusion
