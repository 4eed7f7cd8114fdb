// No fault of the cache changes a result, or fails a call that could compile.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <clocale>
#include <fstream>
#include <locale>

#include "jit/cache/entry.hpp"
#include "jit/cache/folder.hpp"
#include "tests/support/cache_fixture.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

namespace fs = std::filesystem;
using weft::detail::CacheEntry;
using weft::detail::Digest;

constexpr uid_t nobody = 65534;

class CacheFaults : public CacheTest {
 protected:
  /// Compiles the kernel of adding(addend) into an empty cache.
  fs::path only_entry(int addend = 2) const {
    fs::remove_all(settings.folder);
    in_child(adding(addend));
    return files_in(settings.folder).at(0);
  }

  static std::string contents(const fs::path& file) {
    std::ifstream stream(file, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
  }

  void expect_replaced(const fs::path& entry, const std::string& bytes, const char* fault) const {
    std::ofstream(entry, std::ios::binary) << bytes;
    EXPECT_EQ(in_child(adding()), compiled) << fault;
    EXPECT_EQ(in_child(adding()), from_disk) << fault;
  }
};

TEST_F(CacheFaults, ADamagedEntryIsCompiledAgainAndReplaced) {
  const std::string another_kernels = contents(only_entry(7));
  const fs::path entry = only_entry();
  const std::string good = contents(entry);
  std::string flipped = good;
  flipped[good.size() / 2] ^= 4;
  expect_replaced(entry, good.substr(0, good.size() / 2), "truncated");
  expect_replaced(entry, "", "emptied");
  expect_replaced(entry, flipped, "a flipped bit");
  expect_replaced(entry, another_kernels, "another kernel's entry");

  CacheEntry unloadable = CacheEntry::decode(good).value_or(CacheEntry{});
  unloadable.binary.assign(100, std::byte{7});
  std::ofstream(entry, std::ios::binary) << unloadable.encode();
  EXPECT_EQ(in_child(adding()), "3, compiled 1, from disk 1");
  EXPECT_EQ(in_child(adding()), from_disk);
}

TEST(CacheEntries, EveryFlippedBitAndEveryLengthButTheRightOneIsFound) {
  const std::string good =
      CacheEntry{Digest::of("a"), Digest::of("b"), {20, std::byte{5}}}.encode();
  EXPECT_TRUE(CacheEntry::decode(good));
  EXPECT_FALSE(CacheEntry::decode(good + '\0'));
  for (std::size_t bit = 0; bit < 8 * good.size(); ++bit) {
    std::string damaged = good;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    EXPECT_FALSE(CacheEntry::decode(damaged)) << "bit " << bit;
    EXPECT_FALSE(CacheEntry::decode(good.substr(0, bit / 8))) << "length " << bit / 8;
  }
}

TEST_F(CacheFaults, AWriterThatIsKilledLeavesTheEntryWholeAndItsDraftIsRemovedInTime) {
  using weft::detail::CacheFolder;
  const fs::path file = only_entry();
  const std::optional<CacheEntry> entry = CacheEntry::decode(contents(file));
  // A draft that is left shows that a writer died between its first step and its last.
  for (int trial = 0; trial < 2000 && files_in(settings.folder).size() < 10; ++trial) {
    const Child writer([&] {
      CacheFolder folder(settings.folder, CacheFolder::Mode::use, true);
      ualarm(200 + (37 * (trial % 50)), 0);
      while (entry && folder.store(*entry)) {
      }
      return folder.fault();
    });
    ASSERT_TRUE(contains_all(writer.result(), {"ended with status 14"}));
    ASSERT_EQ(in_child(adding()), from_disk);
  }
  ASSERT_GE(files_in(settings.folder).size(), 10U);
  settings.max_bytes = fs::file_size(file) * 3 / 2;
  in_child(adding(3));
  EXPECT_EQ(files_in(settings.folder).size(), 1U);
}

TEST_F(CacheFaults, NoPathOrSourceReachesAShell) {
  const std::string command = "$(touch made); `touch made` 'a' \"b\" *\n| -x @c";
  settings.folder = scratch.path("cache " + command);
  const std::string result = in_child([&] {
    fs::current_path(scratch.path(""));
    fs::create_directory(command);
    setenv("TMPDIR", command.c_str(), 1);  // NOLINT(concurrency-mt-unsafe): a child has one thread.
    int value = 1;
    const weft::View x(&value, {});
    weft::JitMap("f", "/* " + command + " */ int f(int x) { return x + 2; }")(
        weft::Stream(weft::Device::host()), weft::out(x), weft::in(x));
    return std::to_string(value) + ", ";
  });
  EXPECT_EQ(result, compiled);
  EXPECT_EQ(files_in(settings.folder).size(), 1U);
  EXPECT_FALSE(fs::exists(scratch.path("made")));
  EXPECT_TRUE(refuses([&] { weft::JitMap(command, "int f();"); }, {"entry"}));
}

TEST_F(CacheFaults, SomethingElseHasAnEntrysName) {
  const fs::path entry = only_entry();
  fs::remove(entry);
  ASSERT_EQ(mkfifo(entry.c_str(), 0600), 0);
  EXPECT_EQ(in_child(adding()), compiled);
  fs::remove(entry);
  fs::create_directory(entry);
  EXPECT_EQ(in_child(adding()), compiled);
  EXPECT_EQ(files_in(settings.folder), std::vector{entry});
}

TEST_F(CacheFaults, AFolderThatCannotBeMadeOrIsNotWanted) {
  for (const std::string& folder : {scratch.write("file", "") + "/weft", std::string()}) {
    settings.folder = folder;
    EXPECT_EQ(in_child(adding()), compiled);
    EXPECT_EQ(in_child(adding()), compiled);
  }
}

/// Root may write anywhere.
bool give_up_root() {
  return geteuid() != 0 || setuid(nobody) == 0;
}

TEST_F(CacheFaults, AFolderThatIsReadOnlyStillServes) {
  const auto can_compile = [] {
    return give_up_root() && access(fs::temp_directory_path().c_str(), W_OK) == 0 ? "yes" : "no";
  };
  if (Child(can_compile).result() != "yes") {
    GTEST_SKIP() << "only root can use the temporary folder";
  }
  only_entry();
  for (const char* folder : {".", "caches", "caches/weft"}) {
    chmod(scratch.path(folder).c_str(), 0555);
  }
  const auto unprivileged = [](int addend) {
    return [=] { return give_up_root() ? adding(addend)() : ""; };
  };
  EXPECT_EQ(in_child(unprivileged(2)), from_disk);
  EXPECT_EQ(in_child(unprivileged(3)), "4, compiled 1, from disk 0");
  EXPECT_EQ(files_in(settings.folder).size(), 1U);
  for (const char* folder : {".", "caches", "caches/weft"}) {
    chmod(scratch.path(folder).c_str(), 0700);
  }
}

TEST_F(CacheFaults, AFolderWithNoRoom) {
  const auto with_no_room = [this] {
    // The CPU's compiler needs room of its own, so it has its turn first.
    weft::set_cache_settings({});
    compiling("host")();
    weft::set_cache_settings(settings);
    const rlimit room{100, 100};
    setrlimit(RLIMIT_FSIZE, &room);
    return compiling("host")();
  };
  EXPECT_EQ(in_child(with_no_room), "compiled 1, from disk 0");
  EXPECT_TRUE(fs::exists(settings.folder));
  EXPECT_TRUE(files_in(settings.folder).empty());
}

TEST_F(CacheFaults, CpuCodeIsNotLoadedFromWhereOthersCanWrite) {
  const fs::path entry = only_entry();
  const std::string folder = settings.folder;
  for (const bool as_shipped : {false, true}) {
    settings = {as_shipped ? "" : folder, 1 << 30, as_shipped ? folder : "", false};
    const auto expect_refused = [&] {
      EXPECT_TRUE(contains_all(in_child(adding()), {"switched off", "other than the user"}));
    };
    for (const fs::path& path : {fs::path(folder), entry}) {
      for (const fs::perms others : {fs::perms::group_write, fs::perms::others_write}) {
        fs::permissions(path, others, fs::perm_options::add);
        expect_refused();
        fs::permissions(path, others, fs::perm_options::remove);
      }
      if (geteuid() == 0 && chown(path.c_str(), nobody, nobody) == 0) {
        expect_refused();
        ASSERT_EQ(chown(path.c_str(), 0, 0), 0);
      }
    }
    EXPECT_EQ(in_child(adding()), from_disk);
  }
}

TEST_F(CacheFaults, AFolderThatAGroupCanWriteGetsAPrivateOneInside) {
  fs::create_directories(settings.folder);
  fs::permissions(settings.folder, fs::perms::group_all, fs::perm_options::add);
  EXPECT_EQ(in_child(adding()), compiled);
  EXPECT_EQ(in_child(adding()), from_disk);
  const fs::path inner = fs::path(settings.folder) / ("weft-user-" + std::to_string(geteuid()));
  EXPECT_EQ(fs::status(inner).permissions(), fs::perms::owner_all);

  fs::permissions(inner, fs::perms::group_write, fs::perm_options::add);
  EXPECT_EQ(in_child(adding()), compiled);
}

TEST_F(CacheFaults, ALocaleWithDecimalCommasChangesNoSourceAndIsKept) {
  struct Commas : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\1"; }
  };
  const std::string target = missing_compiler(weft::Target::parse("sm_90")) ? "host" : "sm_90";
  const auto with_commas = [&] {
    const std::locale commas(std::locale::classic(), new Commas);
    std::locale::global(commas);
    // NOLINTBEGIN(concurrency-mt-unsafe): children have one thread.
    for (const char* name : {"C.UTF-8", "de_DE.UTF-8"}) {
      std::setlocale(LC_ALL, name);
    }
    const std::string before = std::setlocale(LC_ALL, nullptr);
    compiling(target)();
    const bool is_kept = before == std::setlocale(LC_ALL, nullptr) && std::locale() == commas &&
                         uselocale(nullptr) == LC_GLOBAL_LOCALE;
    // NOLINTEND(concurrency-mt-unsafe)
    return is_kept ? "kept, " : "changed, ";
  };
  EXPECT_EQ(in_child(with_commas), "kept, compiled 1, from disk 0");
  EXPECT_EQ(in_child(compiling(target)), "compiled 0, from disk 1");
}

}  // namespace
}  // namespace test
