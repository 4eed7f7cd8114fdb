#include "core/support/fork.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>
#include <memory>
#include <sstream>
#include <string>

namespace weft::detail {
namespace {

// None of these needs a constructor to run, so they serve during static initialisation too.
std::shared_mutex fork_gate;
std::mutex renewal_mutex;
std::atomic<unsigned> forks_so_far = 0;

[[maybe_unused]] const int forks_are_watched =
    pthread_atfork([] { fork_gate.lock(); }, [] { fork_gate.unlock(); },
                   [] {
                     std::construct_at(&fork_gate);
                     std::construct_at(&renewal_mutex);
                     ++forks_so_far;
                   });

/// Linux marks a process that was forked and has not started another program since.
bool is_marked_as_forked() {
  constexpr unsigned forked_without_exec = 0x40;
  constexpr int flags_field = 7;
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status, '\0');
  // The fields are counted from the end of the program's name, which may hold spaces.
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string field;
  for (int i = 0; i < flags_field; ++i) {
    fields >> field;
  }
  return !field.empty() && (std::stoul(field) & forked_without_exec) != 0;
}

const bool was_loaded_after_fork = is_marked_as_forked();

}  // namespace

std::shared_lock<std::shared_mutex> delay_forks() {
  return std::shared_lock(fork_gate);
}

std::mutex& ForkSafeMutex::renewed() {
  if (forks_ != forks_so_far) {
    const std::lock_guard lock(renewal_mutex);
    if (forks_ != forks_so_far) {
      std::construct_at(&mutex_);
      forks_ = forks_so_far.load();
    }
  }
  return mutex_;
}

long thread_id() {
  // glibc has gettid() only from 2.30.
  return syscall(SYS_gettid);
}

bool is_survivor_of_fork() {
  return (was_loaded_after_fork || forks_so_far != 0) && thread_id() == getpid();
}

}  // namespace weft::detail
