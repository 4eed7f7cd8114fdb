// What the cache finds, keeps and drops.
#include <atomic>
#include <cstdlib>
#include <fstream>
#include <latch>
#include <thread>

#include "core/support/text.hpp"
#include "jit/cache/folder.hpp"
#include "jit/cache/kernel_cache.hpp"
#include "pipeline/call.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;
using weft::in;
using weft::out;
using weft::View;
using weft::detail::Binary;
using weft::detail::CompileRequest;
using weft::detail::text_of;
using enum weft::DType;

class Cache : public CacheTest {};

void set_variable(const char* name, const std::string& value) {
  setenv(name, value.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): children have one thread.
}

TEST_F(Cache, ALaterProcessLoadsWhatAnEarlierOneCompiled) {
  EXPECT_EQ(in_child(adding()), compiled);
  EXPECT_EQ(in_child(adding()), from_disk);
  EXPECT_EQ(in_child(adding(5)), "6, compiled 1, from disk 0");
  EXPECT_EQ(files_in(settings.folder).size(), 2U);
  for (const char* made : {"caches", "caches/weft"}) {
    EXPECT_EQ(fs::status(scratch.path(made)).permissions(), fs::perms::owner_all);
  }
}

TEST_F(Cache, LaterCallsInOneProcessAreMemoryHits) {
  const auto thrice = [] {
    const std::int64_t before = weft::cache_counters().memory_hits;
    const std::string results = adding()() + adding()() + adding()();
    return text_of("{}{} hits, ", results, weft::cache_counters().memory_hits - before);
  };
  EXPECT_EQ(in_child(thrice), "3, 3, 3, 2 hits, compiled 1, from disk 0");
}

TEST_F(Cache, OptionsAndInstructionSetsHaveTheirOwnEntries) {
  const auto compile = [](const char* architecture, bool fast_math) {
    return [=] {
      weft::Target target = weft::Target::parse("host");
      target.architecture = architecture;
      const View x = View::placeholder(f32, {4});
      adder(2).plan(target, out(x), in(x), {.fast_math = fast_math}).compile();
      return "";
    };
  };
  EXPECT_EQ(in_child(compile("one", false)), "compiled 1, from disk 0");
  EXPECT_EQ(in_child(compile("one", true)), "compiled 1, from disk 0");
  EXPECT_EQ(in_child(compile("another", false)), "compiled 1, from disk 0");
  EXPECT_EQ(in_child(compile("one", false)), "compiled 0, from disk 1");
}

TEST_F(Cache, EachGpuArchitectureIsCompiledCachedAndFoundAgain) {
  int tried = 0;
  for (const char* expected : {"compiled 1, from disk 0", "compiled 0, from disk 1"}) {
    for (const char* name : {"sm_80", "sm_90", "gfx942", "gfx942:sramecc+:xnack-"}) {
      if (!missing_compiler(weft::Target::parse(name))) {
        EXPECT_EQ(in_child(compiling(name)), expected) << name;
        ++tried;
      }
    }
  }
  if (tried == 0) {
    GTEST_SKIP() << "there is neither NVRTC nor hipRTC";
  }
}

TEST_F(Cache, AnotherCompilerMisses) {
  const std::string path = std::getenv("PATH");  // NOLINT(concurrency-mt-unsafe)
  const std::string wrapper =
      scratch.write("bin/c++", text_of("#!/bin/sh\nPATH='{}' exec c++ \"$@\"\n", path));
  fs::permissions(wrapper, fs::perms::owner_all);
  const auto with_wrapper = [&] {
    set_variable("PATH", scratch.path("bin"));
    return adding()();
  };
  EXPECT_EQ(in_child(adding()), compiled);
  EXPECT_EQ(in_child(with_wrapper), compiled);
  EXPECT_EQ(in_child(with_wrapper), from_disk);
  std::ofstream(wrapper, std::ios::app) << "# the next release\n";
  EXPECT_EQ(in_child(with_wrapper), compiled);
  EXPECT_EQ(in_child(adding()), from_disk);
}

TEST_F(Cache, TheLeastRecentlyUsedLeavesFirstAndOtherFilesStay) {
  in_child(adding(2));
  settings.max_bytes = fs::file_size(files_in(settings.folder).at(0)) * 5 / 2;
  const std::string note = scratch.write("caches/weft/notes.weft", std::string(1 << 20, 'x'));
  in_child(adding(3));
  EXPECT_EQ(in_child(adding(2)), from_disk);
  in_child(adding(4));
  EXPECT_EQ(files_in(settings.folder).size(), 3U);
  EXPECT_TRUE(fs::exists(note));
  EXPECT_EQ(in_child(adding(2)), from_disk);
  EXPECT_EQ(in_child(adding(3)), "4, compiled 1, from disk 0");
}

