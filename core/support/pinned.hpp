#pragma once

namespace weft::detail {

/// A base for a class that is neither copied nor moved, since it is pointed to or undoes something.
struct Pinned {
  Pinned() = default;
  Pinned(const Pinned&) = delete;
  Pinned& operator=(const Pinned&) = delete;
};

}  // namespace weft::detail
