#include "fusion/codegen/rows/gpu_exchange.hpp"

#include <algorithm>

namespace weft::detail::fusion {
namespace {

/// Two mailboxes start shared memory. They take turns, since a block may be one exchange ahead.
std::string mailbox(int exchange) {
  return text_of("shared_memory() + {}", 8 * (exchange % 2));
}

/// Writes one step of the exchange of one reduction's totals.
class TotalsExchange {
 public:
  TotalsExchange(const Kernel& kernel, const Statement& statement, LineWriter& writer)
      : kernel_(kernel),
        variant_(kernel.variant),
        statement_(statement),
        writer_(writer),
        target_(name_of(kernel, statement.target)),
        total_bytes_(kernel.program[statement.value].total_bytes()),
        wave_span_(std::min(variant_.side_by_side * variant_.team, variant_.wave_size)) {}

  /// The wave's first rank gets the result.
  void reduce_wave() {
    if (variant_.side_by_side == wave_span_) {
      return;
    }
    writer_.line("WEFT_UNROLL");
    writer_.open(
        text_of("for (u32 step = {}; step < {}; step *= 2)", variant_.side_by_side, wave_span_));
    if (variant_.kept_lanes() == 1) {
      combine(target_ + ".lane[0]", text_of("partners_value({}.lane[0], step)", target_));
    } else {
      writer_.line(text_of("const auto partner = partners_value({}, step);", target_));
      combine_lanes(target_, "partner");
    }
    writer_.close();
  }

  void broadcast_wave() {
    if (variant_.team > 1) {
      writer_.line(text_of("{0} = shuffle_value({0}, thread % {1} & ~{2}U);", target_,
                           variant_.wave_size, wave_span_ - variant_.side_by_side));
    }
  }

  /// Stores this wave's totals as its line of a table.
  void publish() {
    writer_.open(text_of("if (thread % {} < {})", variant_.wave_size, variant_.side_by_side));
    for (int lane = 0; lane < variant_.kept_lanes(); ++lane) {
      writer_.line(text_of("store_value<SharedMemory>({}.lane[{}], {});",
                           name_of(kernel_, statement_.source), lane,
                           cell(statement_.target, text_of("thread / {}", variant_.wave_size),
                                text_of("{} + {}", own_column(), lane))));
    }
    writer_.close();
  }

  /// Combines the waves' lines, and sends that as this block's line of every block's inbox.
  void forward() {
    const int columns = variant_.columns();
    writer_.open_rolled(text_of("for (u32 i = thread; i < {}; i += {})", columns * variant_.cluster,
                                variant_.threads));
    const std::string column = text_of("i % {}", columns);
    fold(0, variant_.waves(), 1, column);
    writer_.line("const auto words = to_words(line0);");
    for (int word = 0; word < total_bytes_ / 4; ++word) {
      writer_.line(text_of("send_word(i / {}, {}, {} + {}, words.word[{}]);", columns,
                           mailbox(statement_.exchange),
                           cell(statement_.target, text_of("block % {}", variant_.cluster), column),
                           4 * word, word));
    }
    writer_.close();
  }

  /// Gives every thread the result, from the waves' table or, in a cluster, from the inbox.
  void collect() {
    const int lanes = variant_.kept_lanes();
    writer_.open("");
    fold(0, variant_.cluster > 1 ? variant_.cluster : variant_.waves(), lanes, own_column());
    for (int lane = 0; lane < lanes; ++lane) {
      writer_.line(text_of("{}.lane[{}] = line0{};", target_, lane,
                           lanes == 1 ? "" : text_of(".lane[{}].value", lane)));
    }
    writer_.close();
  }

 private:
  std::string own_column() const {
    return text_of("(thread % {} * {})", variant_.side_by_side, variant_.kept_lanes());
  }

  std::string cell(int table, std::string_view line, std::string_view column) const {
    return text_of("shared_memory() + {} + ((({} * {}) + {}) * {})",
                   kernel_.allocations[table].offset, line, variant_.columns(), column,
                   total_bytes_);
  }

  void combine(std::string_view total, std::string_view other) {
    writer_.line(text_of("{0} = reducer{1}.combine({0}, {2});", total, statement_.value, other));
  }

  void combine_lanes(std::string_view totals, std::string_view others, const char* member = "") {
    writer_.open_unrolled("lane", std::to_string(variant_.kept_lanes()));
    combine(text_of("{}.lane[lane]{}", totals, member), text_of("{}.lane[lane]{}", others, member));
    writer_.close();
  }

  /// Combines `count` lines of the source table in pairs, then pairs of pairs. That leaves `lanes`
  /// totals, from `column` on, in a variable that is named for the `first` line.
  void fold(int first, int count, int lanes, std::string_view column) {
    const std::string line = text_of("line{}", first);
    if (count == 1) {
      const std::string total = text_of("Total{}", statement_.value);
      writer_.line(text_of("auto {} = load_value<SharedMemory, {}, {}>({});", line,
                           lanes == 1 ? total : text_of("Lanes<Padded<{}>, {}>", total, lanes),
                           lanes * total_bytes_ % widest_access == 0 ? widest_access : 4,
                           cell(statement_.source, std::to_string(first), column)));
      return;
    }
    const int middle = first + (count / 2);
    fold(first, count / 2, lanes, column);
    fold(middle, count - (count / 2), lanes, column);
    const std::string other = text_of("line{}", middle);
    lanes == 1 ? combine(line, other) : combine_lanes(line, other, ".value");
  }

  const Kernel& kernel_;
  const RowVariant& variant_;
  const Statement& statement_;
  LineWriter& writer_;
  std::string target_;
  int total_bytes_;
  /// The threads of one wave that the teams which are side by side have.
  int wave_span_;
};

}  // namespace

void emit_exchange(const Kernel& kernel, const Statement& statement, LineWriter& writer) {
  using enum Statement::Kind;
  const RowVariant& variant = kernel.variant;
  const auto totals = [&] { return TotalsExchange(kernel, statement, writer); };
  switch (statement.kind) {
    case reduce_wave:
      totals().reduce_wave();
      break;
    case broadcast_wave:
      totals().broadcast_wave();
      break;
    case publish:
      totals().publish();
      break;
    case forward:
      totals().forward();
      break;
    case collect:
      totals().collect();
      break;
    case finish_copies:
      writer.line("finish_copies();");
      break;
    case block_barrier:
      writer.line("block_barrier();");
      break;
    case open_mailboxes:
      writer.line(text_of("open_mailboxes({});", mailbox(0)));
      break;
    case await_mailboxes:
      writer.line("await_mailboxes();");
      break;
    default:
      writer.line(text_of("await_delivery({}, {}, {});", mailbox(statement.exchange),
                          statement.bytes * variant.columns() * variant.cluster,
                          statement.exchange / 2));
  }
}

}  // namespace weft::detail::fusion
