// The time from source text to a finished result, for a function that the process has not seen.
// first_call.py runs it with a cold cache and a warm one.
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>

#include "benchmarks/arguments.hpp"
#include "weft/weft.hpp"

namespace bench {
namespace {

constexpr const char* usage = R"(usage: weft_first_call contiguous|strided|transposed
  Prints the milliseconds of the first call of each of five functions. The first opens the compiler.
)";

void run(std::span<char*> arguments) {
  constexpr std::size_t side = 1024;
  const weft::Stream stream(weft::Device::best());
  const auto a =
      weft::Tensor::from(stream.device(), std::vector<float>(side * side, 2), {side, side});
  const weft::Tensor y(stream.device(), weft::DType::f32, a.shape());
  const std::string layout = arguments.size() == 1 ? arguments[0] : "";
  weft::View b = a;
  if (layout == "strided") {
    b = a.select(0, 0);
  } else if (layout == "transposed") {
    b = a.permute({1, 0});
  } else if (layout != "contiguous") {
    throw std::invalid_argument(usage);
  }

  for (int number = 0; number < 5; ++number) {
    const std::string source =
        "template <class T> T f(T a, T b) { return a * b + " + std::to_string(number) + "; }";
    const auto start = std::chrono::steady_clock::now();
    weft::JitMap("f", source)(stream, weft::out(y), weft::in(a, b));
    stream.wait();
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    if (y.to_vector<float>() != std::vector<float>(y.size(), static_cast<float>(4 + number))) {
      throw std::runtime_error("the result is wrong");
    }
    std::cout << time.count() << '\n';
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
