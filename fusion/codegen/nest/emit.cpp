#include "fusion/codegen/nest/emit.hpp"

#include <algorithm>
#include <numeric>

#include "core/dtype_names.hpp"
#include "core/support/integers.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/nest/values.hpp"
#include "jit/compiler.hpp"

namespace weft::detail::fusion {
namespace {

constexpr int most_shared_bytes = 48 << 10;
constexpr double light_registers = 40;
constexpr i64 many_threads = 1 << 20;

i64 blocks_for(const ThreadWork& work, int block_threads) {
  return divide_up(work.teams * work.team, block_threads);
}

/// Writes one segment, for the block whose number within it is `block`.
class SegmentEmitter {
 public:
  SegmentEmitter(NestSource& source, const TiledSegment& tiled)
      : source_(source),
        writer_(source.writer),
        arguments_(source.arguments),
        work_(tiled.work),
        windows_(tiled.windows),
        values_(source, tiled.work, tiled.windows) {}

  void emit_for_cpu(i64 earlier_parts) {
    writer_.line("const long long first = block;");
    const std::string used =
        work_.loops() ? arguments_.passed(std::min(work_.steps, cpu_chunk)) : "";
    for (int number = 0; number < std::ssize(work_.accumulators); ++number) {
      const std::string body = values_.body_of(reduction_of(work_.accumulators[number].rider));
      writer_.line(text_of("decltype({}.identity()) rider{}[{}];", body, number, cpu_chunk));
      writer_.line(
          text_of("for (int i = 0; i < {}; ++i) rider{}[i] = {}.identity();", used, number, body));
    }
    const std::string items = arguments_.passed(work_.items);
    writer_.open(text_of("for (long long item = first; item < {}; item += {})", items,
                         arguments_.passed(work_.teams)));
    // What is defined in the loops ends with them.
    SegmentEmitter within(*this);
    within.open_steps("item");
    within.emit_stores({});
    writer_.close();
    writer_.close();
    if (work_.loops()) {
      leave_cpu_parts(earlier_parts, used);
    }
  }

  /// A thread with no item of its own takes the last one, and stores nothing. It cannot just
  /// leave, since its wave or its block may still have to shuffle or to pass a barrier.
  void emit_for_gpu(i64 earlier_parts) {
    const std::string teams = arguments_.passed(work_.teams);
    writer_.line(text_of("const unsigned thread = block * {} + weft::detail::thread_index();",
                         source_.threads));
    writer_.line(text_of("const int team = thread / {};", work_.team));
    for (int i = 0, unit = 1; i < std::ssize(work_.digits); unit *= work_.digits[i++]) {
      writer_.line(text_of("const int digit{} = thread / {} % {};", i, unit, work_.digits[i]));
    }
    if (work_.loops()) {
      emit_loop(teams, earlier_parts);
    } else if (may_leave()) {
      writer_.line(text_of("if (team >= {}) return;", teams));
      writer_.line("const int item = team;");
      values_.start_loads();
      emit_stores({});
    } else {
      writer_.line(text_of("const int item = team < {0} ? team : {0} - 1;", teams));
      values_.start_loads();
      emit_stores({"item == team"});
    }
  }

 private:
  /// Whether no other thread needs one that has no item. Only a kernel with many stores gains
  /// enough from that to be written again for extents that fill its waves.
  bool may_leave() const {
    constexpr std::size_t many_stores = 16;
    const int wave = source_.target.wave_size;
    const bool fills_waves = work_.team < wave && work_.teams * work_.team % wave == 0;
    return std::ranges::none_of(windows_.stores, &Window::is_run) &&
           (work_.team == 1 || (fills_waves && windows_.stores.size() >= many_stores));
  }

  const Reduce& reduction_of(int rider) const {
    return work_.program.context.graph.nodes[work_.segment.riders[rider].reduction].op.as<Reduce>();
  }

  /// On the CPU an accumulator has a total for each step of a chunk, so that its loop vectorises.
  std::string total_of(int accumulator) const {
    return text_of("rider{}{}", accumulator, work_.on_cpu() ? "[step - start]" : "");
  }

  /// Opens the plain loop over the chunk of `item`.
  void open_steps(std::string_view item) {
    writer_.line(text_of("const long long start = {} % {} * {};", item,
                         arguments_.passed(divide_up(work_.steps, cpu_chunk)), cpu_chunk));
    writer_.line(text_of("const long long stop = weft::minimum(start + {}, 0LL + {});", cpu_chunk,
                         arguments_.passed(work_.steps)));
    writer_.line("WEFT_INDEPENDENT_TURNS");
    writer_.open("for (long long step = start; step < stop; ++step)");
  }

