// Finds the declarations in a device header, so that a compile can leave out those it cannot reach.
//
// This is no C++ parser. It relies on the layout that clang-format gives weft's own headers, and it
// gives no name to whatever it is unsure of. Macros that declare something follow two conventions:
// a list has one `X(name)` for each function, and any `WEFT_DEFINE...` takes the name first.
#pragma once

#include <string_view>
#include <vector>

namespace weft::detail {

/// A stretch of a header that is needed only if some code that is needed has its name. It may be a
/// function, a class, a constant, an alias, a macro, or a member of a class other than its data.
struct Definition {
  std::string_view name;
  std::string_view text;
  /// The identifiers in `text`, without those of `members`.
  std::vector<std::string_view> words;
  std::vector<Definition> members;
};

/// Returns the whole header as a definition with no name. Its views point into `header`.
Definition outline_of(std::string_view header);

}  // namespace weft::detail
