#include "tests/support/cache_fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "core/support/text.hpp"

namespace test {

using weft::detail::text_of;

Child::Child(const std::function<std::string()>& work) {
  std::array<int, 2> ends{};
  EXPECT_EQ(pipe(ends.data()), 0);
  process_ = fork();
  if (process_ == 0) {
    alarm(120);
    std::string text;
    try {
      text = work();
    } catch (const std::exception& error) {
      text = error.what();
    }
    std::_Exit(write(ends[1], text.data(), text.size()) == std::ssize(text) ? 0 : 1);
  }
  close(ends[1]);
  pipe_ = ends[0];
}

std::string Child::result() const {
  std::string text;
  for (char next = 0; read(pipe_, &next, 1) == 1;) {
    text += next;
  }
  close(pipe_);
  int status = 0;
  waitpid(process_, &status, 0);
  return status == 0 ? text : text_of("the child ended with status {}", status);
}

std::function<std::string()> CacheTest::counting(const std::function<std::string()>& work) const {
  return [this, work] {
    weft::set_cache_settings(settings);
    const weft::CacheCounters before = weft::cache_counters();
    const std::string text = work();
    const weft::CacheCounters after = weft::cache_counters();
    return text_of("{}compiled {}, from disk {}", text, after.compiles - before.compiles,
                   after.disk_hits - before.disk_hits);
  };
}

weft::JitMap CacheTest::adder(int addend) {
  return {"cached", text_of("template <class T> T cached(T x) {{ return x + {}; }}", addend)};
}

std::function<std::string()> CacheTest::adding(int addend) {
  return [addend] {
    int value = 1;
    const weft::View x(&value, {});
    adder(addend)(weft::Stream(weft::Device::host()), weft::out(x), weft::in(x));
    return text_of("{}, ", value);
  };
}

std::function<std::string()> CacheTest::compiling(const std::string& target) {
  return [target] {
    const weft::View x = weft::View::placeholder(weft::DType::f32, {100});
    adder(2).plan(weft::Target::parse(target), weft::out(x), weft::in(x)).compile();
    return "";
  };
}

std::vector<std::filesystem::path> CacheTest::files_in(const std::string& folder) {
  std::error_code missing;
  return {std::filesystem::directory_iterator(folder, missing), {}};
}

}  // namespace test
