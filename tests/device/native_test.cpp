// weft beside a program's own use of the vendor's runtime: graphs, streams and the current device.
#include "examples/support/native.hpp"

#include <unistd.h>

#include "tests/support/devices.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::in;
using weft::out;
using weft::Tensor;
using Bytes = std::vector<std::uint8_t>;

class Native : public DeviceTest {};
WEFT_ON_DEVICES(Native, gpu_names(real_device_names()));

TEST_P(Native, FirstCallsAndLaunchesAreCapturedAndReplayed) {
  constexpr int side = 1500;
  const Bytes zeros(std::size_t{side} * side, 0);
  // No cache has seen this source, so it is compiled and loaded within the capture.
  const weft::JitMap fresh("f", "template <class T> T f(T x) { return x + 1; } // " +
                                    std::to_string(getpid()) + GetParam());
  for (const bool dependent : {false, true}) {
    const weft::Options options{.dependent_launch = dependent};
    const Tensor a = Tensor::from(device(), zeros, {side, side});
    const Tensor b = Tensor::from(device(), zeros, {side, side});
    const native::Graph graph(stream(), [&] {
      fresh(stream(), out(b), in(a), options);
      fresh(stream(), out(a), in(b.permute({1, 0})), options);
      for (const Form& form : increment_forms()) {
        form.run(stream(), out(b), in(a.flip(0)), options);
        form.prepare(device(), out(a), in(b.permute({1, 0})), options)(stream());
      }
    });
    EXPECT_TRUE(a.to_vector<std::uint8_t>() == zeros);
    for (int replay = 0; replay < 10; ++replay) {
      graph.replay();
    }
    EXPECT_TRUE(a.to_vector<std::uint8_t>() == Bytes(zeros.size(), 60));
  }
}

TEST_P(Native, AGraphOutlivesTheFunctionsThatItCaptured) {
  const Tensor x = Tensor::from(device(), std::vector<int>{0});
  const auto add_each = [&](int first, int end) {
    for (int step = first; step < end; ++step) {
      weft::JitMap("f", "int f(int x) { return x + " + std::to_string(step) + "; }")(stream(),
                                                                                     out(x), in(x));
    }
  };
  // Each stretch has more kernels than stay loaded with no function, so some go within the capture.
  add_each(0, 40);
  const native::Graph graph(stream(), [&] { add_each(40, 80); });
  add_each(80, 120);
  graph.replay();
  EXPECT_EQ(x.to_vector<int>()[0], 119 * 120 / 2);
}

TEST_P(Native, AGraphKeepsItsListsAndReadsItsFlagAtEachReplay) {
  constexpr int sets = 2000;
  for (const Form& form : selecting_forms()) {
    const Tensor x =
        Tensor::from(device(), std::vector<float>(std::size_t{2} * sets * 8, 1), {2, sets, 8});
    const Tensor total = Tensor::from(device(), std::vector<float>{0}, {});
    const Tensor flag = Tensor::from(device(), Bytes{255}, {});
    const native::Graph graph(stream(), [&] {
      std::vector<weft::View> a;
      std::vector<weft::View> b;
      for (int set = 0; set < sets; ++set) {
        a.push_back(x.select(0, 0).select(0, set));
        b.push_back(x.select(0, 1).select(0, set));
      }
      increment_forms()[1].run(stream(), out(flag), in(flag));
      form.run(stream(), out(masked(weft::each(a), flag), weft::each(b)), in(weft::each(a), 2.F));
      sum_forms(weft::all_axes)[form.name == "lambda" ? 0 : 1].run(stream(), out(total),
                                                                   in(weft::each(a)));
    });
    // The flag wraps to 0 for the first.
    for (int replay = 0; replay < 3; ++replay) {
      graph.replay();
    }
    EXPECT_EQ(total.to_vector<float>()[0], 5 * 8 * sets) << form.name;
  }
}

TEST_P(Native, GraphsOwnTheWorkspaceOfTheirReductions) {
  constexpr int count = 1 << 22;
  const std::array streams = {stream(), weft::Stream(device())};
  const std::array inputs = {Tensor::from(device(), std::vector<float>(count, 1)),
                             Tensor::from(device(), std::vector<float>(count, 2))};
  const Tensor sums = Tensor::from(device(), std::vector<float>(6, 0), {3, 2});
  const std::vector<Form> forms = sum_forms(weft::all_axes);
  const auto record = [&](int which) {
    for (int form = 0; form < 2; ++form) {
      forms[form].run(stream(), out(sums.select(0, which).select(0, form)), in(inputs.at(which)),
                      {.dependent_launch = which == 1});
    }
  };
  // Both come from one stream, which goes on with work of its own while they run elsewhere.
  const native::Graph first(stream(), [&] { record(0); });
  const native::Graph second(stream(), [&] { record(1); });
  const weft::Stream third(device());
  for (int replay = 0; replay < 100; ++replay) {
    first.replay_on(streams[1]);
    second.replay_on(third);
    forms[replay % 2].run(streams[0], out(sums.select(0, 2).select(0, replay % 2)),
                          in(inputs[0].slice(0, 0, count / 2)));
    if (replay % 10 == 9) {
      ASSERT_EQ(sums.to_vector<float>(),
                std::vector<float>({count, count, 2 * count, 2 * count, count >> 1, count >> 1}));
    }
  }
}

