// What nests are made from: a graph with its shapes, and which of its nodes are in memory.
#pragma once

#include <map>
#include <vector>

#include "fusion/nest/affine.hpp"
#include "fusion/schedule/schedule.hpp"

namespace weft::detail::fusion {

/// Passes over a graph recurse, so a deeper expression could overflow a thread's stack.
inline constexpr int most_nesting = 200;

/// Says where a node's value is in memory.
struct Stored {
  /// Describes all of a buffer, at whose address is element 0.
  static Stored whole(Buffer buffer, DType dtype, const BufferLayout& layout, u64 address = 0);

  /// Whether it is small enough for a GPU's first-level cache.
  bool stays_in_cache() const {
    return (span.highest - span.lowest + 1) * size_of(dtype) <= 64 << 10;
  }

  Buffer buffer;
  DType dtype;
  BufferLayout layout;
  /// The offsets that the whole buffer has, in elements.
  Range span;
  /// The buffer's address modulo the widest access.
  int misalignment;
};

/// Its graph has the nodes that the scheduler adds too, so an operand may come after its reader.
struct NestContext : std::enable_shared_from_this<NestContext> {
  explicit NestContext(const ScheduleRequest& given);

  const Node& node(int id) const { return graph.nodes[id]; }
  i64 elements(int id) const { return BufferLayout(shapes[id]).size(); }
  bool on_cpu() const { return request.target.vendor == Vendor::cpu; }
  /// Whether any output is also an input.
  bool is_in_place() const;
  /// Returns the narrowest dtype that is known to hold a node's value exactly.
  DType exact_dtype(int id, int depth = 0) const;
  /// Returns where a node is in memory, if it is stored or is a view that needs no copy of that.
  std::optional<Stored> stored_view(int id) const;

  /// Adds a node, unless an equal one has been added.
  /// The arguments are copies, since working out one may add nodes and so move the other.
  int add(Node wanted, Dims shape);
  /// Gives a node a temporary, which has as many elements as `layout`.
  Stored& add_temporary(int id, DType dtype, const BufferLayout& layout, Cut reason);

  const ScheduleRequest& request;
  Graph graph;
  std::vector<Dims> shapes;
  std::map<int, Stored> stored;
  std::vector<Temporary> temporaries;
  /// The nodes that may still be evaluated, over all that is tried. This bounds the time to
  /// schedule.
  mutable i64 effort_left = 300'000;
};

}  // namespace weft::detail::fusion
