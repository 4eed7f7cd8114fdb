#include "kernels/lines/top.hpp"

#include <cmath>

#include "backends/host/parallel.hpp"
#include "kernels/lines/cpu_blocks.hpp"
#include "weft/device/lines/integers.hpp"

namespace weft::detail {
namespace {

/// A block reads fewer elements than these in about the time that a second launch takes.
constexpr i64 shortest_top_part = 16384;
constexpr i64 longest_top_part = i64{1} << 30;

/// Keeps the best of the keys that it is given, in rising order of their positions.
class Leaders {
 public:
  explicit Leaders(i64 wanted) : wanted_(wanted) {}

  void offer(u64 key, u64 position) {
    if (!has_threshold_ || key > threshold_) {
      entries_.emplace_back(~key, position);
    }
    if (std::ssize(entries_) == (2 * wanted_) + CpuBlocks::block_rows) {
      std::ranges::nth_element(entries_, entries_.begin() + wanted_ - 1);
      entries_.resize(wanted_);
      threshold_ = ~entries_.back().first;
      has_threshold_ = true;
    }
  }

  /// Gives the positions of the best, the greatest first, and starts again.
  void take(std::vector<u64>& positions) {
    std::ranges::partial_sort(entries_, entries_.begin() + wanted_);
    positions.resize(wanted_);
    std::transform(entries_.begin(), entries_.begin() + wanted_, positions.begin(),
                   [](const auto& entry) { return entry.second; });
    entries_.clear();
    has_threshold_ = false;
  }

 private:
  i64 wanted_;
  /// Each has the complement of its key, so that the best are the least.
  std::vector<std::pair<u64, u64>> entries_;
  u64 threshold_ = 0;
  bool has_threshold_ = false;
};

}  // namespace

TopWork::TopWork(const LineProvider& provider, const Request& request, int key_bytes)
    : LineWork(provider, request,
               [&] {
                 const Call call = provider.call_of(request);
                 const i64 wanted =
                     call.outputs[0].view().shape()[static_cast<int>(request.axes.named[0])];
                 return make_line_problem(
                     call, lines_along(LineKernel::top, call, request.axes, true, wanted));
               }),
      key_bytes_(key_bytes) {
  if (is_empty() || on_cpu()) {
    return;
  }
  const i64 length = problem().length;
  // With more parts than this, the second pass would have more to read than each of them.
  const auto balanced = static_cast<i64>(std::sqrt(
      static_cast<double>(length) / static_cast<double>(problem().results + walk().vector)));
  const i64 filling = std::min(
      {target().compute_units / problem().kept_count, length / shortest_top_part, balanced});
  parts_ = std::max(forced().lines.splits_finely ? balanced : filling,
                    divide_up(length, longest_top_part));
}

std::size_t TopWork::workspace_bytes() const {
  return parts_ == 1 ? 0 : launched_items().size() * parts_ * problem().results * candidate_bytes;
}

void TopWork::launch_all(Launches& launches) const {
  // Each part starts at a whole vector.
  TopHeader header{{},
                   Divider::by(static_cast<u32>(parts_)),
                   static_cast<u32>(problem().results),
                   static_cast<u64>(problem().length / parts_ / walk().vector * walk().vector),
                   reinterpret_cast<u64>(launches.workspace.data)};
  const int shared_bytes = top_shared_bytes(walk().threads, key_bytes_);
  const Pieces pieces = launched_items();
  for (i64 piece = 0; piece < pieces.count(); ++piece) {
    const Pieces::Box box = pieces[piece];
    header.pass = TopHeader::reads_inputs;
    launch(launches, header, box, positions_in(box) * parts_, shared_bytes);
    if (parts_ > 1) {
      header.pass = TopHeader::reads_candidates;
      launch(launches, header, box, positions_in(box), shared_bytes);
    }
  }
}

void TopWork::run_on_cpu() const {
  const CpuItems items(*this);
  host::parallel_ranges(
      items.count(), forced().cpu_threads(problem().length * items.count()),
      [&](i64 first, i64 end) {
        CpuBlocks blocks(*this, items);
        TotalRows totals = blocks.make_rows(CpuBlocks::block_rows);
        Leaders leaders(problem().results);
        std::vector<u64> positions;
        for (i64 item = first; item < end; ++item) {
          blocks.enter(item);
          const CpuBlocks::Rows line{0, problem().length};
          for (i64 done = 0; done < line.count; done += CpuBlocks::block_rows) {
            const i64 count = blocks.map(line.part(done, CpuBlocks::block_rows), totals.data());
            for (i64 i = 0; i < count; ++i) {
              leaders.offer(word_at(reinterpret_cast<u64>(totals.data() + (i * blocks.row_bytes())),
                                    0, key_bytes_),
                            done + i);
            }
          }
          leaders.take(positions);
          const CpuBlocks::Rows best{0, problem().results, 1, positions.data()};
          for (i64 done = 0; done < best.count; done += CpuBlocks::block_rows) {
            const i64 count = blocks.map(best.part(done, CpuBlocks::block_rows), totals.data());
            blocks.finish({done, count}, totals.data(),
                          reinterpret_cast<const i64*>(&positions[done]));
          }
        }
      });
}

std::string TopWork::summary() const {
  return text_of("the top {} of lines of {}", problem().results, problem().length);
}

std::string TopWork::explain_threads() const {
  return text_of("{} with vectors of {}; {} a line", counted(walk().threads, "thread"),
                 counted(walk().vector, "element"), counted(parts_, "part"));
}

}  // namespace weft::detail
