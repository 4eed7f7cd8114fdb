#include "jit/headers/pruning.hpp"

#include <algorithm>
#include <atomic>
#include <memory>
#include <unordered_map>
#include <unordered_set>

#include "jit/compiler.hpp"
#include "jit/headers/outline.hpp"
#include "jit/tokens.hpp"

namespace weft::detail {
namespace {

/// What a header has, found when a source first includes it.
struct KnownHeader {
  Definition outline;
  std::vector<std::size_t> includes;
};

/// Returns the positions, among the embedded headers, of weft's own that `text` includes.
std::vector<std::size_t> headers_named_in(std::string_view text) {
  constexpr std::string_view folder = "weft/device/";
  const std::span<const Header> headers = embedded_headers();
  std::vector<std::size_t> found;
  for (std::size_t at = text.find(folder); at != std::string_view::npos;
       at = text.find(folder, at + 1)) {
    for (std::size_t i = 0; i < headers.size(); ++i) {
      if (text.substr(at).starts_with(headers[i].name)) {
        found.push_back(i);
      }
    }
  }
  return found;
}

/// Takes no lock, so that a fork during another thread's compile leaves none held.
const KnownHeader& known_header(std::size_t position) {
  // These are never destroyed, because another thread may compile while the process exits.
  static auto* const all = new std::vector<std::atomic<KnownHeader*>>(embedded_headers().size());
  KnownHeader* known = (*all)[position];
  if (known == nullptr) {
    const std::string_view text = embedded_headers()[position].text;
    auto read =
        std::make_unique<KnownHeader>(KnownHeader{outline_of(text), headers_named_in(text)});
    if ((*all)[position].compare_exchange_strong(known, read.get())) {
      known = read.release();
    }
  }
  return *known;
}

/// Follows names to their definitions, and on to the names that those use.
class Reach {
 public:
  Reach() {
    // The language calls these for a range's loop and for a structured binding.
    for (const std::string_view implicit : {"begin", "end", "get"}) {
      mention(implicit);
    }
  }

  void mention(std::string_view word) {
    if (!words_.insert(word).second) {
      return;
    }
    if (auto definitions = waiting_.extract(word)) {
      for (const Definition* definition : definitions.mapped()) {
        keep(*definition);
      }
    }
    // The macro that defines `exp` or `is_signed` also defines `expf` or `is_signed_v`.
    for (const std::string_view suffix : {"f", "_v"}) {
      if (word.ends_with(suffix)) {
        mention(word.substr(0, word.size() - suffix.size()));
      }
    }
  }

  void keep(const Definition& definition) {
    for (const std::string_view word : definition.words) {
      mention(word);
    }
    for (const Definition& member : definition.members) {
      if (words_.contains(member.name)) {
        keep(member);
      } else {
        waiting_[member.name].push_back(&member);
      }
    }
  }

  /// Appends the text of `definition`, with only the line ends of the members that are not reached.
  void write(const Definition& definition, std::string& text) const {
    const char* written = definition.text.begin();
    for (const Definition& member : definition.members) {
      text.append(written, member.text.begin());
      written = member.text.end();
      if (words_.contains(member.name)) {
        write(member, text);
        continue;
      }
      for (std::size_t at = 1; at < member.text.size(); ++at) {
        if (member.text[at] == '\n') {
          text += member.text[at - 1] == '\\' ? "\\\n" : "\n";
        }
      }
    }
    text.append(written, definition.text.end());
  }

 private:
  std::unordered_set<std::string_view> words_;
  std::unordered_map<std::string_view, std::vector<const Definition*>> waiting_;
};

}  // namespace

std::vector<PrunedHeader> headers_for(std::string_view source) {
  const std::span<const Header> headers = embedded_headers();
  std::vector<PrunedHeader> pruned;
  // With no words to look for, this finds only a source that could hide any word.
  if (may_mention(source, {})) {
    for (const Header& header : headers) {
      pruned.push_back({header.name, header.text});
    }
    return pruned;
  }

  const std::string code = with_lines_joined(source);
  Reach reach;
  for (const std::string_view token : tokenise(code)) {
    reach.mention(token);
  }
  std::vector<bool> is_included(headers.size());
  for (std::vector<std::size_t> pending = headers_named_in(code); !pending.empty();) {
    const std::size_t position = pending.back();
    pending.pop_back();
    if (!is_included[position]) {
      is_included[position] = true;
      const KnownHeader& header = known_header(position);
      reach.keep(header.outline);
      pending.insert(pending.end(), header.includes.begin(), header.includes.end());
    }
  }

  for (std::size_t i = 0; i < headers.size(); ++i) {
    const bool is_stand_in = !std::string_view(headers[i].name).starts_with("weft/device/");
    if (is_stand_in) {
      pruned.push_back({headers[i].name, headers[i].text});
    } else if (is_included[i]) {
      reach.write(known_header(i).outline,
                  pruned.emplace_back(PrunedHeader{headers[i].name, ""}).text);
    }
  }
  return pruned;
}

}  // namespace weft::detail
