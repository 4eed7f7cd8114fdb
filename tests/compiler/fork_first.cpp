// A process that has only compiled may fork, and its child use the GPU. This is a program of its
// own, since the others start the driver to list their tests.
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <vector>

#include "weft/weft.hpp"

namespace {

bool doubles_on_best_device(const weft::JitMap& twice) {
  const weft::Stream stream(weft::Device::best());
  const weft::Tensor x = weft::Tensor::from(stream.device(), std::vector<float>{1, 2});
  twice(stream, weft::out(x), weft::in(x));
  return x.to_vector<float>() == std::vector<float>{2, 4};
}

bool child_sees_what_its_parent_does() {
  weft::set_cache_settings({});
  const weft::JitMap twice("twice", "template <class T> T twice(T x) { return 2 * x; }");
  const weft::View x = weft::View::placeholder(weft::DType::f32, {2});
  for (const char* target : {"host", "sm_90", "gfx942"}) {
    try {
      twice.plan(weft::Target::parse(target), weft::out(x), weft::in(x)).compile();
    } catch (const weft::BackendError& error) {
      std::cout << error.what() << '\n';
    }
  }
  if (fork() == 0) {
    _exit(doubles_on_best_device(twice) ? weft::Device::gpu_count() : 255);
  }
  int status = 0;
  wait(&status);
  return WIFEXITED(status) && WEXITSTATUS(status) == weft::Device::gpu_count();
}

}  // namespace

int main() {
  try {
    return child_sees_what_its_parent_does() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
