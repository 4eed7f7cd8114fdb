// Runs graphs and schedules with no compiler, in doubles. It checks what is read and written where,
// and not how it is rounded, so a cast to a float changes nothing.
#pragma once

#include <map>
#include <vector>

#include "fusion/schedule/schedule.hpp"

namespace test::interpreter {

namespace fusion = weft::detail::fusion;
using weft::Dims;
using weft::detail::BufferLayout;
using weft::detail::i64;
/// A tensor's elements, in row-major order.
using Elements = std::vector<double>;

/// Throws unless a rule of schedules holds.
void require(bool holds, std::string_view rule);

/// A call's buffers. A read of what nobody wrote, and a second write of an element, are errors.
class Memory {
 public:
  explicit Memory(std::span<const int> overwritten_by) : overwritten_by_(overwritten_by) {}

  void fill_input(int input, const BufferLayout& layout, const Elements& elements);
  double read(fusion::Buffer buffer, i64 offset) const;
  Elements read(fusion::Buffer buffer, const BufferLayout& layout) const;
  void write(fusion::Buffer buffer, i64 offset, double value);
  i64 written_to(fusion::Buffer buffer) const;

 private:
  std::span<const int> overwritten_by_;
  std::map<fusion::Buffer, std::map<i64, double>> buffers_;
};

/// Returns the offset of each element, in row-major order.
std::vector<i64> offsets_of(const BufferLayout& layout);
/// Computes a constant or a pointwise operation.
double compute(const fusion::Op& op, weft::DType type, const Elements& arguments);
/// Reduces elements that are given by their places.
double reduce(const fusion::Reduce& op, const std::map<i64, double>& elements);
/// Reduces a tensor of `shape`. The result has the reduced axes, with extents of 1.
Elements reduce(const fusion::Reduce& op, const Dims& shape, const Elements& elements);
Elements picked(const Elements& elements, const BufferLayout& layout);

/// Returns the value of each of the graph's outputs, computed one whole node at a time.
std::vector<Elements> run_graph(const fusion::ScheduleRequest& request,
                                const std::vector<Elements>& inputs);
void run_plain_stage(const fusion::Stage& stage, Memory& memory);
void run_nest(const fusion::Stage& stage, Memory& memory);

}  // namespace test::interpreter