TEST(CacheTrimming, ASmallFolderIsTrimmedAtEachStoreAndALargeOneAtFew) {
  constexpr std::uint64_t entry_bytes = 10000;
  const auto trims_in_1000_stores = [](std::uint64_t max_bytes) {
    int trims = 0;
    for (int i = 0; i < 1000; ++i) {
      const auto digest = weft::detail::Digest::of(std::to_string(i));
      trims +=
          weft::detail::is_turn_to_trim({digest, digest, Binary(entry_bytes)}, max_bytes) ? 1 : 0;
    }
    return trims;
  };
  EXPECT_EQ(trims_in_1000_stores(1), 1000);
  EXPECT_EQ(trims_in_1000_stores(900 * entry_bytes), 1000);
  EXPECT_NEAR(trims_in_1000_stores(20000 * entry_bytes), 50, 20);
}

TEST_F(Cache, EightProcessesStartOnAColdOne) {
  std::vector<Child> children;
  children.reserve(8);
  for (int i = 0; i < 8; ++i) {
    children.emplace_back(counting(adding()));
  }
  for (const Child& child : children) {
    const std::string result = child.result();
    EXPECT_TRUE(result == compiled || result == from_disk) << result;
  }
  EXPECT_EQ(files_in(settings.folder).size(), 1U);
  EXPECT_EQ(in_child(adding()), from_disk);
}

TEST_F(Cache, ThreadsThatWantOneKernelCompileItOnce) {
  const auto six_threads = [] {
    std::vector<std::jthread> threads;
    threads.reserve(6);
    for (int i = 0; i < 6; ++i) {
      threads.emplace_back(adding());
    }
    return "";
  };
  EXPECT_EQ(in_child(six_threads), "compiled 1, from disk 0");
}

/// Neither compile can end until both have begun and a warm call has run.
TEST_F(Cache, ACompileBlocksNeitherAnotherNorAWarmCall) {
  static std::latch begun(2);
  static std::latch may_end(1);
  static constexpr weft::detail::Compiler slow{
      [](const CompileRequest&) { return std::vector<std::string>(); },
      [] { return std::string("slow"); },
      [](const CompileRequest&) {
        begun.count_down();
        may_end.wait();
        return Binary(1);
      },
      false};
  const auto work = [] {
    adding()();
    const auto compile = [](const char* source) {
      weft::detail::CachedKernel::compile({nullptr, {source, {}, false, false}, &slow, ""});
    };
    const std::jthread one(compile, "one");
    const std::jthread two(compile, "two");
    begun.wait();
    std::string warm = adding()();
    may_end.count_down();
    return warm;
  };
  EXPECT_EQ(in_child(work), "3, compiled 3, from disk 0");
}

TEST_F(Cache, WithCompilesOffAMissIsAnErrorAndAHitRuns) {
  in_child(adding());
  settings.allow_compiles = false;
  EXPECT_EQ(in_child(adding()), from_disk);
  EXPECT_TRUE(contains_all(in_child(adding(3)), {"cached: compiles are switched off"}));
}

TEST_F(Cache, AShippedFolderServesWithNoCompilerAndIsNeverWritten) {
  const std::string shipped = scratch.path("shipped");
  const auto fill = [&] {
    return text_of("{} kernel, ", weft::warm_up(shipped, 1, 100, [](std::int64_t extent) {
                     const View x = View::placeholder(i32, {extent});
                     return adder(2).plan(weft::Target::parse("host"), out(x), in(x));
                   }));
  };
  EXPECT_EQ(in_child(fill), "1 kernel, compiled 1, from disk 0");
  const fs::path entry = files_in(shipped).at(0);
  const auto written = fs::last_write_time(entry);

  settings = {scratch.path("empty"), 1 << 30, shipped, true};
  EXPECT_EQ(in_child([] {
              set_variable("PATH", "/nowhere");
              return adding()();
            }),
            from_disk);
  EXPECT_EQ(in_child(adding(3)), "4, compiled 1, from disk 0");
  EXPECT_EQ(files_in(shipped), std::vector{entry});
  EXPECT_EQ(fs::last_write_time(entry), written);
}

TEST_F(Cache, AShippedFusionServesExtentsWhoseMergedKernelIsMissing) {
  const std::string shipped = scratch.path("shipped");
  const auto pair_sums = [](weft::Value x) {
    return sum(reshape(x, {-1, 2}), weft::axes(1)) + (slice(x, 0, 0, 1) * 1741);
  };
  const auto plan_for = [&](std::int64_t pairs) {
    return weft::Fusion(pair_sums).plan(weft::Target::parse("host"),
                                        out(View::placeholder(i32, {pairs})),
                                        in(View::placeholder(i32, {2 * pairs})));
  };
  const auto fill = [&] {
    weft::warm_up(shipped, 40, 40, plan_for);
    // Only the plain kernels stay, as if the extent had not been tried.
    const weft::Plan plan = plan_for(40);
    const std::string merged = weft::detail::PlanDetails::of(plan).facts.sources.at(0).key().text();
    int removed = 0;
    for (const fs::path& entry : files_in(shipped)) {
      removed += entry.filename().string().starts_with(merged) && fs::remove(entry) ? 1 : 0;
    }
    return text_of("{} kernel, {} removed, ", plan.kernels(), removed);
  };
  ASSERT_TRUE(contains_all(in_child(fill), {"1 kernel, 1 removed"}));

  const auto use = [&] {
    std::vector<int> x(80, 1);
    std::vector<int> y(40);
    const weft::Fusion fusion(pair_sums);
    const weft::Stream stream(weft::Device::host());
    const weft::Outputs outputs = out(View(y.data(), {40}));
    const weft::Inputs inputs = in(View(x.data(), {80}));
    fusion(stream, outputs, inputs);
    const int first = y[39];
    x[79] = 2;
    fusion.prepare(stream.device(), outputs, inputs)(stream);
    return text_of("{} {}, ", first, y[39]);
  };
  settings = {"", 0, shipped, false};
  EXPECT_TRUE(contains_all(in_child(use), {"1743 1744, compiled 0"}));
  settings.allow_compiles = true;
  const auto use_with_no_compiler = [&] {
    set_variable("PATH", "/nowhere");
    return use();
  };
  EXPECT_TRUE(contains_all(in_child(use_with_no_compiler), {"1743 1744, compiled 0"}));
}