  void leave_cpu_parts(i64 earlier_parts, const std::string& used) {
    if (!work_.has_global_riders()) {
      open_steps("first");
      std::ranges::for_each(team_parts({}), [&](const std::string& line) { writer_.line(line); });
      writer_.close();
      return;
    }
    for (int number = 0; number < std::ssize(work_.accumulators); ++number) {
      const int rider = work_.accumulators[number].rider;
      const Stored& parts = *work_.segment.riders[rider].parts;
      const std::string total = text_of("weft::detail::fold_totals({}, rider{}, {})",
                                        values_.body_of(reduction_of(rider)), number, used);
      writer_.line(text_of("weft::detail::write_element<{}>({}, block, {});",
                           cpp_name_of(parts.dtype),
                           arguments_.address(parts, true, earlier_parts, 0),
                           values_.result_of(total, reduction_of(rider), 1)));
    }
  }

  std::string condition_of(std::vector<std::string> tests, const std::vector<Affine>& guards) {
    std::ranges::move(values_.tests(guards), std::back_inserter(tests));
    return joined(tests, " && ");
  }

  std::string store(const Window& window, const std::string& condition, DType type,
                    const std::vector<std::string>& values) {
    const std::string place =
        values_.location(*window.memory, true, window.offset, window.access_bytes);
    const std::string_view stored = cpp_name_of(window.memory->dtype);
    return only_if(condition) +
           (work_.on_cpu()
                ? text_of("weft::detail::write_element<{}>({}, {});", stored, place, values[0])
                : text_of("weft::detail::store_window<{}, {}>({}, {});", stored,
                          window.access_bytes, place, lanes_of(type, values)));
  }

  std::string store_run(const Window& window, DType type, const std::vector<std::string>& values) {
    const std::string address =
        arguments_.address(*window.memory, true, window.offset.constant, window.access_bytes);
    return text_of("weft::detail::store_runs<{}, {}>({}, block, {}, {}, {});",
                   cpp_name_of(window.memory->dtype), source_.threads, address,
                   arguments_.passed(work_.items),
                   source_.take_room(source_.threads * window.bytes()), lanes_of(type, values));
  }

  /// An output may be an input, so no store comes before a load that could be of its elements.
  void emit_stores(const std::vector<std::string>& tests) {
    std::vector<std::string> late;
    for (const Window& window : windows_.stores) {
      std::vector<std::string> values;
      values.reserve(window.members.size());
      for (const int member : window.members) {
        values.push_back(values_.scalar(work_.stores[member].value));
      }
      const Store& first = work_.stores[window.members[0]];
      const DType type = work_.program.scalars[first.value].type;
      late.push_back(window.is_run
                         ? store_run(window, type, values)
                         : store(window, condition_of(tests, first.guards), type, values));
      if (!work_.program.context.is_in_place()) {
        writer_.line(late.back());
        late.pop_back();
      }
    }
    for (int number = 0; number < std::ssize(work_.accumulators); ++number) {
      accumulate(number, tests);
    }
    for (const std::string& line : late) {
      writer_.line(line);
    }
  }

  void accumulate(int number, const std::vector<std::string>& tests) {
    const Accumulator& accumulator = work_.accumulators[number];
    std::vector<Contribution> contributions;
    for (const auto& [guards, values] : accumulator.values) {
      contributions.push_back({condition_of(tests, guards), {}});
      for (const int value : values) {
        contributions.back().values.push_back(values_.scalar(value));
      }
    }
    values_.add_to(total_of(number), reduction_of(accumulator.rider),
                   work_.program.scalars[accumulator.values[0].second[0]].type, contributions);
  }

  /// All threads take as many turns, since there may be a barrier in each.
  void emit_loop(const std::string& teams, i64 earlier_parts) {
    const std::string items = arguments_.passed(work_.items);
    writer_.line(text_of("const int first = team < {0} ? team : {0} - 1;", teams));
    for (int number = 0; number < std::ssize(work_.accumulators); ++number) {
      const std::string body = values_.body_of(reduction_of(work_.accumulators[number].rider));
      writer_.line(text_of("auto rider{} = {}.identity();", number, body));
    }
    // What these lines need is defined here, so that it is still in scope after the loop.
    const std::vector<std::string> last_lines =
        work_.has_global_riders() ? block_parts(earlier_parts) : team_parts({"first == team"});
    writer_.open_rolled(text_of("for (int turn = 0; turn < {}; ++turn)",
                                arguments_.passed(divide_up(work_.items, work_.teams))));
    writer_.line(text_of("const int next = first + turn * {};", teams));
    writer_.line(text_of("const int item = next < {0} ? next : {0} - 1;", items));
    writer_.line("const bool is_live = first == team && item == next;");
    values_.start_loads();
    // Few threads loop, so their next turn's loads must be under way while they compute.
    if (!work_.has_global_riders()) {
      writer_.open(text_of("if (const int item = next + {}; item < {})", teams, items));
      ValueWriter(source_, work_, windows_).prefetch();
      writer_.close();
    }
    emit_stores({"is_live"});
    writer_.close();
    for (const std::string& line : last_lines) {
      writer_.line(line);
    }
  }

