// Puts a barrier wherever shared memory is read after a write, then gives that memory its places.
#include "fusion/codegen/rows/kernel.hpp"
#include "fusion/schedule/placement.hpp"

namespace weft::detail::fusion {
namespace {

class Synchroniser {
  using Do = Statement::Kind;
  using Memory = Allocation::Kind;

 public:
  explicit Synchroniser(Kernel& kernel) : kernel_(kernel), spans_(kernel.allocations.size()) {}

  void insert_barriers() {
    if (kernel_.variant.cluster > 1) {
      body_.push_back({Do::open_mailboxes});
    }
    bool are_open = false;
    for (Statement& statement : kernel_.body) {
      visit(statement);
      if (statement.kind == Do::forward) {
        if (!std::exchange(are_open, true)) {
          body_.push_back({Do::await_mailboxes});
        }
        statement.exchange = passed(Memory::inbox);
        forwarded_bytes_ += kernel_.program[statement.value].total_bytes();
      }
      body_.push_back(std::move(statement));
    }
    kernel_.body = std::move(body_);
  }

  void place() {
    i64 end = kernel_.variant.mailbox_bytes();
    for (const Memory kind : {Memory::table, Memory::inbox}) {
      end += place_exchanges(kind, end);
    }
    // Those that grow with the row come last, interleaved slot by slot. They are copied faster
    // where each sector stays whole.
    end = round_up(end, sector_bytes);
    for (Allocation& allocation : kernel_.allocations) {
      if (allocation.kind == Memory::staged) {
        allocation.offset = std::exchange(end, end + allocation.bytes);
      }
    }
  }

 private:
  /// Those of one exchange are one block. All blocks are made as large as the largest, so that
  /// any can follow another and the plan knows the total.
  i64 place_exchanges(Memory kind, i64 start) {
    std::vector<Placed> blocks;
    std::vector<std::pair<Allocation*, std::size_t>> members;
    i64 largest = 0;
    for (std::size_t id = 0; id < spans_.size(); ++id) {
      if (Allocation& allocation = kernel_.allocations[id]; allocation.kind == kind) {
        if (blocks.empty() || blocks.back().first != spans_[id].first) {
          blocks.push_back({0, spans_[id].first, spans_[id].second});
        }
        allocation.offset = start + blocks.back().bytes;
        largest = std::max(largest, blocks.back().bytes += allocation.bytes);
        members.emplace_back(&allocation, blocks.size() - 1);
      }
    }
    for (Placed& block : blocks) {
      block.bytes = largest;
    }
    const i64 bytes = place_by_lifetime(blocks, widest_access);
    for (const auto& [allocation, block] : members) {
      allocation->offset += blocks[block].offset;
    }
    return bytes;
  }

  static Do barrier_for(Memory kind) {
    return kind == Memory::staged ? Do::finish_copies
                                  : (kind == Memory::table ? Do::block_barrier : Do::await_inboxes);
  }

  /// A barrier goes before the outermost statement, where every thread meets it.
  void visit(const Statement& statement) {
    if (statement.source >= 0 && kernel_.allocations[statement.source].is_shared()) {
      const Memory kind = kernel_.allocations[statement.source].kind;
      if (spans_[statement.source].first == passed(kind)) {
        body_.push_back({.kind = barrier_for(kind),
                         .exchange = passed(kind)++,
                         .bytes = std::exchange(forwarded_bytes_, 0)});
      }
      spans_[statement.source].second = passed(kind);
    }
    if (statement.target >= 0 && kernel_.allocations[statement.target].is_shared()) {
      spans_[statement.target].first = passed(kernel_.allocations[statement.target].kind);
    }
    for (const Statement& inner : statement.body) {
      visit(inner);
    }
  }

  int& passed(Memory kind) { return passed_.at(static_cast<int>(kind)); }

  Kernel& kernel_;
  Statements body_;
  /// For each kind of memory, its barriers so far.
  std::array<int, static_cast<int>(Memory::staged) + 1> passed_{};
  int forwarded_bytes_ = 0;
  /// For each allocation, how many of those came before its write and its last read.
  std::vector<std::pair<int, int>> spans_;
};

}  // namespace

void synchronise(Kernel& kernel) {
  Synchroniser synchroniser(kernel);
  synchroniser.insert_barriers();
  synchroniser.place();
  kernel.is_synchronised = true;
}

}  // namespace weft::detail::fusion