TEST_P(Native, AReplayedDropoutDrawsNewNumbers) {
  using weft::Value;
  const weft::Fusion drop([](Value x, Value generator) { return dropout(x, 0.5, generator); });
  const weft::Fusion advance([](Value offset) { return offset + 1; });
  const Tensor state = Tensor::from(device(), std::vector<std::uint64_t>{5, 0});
  const Tensor x = Tensor::from(device(), std::vector<float>(256, 1));
  const Tensor y(device(), weft::DType::f32, {256});
  const native::Graph graph(stream(), [&] {
    drop(stream(), out(y), in(x, weft::PhiloxInMemory{state.data<std::uint64_t>()}));
    advance(stream(), out(state.select(0, 1)), in(state.select(0, 1)));
  });
  std::vector<std::vector<float>> masks;
  for (std::uint64_t offset = 0; offset < 2; ++offset) {
    graph.replay();
    masks.push_back(y.to_vector<float>());
    drop(stream(), out(y), in(x, weft::Philox{5, offset}));
    EXPECT_EQ(masks.back(), y.to_vector<float>());
  }
  EXPECT_NE(masks[0], masks[1]);
}

TEST_P(Native, WorkIsOrderedOnTheCallersOwnStreams) {
  native::check(WEFT_NATIVE(SetDevice)(device().index()));
  WEFT_NATIVE(Stream_t) own = nullptr;
  native::check(WEFT_NATIVE(StreamCreateWithFlags)(&own, WEFT_NATIVE(StreamNonBlocking)));
  const Tensor x(device(), weft::DType::u8, {1 << 24});
  for (auto* handle : {own, decltype(own){}, WEFT_NATIVE(StreamPerThread)}) {
    const weft::Stream borrowed(device(), handle);
    native::check(WEFT_NATIVE(MemsetAsync)(x.data(), 7, x.size(), handle));
    for (const Form& form : increment_forms()) {
      form.run(borrowed, out(x), in(x));
    }
    borrowed.wait();
    EXPECT_TRUE(x.to_vector<std::uint8_t>() == Bytes(x.size(), 9));
  }
  native::check(WEFT_NATIVE(StreamDestroy)(own));
}

TEST_P(Native, TheCurrentDeviceIsLeftAsItWas) {
  const int other = (device().index() + 1) % weft::Device::gpu_count();
  native::check(WEFT_NATIVE(SetDevice)(other));
  const Tensor x = Tensor::from(device(), Bytes(100, 0));
  for (const Form& form : increment_forms()) {
    form.prepare(device(), out(x), in(x), {})(stream());
  }
  int current = -1;
  native::check(WEFT_NATIVE(GetDevice)(&current));
  EXPECT_EQ(current, other);
  EXPECT_EQ(WEFT_NATIVE(GetLastError)(), WEFT_NATIVE(Success));
  EXPECT_EQ(x.to_vector<std::uint8_t>(), Bytes(100, 2));
}

TEST_P(Native, TheWorkspaceOfABorrowedStreamIsGivenBack) {
  const weft::Stream borrowed(device(), stream().native());
  const weft::JitReduce sum("sum");
  const Tensor x = Tensor::from(device(), Bytes(1 << 22, 1));
  const Tensor total(device(), weft::DType::i64, {});
  ASSERT_GT(sum.plan(device().target(), out(total), in(x), weft::all_axes).workspace_bytes(), 0U);
  const auto free_bytes_after = [&](int calls) {
    for (int call = 0; call < calls; ++call) {
      sum(borrowed, out(total), in(x), weft::all_axes);
    }
    borrowed.wait();
    std::size_t free_bytes = 0;
    std::size_t all_bytes = 0;
    native::check(WEFT_NATIVE(SetDevice)(device().index()));
    native::check(WEFT_NATIVE(MemGetInfo)(&free_bytes, &all_bytes));
    return free_bytes;
  };
  // Another process may take memory in one of these, but a leak would in all.
  bool is_flat = false;
  for (int attempt = 0; attempt < 10 && !is_flat; ++attempt) {
    const std::size_t before = free_bytes_after(1);
    is_flat = free_bytes_after(100'000) >= before;
  }
  EXPECT_TRUE(is_flat);
  EXPECT_EQ(total.to_vector<std::int64_t>()[0], x.size());
}

}  // namespace
}  // namespace test