  std::string part_of(int number) {
    const int rider = work_.accumulators[number].rider;
    return text_of("weft::cast<{}>({})", cpp_name_of(work_.segment.riders[rider].parts->dtype),
                   values_.result_of(total_of(number), reduction_of(rider), 1));
  }

  std::vector<std::string> team_parts(const std::vector<std::string>& tests) {
    std::vector<std::string> lines;
    for (const Window& window : windows_.parts) {
      std::vector<std::string> values;
      values.reserve(window.members.size());
      for (const int member : window.members) {
        values.push_back(part_of(member));
      }
      lines.push_back(store(window,
                            condition_of(tests, work_.accumulators[window.members[0]].guards),
                            window.memory->dtype, values));
    }
    return lines;
  }

  std::vector<std::string> block_parts(i64 earlier_parts) {
    std::vector<std::string> lines;
    for (int number = 0; number < std::ssize(work_.accumulators); ++number) {
      const int rider = work_.accumulators[number].rider;
      const Reduce& op = reduction_of(rider);
      const Stored& parts = *work_.segment.riders[rider].parts;
      const int size = size_of(parts.dtype);
      lines.push_back(text_of("rider{0} = weft::detail::reduce_team<{1}>({2}, rider{0}, {3});",
                              number, source_.threads, values_.body_of(op),
                              source_.room_for(source_.threads, op.total_bytes(), false)));
      const std::string address = arguments_.address(parts, true, earlier_parts, size);
      lines.push_back(text_of(
          "if (weft::detail::thread_index() == 0) weft::detail::store_window<{0}, {1}>({2}, "
          "block, weft::detail::Lanes<{0}, 1>{{{{{3}}}}});",
          cpp_name_of(parts.dtype), size, address, part_of(number)));
    }
    return lines;
  }

