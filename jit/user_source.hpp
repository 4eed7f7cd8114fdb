#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace weft::detail {

inline constexpr std::size_t max_source_bytes = std::size_t{1} << 20;

/// The file name that compilers give the user's lines.
inline constexpr std::string_view user_file_name = "user-source";
inline constexpr std::string_view generated_file_name = "generated";

/// A user's source text and the name of its entry, checked.
struct UserSource {
  /// Errors in the entry's name start with `caller`.
  UserSource(std::string_view caller, std::string_view entry_name, std::string_view given_text);
  /// Takes what weft itself writes, which needs no checks and has no limit. Its entry is no
  /// template.
  explicit UserSource(std::string_view name, std::string own_text = "", bool minds_signs = false)
      : entry(name),
        title(name),
        text(std::move(own_text)),
        is_own(true),
        entry_is_template(false),
        minds_nan_signs(minds_signs) {}

  /// Returns weft's own source that has `code` after this one's text, and that code's entry.
  UserSource followed_by(std::string_view own_entry, const std::string& code) const {
    UserSource longer = *this;
    longer.entry = own_entry;
    longer.text += code;
    return longer;
  }

  /// Returns `text` for a compiler. g++ reports no column past 4,096, so a long line is broken into
  /// pieces that keep its number. Their file name ends in "@LINE+COLUMNS", the columns before the
  /// piece.
  std::string numbered_text() const;

  std::string entry;
  /// What its kernels are named for: the entry, or a fusion's name.
  std::string title;
  /// It has Unix line ends and no byte-order mark. Lines keep their numbers.
  std::string text;
  bool is_own = false;
  bool entry_is_template = true;
  /// True where the declaration plainly shows that every parameter, or every result, is `T`. Where
  /// it does not, only a compiler can tell their types.
  bool takes_only_t = false;
  bool gives_only_t = false;
  /// True where it also shows that no parameter is an output.
  bool only_reads_t = false;
  /// Whether the code may read or set the sign of a NaN, which conversions must then keep.
  bool minds_nan_signs = false;
  /// The head of the entry's last declaration, for messages. Empty if a macro makes it.
  std::string declaration;
};

/// Returns what `text` needs for the names of CUDA's vector types that it has, such as `float3`.
std::string vector_types_for(std::string_view text);

}  // namespace weft::detail
