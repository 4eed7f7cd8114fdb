#pragma once

#include "pipeline/memory_checks.hpp"
#include "pipeline/owned_stream.hpp"

namespace weft::detail {

/// The memory that values pass through between the steps of one call. Unlike other workspace it is
/// found when work is made, since the steps have its addresses among their operands.
class Temporaries {
 public:
  /// Returns null where the work will not run as it is, since a check needs no memory. That
  /// includes a workspace that is too small, which the pipeline refuses once it knows the whole
  /// size.
  std::byte* find(std::string_view name, const Request& request, std::size_t bytes) {
    const std::optional<Workspace>& given = request.options.workspace;
    if (given && request.device != nullptr && given->bytes >= bytes) {
      check_workspace(name, request, bytes);
      return static_cast<std::byte*>(given->data);
    }
    return given || request.stream == nullptr
               ? nullptr
               : lease_.emplace(*request.stream, bytes, given, 0).data();
  }

 private:
  std::optional<WorkspaceLease> lease_;
};

}  // namespace weft::detail
