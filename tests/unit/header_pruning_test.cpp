// What a compiler is given of the device headers.
#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "jit/compiler.hpp"
#include "jit/headers/outline.hpp"
#include "jit/headers/pruning.hpp"
#include "jit/tokens.hpp"

namespace {

using weft::detail::Definition;
using weft::detail::Header;
using weft::detail::PrunedHeader;

using Names = std::vector<std::string_view>;

Names names_in(const Definition& definition) {
  Names names(definition.members.size());
  std::ranges::transform(definition.members, names.begin(), &Definition::name);
  return names;
}

/// Returns whether a compiler is given the function `erf`, for `code` that follows the prelude.
bool has_erf(const std::string& code) {
  return std::ranges::any_of(
      weft::detail::headers_for("#include \"weft/device/prelude/prelude_math.hpp\"\n" + code),
      [](const PrunedHeader& header) { return header.text.find("X(erf)") != std::string::npos; });
}

TEST(HeaderOutlines, NameEachKindOfDeclaration) {
  const Definition header = weft::detail::outline_of(R"(
#define WEFT_FOR_SOME(X) X(sin) X(cos)
namespace weft {
template <class T,
          int N = (1 > 2)>
  requires(N > 1 || check<T>())
WEFT_INLINE Lanes<T, N> function(T value) {
  return {value};
}
template <class T>
inline constexpr bool constant<List<T>> = true;
using Alias = int;
WEFT_DEFINE_EXTREME(maximum, true)
enum class Kept { a };
WEFT_INLINE bool operator==(A a, A b) { return true; }
static_assert(check());
class Class {
 public:
  int method() const { return data_; }
  static constexpr int shared = 1;

 private:
  int data_ = 0;
  Result (*pointer_)(int);
  alignas(4) char bytes_[4];
};
}  // namespace weft
)");
  ASSERT_EQ(names_in(header),
            (Names{"WEFT_FOR_SOME", "function", "constant", "Alias", "maximum", "Class"}));
  EXPECT_EQ(names_in(header.members.front()), (Names{"sin", "cos"}));
  EXPECT_EQ(names_in(header.members.back()), (Names{"method", "shared"}));
}

TEST(PrunedHeaders, HaveOnlyWhatTheSourceCanReach) {
  EXPECT_FALSE(has_erf("float f(float x) { return x; }  // gelu"));
  EXPECT_TRUE(has_erf("float f(float x) { return weft::gelu(x); }"));
  EXPECT_TRUE(has_erf("float f(float x) { return erff(x); }"));
}

TEST(PrunedHeaders, KeepANameThatIsSplitOrPasted) {
  EXPECT_TRUE(has_erf("float f(float x) { return er\\\nf(x); }"));
  EXPECT_TRUE(has_erf("#define JOIN(a, b) a##b\n"));
  EXPECT_TRUE(has_erf("auto s = R\"(\"//)\"; float y = erf(1.F);"));
}

TEST(PrunedHeaders, KeepTheirLinesAndAreWholeIfEveryNameIsUsed) {
  std::string includes;
  std::string words;
  for (const Header& header : weft::detail::embedded_headers()) {
    includes += std::string("#include \"") + header.name + "\"\n";
    for (const std::string_view token : weft::detail::tokenise(header.text)) {
      words.append(weft::detail::is_identifier(token) ? token : "").push_back(' ');
    }
  }
  const std::vector<PrunedHeader> least = weft::detail::headers_for(includes);
  const std::vector<PrunedHeader> most = weft::detail::headers_for(includes + words);
  ASSERT_EQ(least.size(), weft::detail::embedded_headers().size());
  for (std::size_t i = 0; i < least.size(); ++i) {
    const std::string_view whole = weft::detail::embedded_headers()[i].text;
    EXPECT_EQ(std::ranges::count(least[i].text, '\n'), std::ranges::count(whole, '\n'));
    EXPECT_EQ(most[i].text, whole) << most[i].name;
  }
}

}  // namespace