  NestSource& source_;
  LineWriter& writer_;
  NestArgumentList& arguments_;
  const ThreadWork& work_;
  const Windows& windows_;
  ValueWriter values_;
};

/// Threads that loop to the end of the kernel must all be resident at once.
std::string kernel_head(std::span<const TiledSegment* const> segments, int threads) {
  int resident = 0;
  for (const TiledSegment* tiled : segments) {
    resident =
        std::max(resident, tiled->work.kept_items != 0 ? tiled->work.tiling.resident_threads : 0);
  }
  return resident == 0
             ? text_of("WEFT_KERNEL({})", threads)
             : text_of("WEFT_RESIDENT_KERNEL({}, {})", threads, std::max(resident / threads, 1));
}

void count_bytes(const NestContext& context, const Segment& segment, NestArgumentList& arguments) {
  for (const auto& [node, bytes] : segment.survey.read_bytes) {
    arguments.count_bytes(context.stored.at(node).buffer, false, bytes);
  }
  for (const Piece& piece : segment.pieces) {
    arguments.count_bytes(piece.destination.buffer, true, piece.bytes());
  }
  for (const Rider& rider : segment.riders) {
    arguments.count_bytes(rider.parts->buffer, true,
                          rider.parts->layout.size() * size_of(rider.parts->dtype));
  }
}

/// Adds each operation once to a program that is never run, but gives an explanation its title.
void list_operations(const TiledSegment& tiled, Program& program) {
  const auto add = [&](const Op& op, DType type) {
    if (std::ranges::none_of(program.instructions,
                             [&](const Instruction& step) { return step.op == op; })) {
      program.instructions.push_back({op, type, Level::element, 0, {}, 0});
    }
  };
  const ScalarProgram& own = tiled.work.program;
  for (std::size_t id = 0; id < own.scalars.size(); ++id) {
    if (tiled.windows.is_live[id] && own.scalars[id].variables != 0) {
      add(own.scalars[id].op, own.scalars[id].type);
    }
  }
  for (const Rider& rider : tiled.work.segment.riders) {
    add(own.context.graph.nodes[rider.reduction].op, rider.parts->dtype);
  }
  program.instructions.push_back(
      {Input{},
       tiled.work.stores.empty() ? DType::f32 : own.scalars[tiled.work.stores[0].value].type,
       Level::element,
       0,
       {},
       0});
  program.results.push_back({program.size() - 1, false});
}

}  // namespace

int block_threads_for(std::span<const TiledSegment* const> segments) {
  if (segments[0]->work.on_cpu()) {
    return 1;
  }
  // A GPU starts only about one block in a nanosecond, so light threads need larger blocks.
  const bool are_light =
      std::ranges::all_of(
          segments,
          [](const TiledSegment* tiled) { return tiled->registers <= light_registers; }) &&
      std::ranges::any_of(
          segments, [](const TiledSegment* tiled) { return tiled->work.teams >= many_threads; });
  int team = 1;
  for (const TiledSegment* tiled : segments) {
    team = std::lcm(team, tiled->work.team);
  }
  return block_for_teams(team, are_light ? 2 * nest_block_threads : nest_block_threads);
}

i64 parts_left_by(const ThreadWork& work, int block_threads) {
  return work.has_global_riders() ? blocks_for(work, block_threads) : work.teams / work.kept_items;
}

Stage emit_nest(const NestContext& context, std::span<const TiledSegment* const> segments,
                bool is_reversed) {
  const bool on_cpu = context.request.target.vendor == Vendor::cpu;
  NestSource source{context.request.target, block_threads_for(segments)};
  LineWriter& writer = source.writer;
  Stage stage{Stage::Kernel::nest, {}, false, 0, {}, {}, {}};
  NestPlan plan;
  if (on_cpu) {
    writer.open(
        text_of("extern \"C\" __attribute__((visibility(\"default\"), flatten))\n"
                "void {}(const weft_arguments* given, unsigned begin, unsigned end)",
                kernel_symbol));
    writer.line("const weft_arguments arguments = *given;");
    writer.open("for (unsigned number = begin; number < end; ++number)");
    writer.line("unsigned block = number;");
  } else {
    writer.open(
        text_of("extern \"C\" {}\n"
                "{}(const WEFT_GRID_CONSTANT weft_arguments arguments)",
                kernel_head(segments, source.threads), kernel_symbol));
    writer.line("weft::detail::honour(arguments.dependence);");
    writer.line("unsigned block = weft::detail::block_index();");
  }
  i64 all_blocks = 0;
  i64 blocks = 0;
  for (const TiledSegment* const& tiled : segments) {
    const ThreadWork& work = tiled->work;
    const bool is_tail = work.tiling.tail_of != 0;
    const i64 earlier_blocks = std::exchange(blocks, blocks_for(work, source.threads));
    const bool is_last = &tiled == &segments.back();
    const std::string bound = is_last ? "" : source.arguments.passed(blocks);
    writer.open(is_last ? "" : text_of("if (block < 0U + {})", bound));
    if (is_reversed && !on_cpu && !work.loops()) {
      writer.line(text_of("block = {} - block;", source.arguments.passed(blocks - 1)));
    }
    SegmentEmitter emitter(source, *tiled);
    on_cpu ? emitter.emit_for_cpu(is_tail ? earlier_blocks : 0)
           : emitter.emit_for_gpu(is_tail ? earlier_blocks : 0);
    writer.line(on_cpu ? "continue;" : "return;");
    writer.close();
    if (!is_last) {
      writer.line(text_of("block -= {};", bound));
    }
    all_blocks += blocks;
    if (!is_tail) {
      count_bytes(context, work.segment, source.arguments);
      list_operations(*tiled, stage.program);
    }
    plan.segments.push_back(
        {work.segment.domain,
         {work.team > 1, work.tiling.vector, work.tiling.unroll, work.tiling.has_patches,
          !std::has_single_bit(static_cast<u32>(work.team))},
         work.team,
         static_cast<int>(work.segment.riders.size()),
         work.has_global_riders(),
         is_tail,
         std::ranges::any_of(tiled->windows.stores, &Window::is_run)});
  }
  if (on_cpu) {
    writer.close();
  }
  writer.close();
  // HIP allows a grid fewer than 2^32 threads.
  if (all_blocks > Algebra::reach / std::max(source.threads / 2, 1) ||
      source.shared_bytes > std::min(most_shared_bytes, source.target.shared_bytes)) {
    throw Unfit();
  }
  plan.grid = {static_cast<u32>(all_blocks), static_cast<u32>(source.threads),
               static_cast<u32>(source.shared_bytes)};
  stage.nest_source = text_of("using weft_arguments = {};\n\n{}",
                              source.arguments.finish(stage, plan), writer.lines());
  stage.nest = std::make_shared<const NestPlan>(std::move(plan));
  return stage;
}

}  // namespace weft::detail::fusion
