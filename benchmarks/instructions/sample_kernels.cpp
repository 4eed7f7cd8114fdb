// Writes kernels of every family for a target, so that scripts can compile or disassemble them.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

#include "core/support/text.hpp"
#include "weft/weft.hpp"

namespace {

using weft::axes;
using weft::Fusion;
using weft::in;
using weft::keep_dims;
using weft::out;
using weft::Value;
using weft::View;
using weft::detail::text_of;
using enum weft::DType;

constexpr const char* usage = R"(usage: weft_sample_kernels TARGET FOLDER [--source]
Writes the machine code or the source of each sample's first kernel to FOLDER, and prints its name
with the bytes that it moves and the bytes of its first output.
)";

constexpr std::int64_t rows = 32768;
constexpr std::int64_t width = 4096;
constexpr std::int64_t group = 128;

struct Sample {
  std::string name;
  weft::Plan plan;
  std::int64_t stored_bytes;
};

View of(weft::DType dtype, const weft::Dims& shape = {rows, width}) {
  return View::placeholder(dtype, shape);
}

std::pair<Value, Value> quantised_rms_norm(const Value& x, const Value& weight, double largest) {
  const Value normal = x * rsqrt(mean(x * x, axes(1), keep_dims) + 1e-6) * weight;
  const Value groups = reshape(normal, {rows, width / group, group});
  const Value scale = maximum(max(abs(groups), axes(2), keep_dims), 1e-12) / largest;
  return {groups / scale, scale};
}

std::vector<Sample> samples_for(const weft::Target& target) {
  std::vector<Sample> samples;
  const auto add = [&](const char* name, const auto& function, const std::vector<View>& outputs,
                       const weft::Inputs& inputs, const auto&... more) {
    const std::int64_t stored_bytes = outputs[0].size() * weft::size_of(outputs[0].dtype());
    samples.push_back({name, function.plan(target, out(outputs), inputs, more...), stored_bytes});
  };
  const View x = of(bf16);
  const weft::DType fp8 = target.native_e4m3;
  const Fusion halve([](const Value& v) { return v * 0.5; });
  const Fusion over_rows([](const Value& v) { return softmax(v, 1); });
  const Fusion rms_norm([&](const Value& v, const Value& weight) {
    return quantised_rms_norm(v, weight, fp8 == e4m3fnuz ? 240 : 448);
  });
  add("softmax", over_rows, {x}, in(x));
  add("swiglu", Fusion([](const Value& gate, const Value& up) { return silu(gate) * up; }), {x},
      in(x, x));
  add("cast_fp8", halve, {of(fp8)}, in(x));
  add("cast_e4m3fn", halve, {of(e4m3fn)}, in(x));
  add("rmsnorm_fp8", rms_norm,
      {of(fp8, {rows, width / group, group}), of(f32, {rows, width / group, 1})},
      in(x, of(bf16, {width})));
  add("gelu_tanh", Fusion([](const Value& v) { return gelu_tanh(v); }), {x}, in(x));
  add("gelu", Fusion([](const Value& v) { return gelu(v); }), {x}, in(x));

  add("to_fp4", halve, {of(e2m1)}, in(x));
  add("from_fp4", halve, {x}, in(of(e2m1)));

  const weft::JitMap clip(
      "f", "template <class T> T f(T v) { return isnan(v) ? NAN : min(v, T(INFINITY)); }");
  add("tiles", clip, {x}, in(of(bf16, {width, rows}).permute({1, 0})));
  add("long_rows", over_rows, {of(bf16, {1024, 131072})}, in(of(bf16, {1024, 131072})));
  add("staged_rows", over_rows, {of(bf16, {1024, 16384})}, in(of(bf16, {1024, 16384})));
  add("reduce_along", weft::JitReduce("sum"), {of(f32, {rows})}, in(x), axes(1));
  add("reduce_across", weft::JitReduce("argmax"), {of(i64, {width})}, in(x), axes(0));
  const View ids = of(i32, {rows});
  add("scan", weft::JitScan("sum"), {x}, in(x), 1);
  add("segments", weft::JitReduce("sum"), {of(f32, {rows - 1})},
      in(indexed(of(f32, {rows}), 0, ids)), segments(0, ids));
  add("top", Fusion([](const Value& v) { return topk(v, 50).first; }), {of(bf16, {rows, 50})},
      in(x));
  add("sort", Fusion([](const Value& keys) { return group_by(keys, 64).first; }), {of(i64, {rows})},
      in(ids));
  samples.push_back({"tally",
                     Fusion([](const Value& v) {
                       return v;
                     }).plan(target, out(accumulated(indexed(of(i64, {256}), 0, ids))), in(ids)),
                     0});
  const std::vector<View> sets = {x, of(bf16, {1001})};
  samples.push_back({"list_map", clip.plan(target, out(each(sets)), in(each(sets))), 0});
  samples.push_back(
      {"list_reduce",
       weft::JitReduce("sum").plan(target, out(of(f32, {})), in(each(sets)), weft::all_axes), 0});
  return samples;
}

}  // namespace

int main(int count, char** arguments) try {
  const bool wants_source = count == 4 && std::string_view(arguments[3]) == "--source";
  if (count != 3 && !wants_source) {
    std::cout << usage;
    return count == 2 && std::string_view(arguments[1]) == "--help" ? 0 : 1;
  }
  for (const auto& [name, plan, stored_bytes] : samples_for(weft::Target::parse(arguments[1]))) {
    std::ofstream file;
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.open(std::filesystem::path(arguments[2]) / name, std::ios::binary);
    if (wants_source) {
      file << plan.source();
    } else {
      const std::vector<std::byte> code = plan.compile().at(0);
      file.write(reinterpret_cast<const char*>(code.data()), std::ssize(code));
    }
    file.close();
    std::cout << text_of("{} {} {}\n", name, plan.bytes_moved(), stored_bytes);
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