class WarmUp : public CacheTest, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(For, WarmUp, testing::Values("sm_90", "gfx942"),
                         [](const auto& named) { return std::string(named.param); });

TEST_P(WarmUp, CoversEveryExtentInItsRange) {
  const weft::Target target = weft::Target::parse(GetParam());
  if (const auto reason = missing_compiler(target)) {
    GTEST_SKIP() << *reason;
  }
  constexpr std::int64_t last = 40'000'000;
  const auto plan_for = [](const weft::Target& gpu, std::int64_t columns) {
    const View rows = View::placeholder(f64, {9, columns + 2}).slice(1, 0, columns);
    return adder(2).plan(gpu, out(View::placeholder(f64, {9, columns})), in(rows));
  };
  const auto fill = [&] {
    weft::warm_up(scratch.path("shipped"), 1, last,
                  [&](std::int64_t columns) { return plan_for(target, columns); });
    return "";
  };
  EXPECT_TRUE(contains_all(in_child(fill), {"from disk 0"}));
  const std::size_t kernels = files_in(scratch.path("shipped")).size();
  EXPECT_GE(kernels, 4U);

  // A real AMD device adds its features to its name.
  const weft::Target device = weft::Target::parse(
      target.vendor == weft::Vendor::amd ? "gfx942:sramecc+:xnack-" : GetParam());
  settings = {"", 0, scratch.path("shipped"), false};
  const auto use = [&] {
    for (std::int64_t columns = 1; columns <= last; columns += 1 + (columns / 97)) {
      plan_for(device, columns).compile();
    }
    return "";
  };
  EXPECT_EQ(in_child(use), text_of("compiled 0, from disk {}", kernels));
}

TEST_F(Cache, WarmUpRefusesNonsenseAndReportsAFolderThatItCannotFill) {
  const auto plan_for = [](std::int64_t extent) {
    const View x = View::placeholder(i32, {extent});
    return adder(2).plan(weft::Target::parse("host"), out(x), in(View::placeholder(i32, {1, 1})));
  };
  const std::string folder = scratch.path("shipped");
  EXPECT_TRUE(refuses([&] { weft::warm_up(folder, 5, 4, plan_for); }, {"5 to 4"}));
  EXPECT_TRUE(refuses([&] { weft::warm_up(folder, -1, 4, plan_for); }, {"-1 to 4"}));
  EXPECT_TRUE(refuses([&] { weft::warm_up("", 1, 4, plan_for); }, {"empty"}));
  EXPECT_TRUE(refuses([&] { weft::warm_up(folder, 1, 4, plan_for); }, {"broadcast"}));
  EXPECT_FALSE(fs::exists(folder));

  const auto into_a_file = [&] {
    const View x = View::placeholder(i32, {1});
    weft::warm_up(scratch.write("file", ""), 1, 1, [&](std::int64_t /*extent*/) {
      return adder(2).plan(weft::Target::parse("host"), out(x), in(x));
    });
    return "";
  };
  EXPECT_TRUE(contains_all(in_child(into_a_file), {"cannot write", "Not a directory"}));
}

TEST(CacheEntries, VersionOneIsTheseBytes) {
  const std::string bytes(
      "weft\1\0\0\0\3\0\0\0\0\0\0\0"
      "KERNEL-Akernel-bCOMPILERcompiler"
      "bin"
      "\xb9\xac\xd5\xc3\x74\x95\x4a\x30\x07\x44\x42\x49\x7f\x58\x5c\xa0",
      67);
  const auto entry = weft::detail::CacheEntry::decode(bytes).value_or(weft::detail::CacheEntry{});
  EXPECT_EQ(entry.binary, (Binary{std::byte{'b'}, std::byte{'i'}, std::byte{'n'}}));
  EXPECT_EQ(entry_name(entry.kernel, entry.compiler),
            "622d6c656e72656b412d4c454e52454b-72656c69706d6f6352454c49504d4f43.weft");
  EXPECT_EQ(entry.encode(), bytes);
}

}  // namespace
}  // namespace test
