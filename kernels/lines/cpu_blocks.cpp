#include "kernels/lines/cpu_blocks.hpp"

#include <cstring>

#include "backends/host/parallel.hpp"
#include "core/conversions.hpp"
#include "kernels/cpu/block_copy.hpp"

namespace weft::detail {
namespace {

/// A row of a block has about so many bytes of totals, where lines are neighbours.
constexpr i64 cpu_row_bytes = 256;

std::byte* bytes_at(u64 address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

CpuItems::CpuItems(const LineWork& work)
    : problem_(work.problem()), neighbours_(problem_.extents[problem_.line_rank]) {
  const bool selects_lanes = std::ranges::any_of(
      problem_.selector_operands(),
      [&](const ProblemOperand& selector) { return selector.strides[problem_.line_rank] != 0; });
  // Short lines go side by side however they lie, or the calls of the loops would take all the
  // time.
  const bool are_short =
      problem_.kernel == LineKernel::scan && problem_.length < CpuBlocks::block_rows / 4;
  most_lanes_ =
      (work.walk().is_across || are_short) && !selects_lanes
          ? std::clamp<i64>(cpu_row_bytes / work.loops().facts.accumulator_bytes, 1, neighbours_)
          : 1;
  strips_ = divide_up(neighbours_, most_lanes_);
}

i64 CpuItems::locate(i64 item, std::array<u64, max_problem_operands>& addresses) const {
  const i64 first = item % strips_ * most_lanes_;
  for (int i = 0; i < problem_.operands.size(); ++i) {
    addresses[i] =
        problem_.operands[i].address() + (first * problem_.operands[i].strides[problem_.line_rank]);
  }
  item /= strips_;
  for (int axis = problem_.line_rank + 1; axis < problem_.rank; ++axis) {
    for (int i = 0; i < problem_.operands.size(); ++i) {
      addresses[i] += item % problem_.extents[axis] * problem_.operands[i].strides[axis];
    }
    item /= problem_.extents[axis];
  }
  return std::min(most_lanes_, neighbours_ - first);
}

CpuBlocks::CpuBlocks(const LineWork& work, const CpuItems& items)
    : problem_(work.problem()),
      items_(items),
      loops_(work.loops()),
      object_(work.code().kernel.function),
      buffers_(problem_.outputs + loops_.parameters),
      counts_(block_rows * items.most_lanes()),
      block_(make_rows(block_rows)) {
  for (int i = 0; i < std::ssize(buffers_); ++i) {
    const DType stored = problem_.operands[i].dtype;
    const DType own = loops_.dtypes[i];
    buffers_[i].stored = {block_rows, items.most_lanes() * size_of(stored)};
    if (stored != own) {
      buffers_[i].convert =
          i < problem_.outputs ? conversion_loop(own, stored) : conversion_loop(stored, own);
      buffers_[i].converted = {block_rows, items.most_lanes() * size_of(own)};
    }
  }
}

CpuBlocks::Rows CpuBlocks::locate(Rows rows) {
  const bool selects = problem_.selectors != 0;
  is_listed_ = rows.listed != nullptr || selects;
  if (!is_listed_) {
    return rows;
  }
  for (Buffers& own : buffers_) {
    own.addresses.clear();
  }
  i64 kept = 0;
  Strides place{};
  const auto address_of = [&](int operand) {
    u64 address = starts_[operand];
    for (int axis = 0; axis < problem_.line_rank; ++axis) {
      address += place[axis] * problem_.operands[operand].strides[axis];
    }
    return address;
  };
  std::array<OperandArgument, max_problem_operands + max_selectors> described{};
  std::ranges::transform(problem_.operands, described.begin(),
                         [](const ProblemOperand& operand) { return argument_of(operand); });
  const OperandArgument* const selectors = &described.at(problem_.values());
  for (i64 row = 0; row < rows.count; ++row) {
    place[0] = rows.listed != nullptr ? static_cast<i64>(rows.listed[row])
                                      : rows.first + (row * rows.step);
    for (int axis = 1; axis < problem_.line_rank; ++axis) {
      place[axis] = place[axis - 1] / problem_.extents[axis - 1];
      place[axis - 1] %= problem_.extents[axis - 1];
    }
    Selection<max_selectors> selection{};
    if (selects) {
      selection.read(selectors, [&](int i) {
        return i < problem_.selectors ? address_of(problem_.values() + i) : 0;
      });
      selection.decide(selectors);
    }
    kept += selection.keeps(described[0]) ? 1 : 0;
    for (int i = problem_.outputs; i < std::ssize(buffers_) && selection.keeps(described[0]); ++i) {
      buffers_[i].addresses.push_back(address_of(i) +
                                      (selects ? selection.shift(described[i]) : 0));
    }
  }
  return {0, kept};
}

template <class Mover>
void CpuBlocks::for_each_part(int operand, Rows rows, Mover move) const {
  const ProblemOperand& own = problem_.operands[operand];
  const i64 lane_stride = own.strides[problem_.line_rank];
  const i64 row_stride = own.strides[0] * rows.step;
  const u64 first = starts_[operand] + (rows.first * own.strides[0]);
  if (is_listed_) {
    for (i64 row = 0; row < rows.count; ++row) {
      move(buffers_[operand].addresses[row], {lane_stride, 0}, {lanes_, 1}, row * lanes_);
    }
  } else if (lanes_ == 1) {
    move(first, {row_stride, 0}, {rows.count, 1}, 0);
  } else {
    move(first, {lane_stride, row_stride}, {lanes_, rows.count}, 0);
  }
}

void* CpuBlocks::load(int operand, Rows rows) {
  const ProblemOperand& own = problem_.operands[operand];
  Buffers& buffers = buffers_[operand];
  const int size = size_of(own.dtype);
  std::byte* dense = buffers.stored.data();
  for_each_part(
      operand, rows, [&](u64 address, host::BlockStrides strides, host::Block block, i64 first) {
        if (own.use == Use::index) {
          for (i64 i = 0; i < block.count(); ++i) {
            const u64 index =
                address + (i / block.columns * strides.row) + (i % block.columns * strides.column);
            std::memcpy(dense + ((first + i) * size), &index, sizeof(index));
          }
        } else if (own.is_tensor() && !is_listed_ && block.rows == 1 && strides.column == size) {
          dense = bytes_at(address);
        } else {
          const auto* from = own.is_tensor()
                                 ? bytes_at(address)
                                 : reinterpret_cast<const std::byte*>(own.payload.data());
          host::gather(dense + (first * size), from, strides, block, size);
        }
      });
  if (buffers.convert == nullptr) {
    return dense;
  }
  convert_elements(buffers.convert, dense, buffers.converted.data(), rows.count * lanes_);
  return buffers.converted.data();
}

void CpuBlocks::load_inputs(u64 chosen, Rows rows) {
  for (int i = problem_.outputs; i < std::ssize(buffers_); ++i) {
    blocks_.at(i) = (chosen >> (i - problem_.outputs) & 1) != 0 ? load(i, rows) : nullptr;
  }
}

void CpuBlocks::store(int operand, Rows rows) {
  Buffers& buffers = buffers_[operand];
  if (buffers.convert != nullptr) {
    convert_elements(buffers.convert, buffers.converted.data(), buffers.stored.data(),
                     rows.count * lanes_);
  }
  for_each_part(operand, rows,
                [&](u64 address, host::BlockStrides strides, host::Block block, i64 /*first*/) {
                  host::scatter(bytes_at(address), buffers.stored.data(), strides, block,
                                size_of(problem_.operands[operand].dtype));
                });
}

i64 CpuBlocks::map(Rows rows, std::byte* totals) {
  rows = locate(rows);
  if (rows.count != 0) {
    load_inputs(loops_.map_inputs, rows);
    loops_.map(object_, totals, blocks_.data(), rows.count * lanes_);
  }
  return rows.count;
}

void CpuBlocks::finish(Rows rows, const std::byte* totals, const i64* counts) {
  is_listed_ = false;
  load_inputs(loops_.finish_inputs, rows);
  for (int i = 0; i < problem_.outputs; ++i) {
    blocks_.at(i) =
        (buffers_[i].convert != nullptr ? buffers_[i].converted : buffers_[i].stored).data();
  }
  for (i64 row = 0; row < rows.count && lanes_ != 1; ++row) {
    std::fill_n(&counts_[row * lanes_], lanes_, counts[row]);
  }
  loops_.finish(object_, totals, lanes_ == 1 ? counts : counts_.data(), blocks_.data(),
                rows.count * lanes_);
  for (int i = 0; i < problem_.outputs; ++i) {
    store(i, rows);
  }
}

void CpuBlocks::append(std::byte* total, std::byte* later) const {
  // NOLINTNEXTLINE(readability-suspicious-call-argument): the total is the earlier of the two.
  prepend(later, total, 1);
  std::memcpy(total, later, row_bytes());
}

void CpuBlocks::fold(Rows rows, std::byte* total) {
  reset(total);
  for (i64 done = 0; done < rows.count; done += block_rows) {
    if (const i64 count = map(rows.part(done, block_rows), block_.data()); count != 0) {
      run_on(block_.data(), count);
      append(total, block_.data() + ((count - 1) * row_bytes()));
    }
  }
}

TotalRows fold_chunks(const LineWork& work, const CpuItems& items, i64 item, CpuBlocks::Rows rows) {
  const i64 chunks = divide_up(rows.count, CpuBlocks::chunk_rows);
  CpuBlocks shared(work, items);
  shared.enter(item);
  TotalRows totals = shared.make_rows(chunks + 1);
  host::parallel_ranges(chunks, chunks, [&](i64 first, i64 end) {
    CpuBlocks blocks(work, items);
    blocks.enter(item);
    for (i64 chunk = first; chunk < end; ++chunk) {
      blocks.fold(rows.part(chunk * CpuBlocks::chunk_rows, CpuBlocks::chunk_rows),
                  totals.data() + ((chunk + 1) * blocks.row_bytes()));
    }
  });
  shared.reset(totals.data());
  shared.run_on(totals.data(), chunks + 1);
  return totals;
}

}  // namespace weft::detail
