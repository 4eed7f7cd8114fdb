#include "jit/cache/folder.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <tuple>

#include "core/support/fork.hpp"
#include "core/support/pinned.hpp"
#include "core/support/text.hpp"

// Files are reached through the open folder, and checked once open, so that no one can swap
// either between the check and the use.

namespace weft::detail {
namespace {

/// This is far larger than any kernel, and stops a stray file from exhausting memory.
constexpr off_t max_entry_bytes = off_t{1} << 30;

class OpenFile : Pinned {
 public:
  explicit OpenFile(int descriptor) : descriptor_(descriptor) {}
  ~OpenFile() {
    if (descriptor_ >= 0) {
      close(descriptor_);
    }
  }

  int descriptor() const { return descriptor_; }

  /// Calls `transfer`, which is `read` or `write`, until all of `bytes` is done.
  template <class Transfer>
  bool transfer_all(Transfer transfer, std::string& bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
      const ssize_t count = transfer(descriptor_, bytes.data() + done, bytes.size() - done);
      if (count == 0 || (count < 0 && errno != EINTR)) {
        return false;
      }
      done += std::max<ssize_t>(count, 0);
    }
    return true;
  }

 private:
  int descriptor_;
};

void make_private_folders(const std::filesystem::path& path) {
  std::filesystem::path so_far;
  for (const std::filesystem::path& name : path) {
    so_far /= name;
    mkdir(so_far.c_str(), S_IRWXU);
  }
}

std::vector<std::string> entries_in(int folder) {
  std::vector<std::string> found;
  dirent** listed = nullptr;
  const int count = scandirat(folder, ".", &listed, nullptr, nullptr);
  for (int i = 0; i < count; ++i) {
    if (is_cache_file(listed[i]->d_name)) {
      found.emplace_back(listed[i]->d_name);
    }
    std::free(listed[i]);
  }
  std::free(static_cast<void*>(listed));
  return found;
}

/// Returns whether a file of `bytes` is past the process's limit. Writing it would end the process.
bool passes_file_size_limit(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur;
}

/// Stamps the file with a precise time, since Linux's own stamps move only every few milliseconds.
void mark_as_used(int descriptor) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  futimens(descriptor, std::array{now, now}.data());
}

}  // namespace

CacheFolder::CacheFolder(const std::string& path, Mode mode, bool for_cpu_code)
    : mode_(mode), for_cpu_code_(for_cpu_code) {
  if (mode == Mode::create) {
    make_private_folders(path);
  }
  top_ = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (top_ < 0) {
    note_system_error();
    return;
  }
  const bool is_trusted = may_load_from(top_);
  const std::string inner_name = text_of("weft-user-{}", geteuid());
  if (!is_trusted && mode == Mode::create) {
    mkdirat(top_, inner_name.c_str(), S_IRWXU);
  }
  inner_ = openat(top_, inner_name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (is_trusted) {
    folder_ = top_;
  } else if (may_load_from(inner_)) {
    folder_ = inner_;
  }
}

CacheFolder::~CacheFolder() {
  for (const int descriptor : {top_, inner_}) {
    if (descriptor >= 0) {
      close(descriptor);
    }
  }
}

void CacheFolder::note_system_error() {
  fault_ = std::generic_category().message(errno);
}

bool CacheFolder::may_load_from(int descriptor) {
  struct stat status{};
  if (!for_cpu_code_ ||
      (fstat(descriptor, &status) == 0 && (status.st_uid == geteuid() || status.st_uid == 0) &&
       (status.st_mode & (S_IWGRP | S_IWOTH)) == 0)) {
    return true;
  }
  fault_ = "someone other than the user and root can write there, so it is not used for CPU code";
  return false;
}

std::optional<CacheEntry> CacheFolder::read(const std::string& name) {
  // Without O_NONBLOCK, a pipe of this name would hang the call.
  const OpenFile file(openat(folder_, name.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (fstat(file.descriptor(), &status) != 0 || !S_ISREG(status.st_mode) ||
      status.st_size > max_entry_bytes || !may_load_from(file.descriptor())) {
    return std::nullopt;
  }
  std::string bytes(status.st_size, '\0');
  std::optional<CacheEntry> entry =
      file.transfer_all(::read, bytes) ? CacheEntry::decode(bytes) : std::nullopt;
  if (!entry || name != entry_name(entry->kernel, entry->compiler)) {
    fault_ = text_of("{} is damaged", name);
    return std::nullopt;
  }
  if (mode_ != Mode::read_only) {
    mark_as_used(file.descriptor());
  }
  return entry;
}

std::optional<CacheEntry> CacheFolder::find(const Digest& kernel,
                                            const std::optional<Digest>& compiler) {
  if (compiler) {
    return read(entry_name(kernel, *compiler));
  }
  const std::string prefix = kernel.text();
  for (const std::string& name : entries_in(folder_)) {
    if (std::optional<CacheEntry> entry = name.starts_with(prefix) ? read(name) : std::nullopt) {
      return entry;
    }
  }
  return std::nullopt;
}

bool CacheFolder::store(const CacheEntry& entry) {
  if (folder_ < 0) {
    return false;
  }
  std::string bytes = entry.encode();
  if (passes_file_size_limit(bytes.size())) {
    fault_ = "the entry is past the limit on a file's size";
    return false;
  }
  const std::string name = entry_name(entry.kernel, entry.compiler);
  const std::string draft = text_of("{}.{}.{}", name, thread_id(),
                                    std::chrono::system_clock::now().time_since_epoch().count());
  // The folder keeps the file private. If the user shares the folder, every entry can be read.
  const OpenFile file(
      openat(folder_, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
  if (file.descriptor() < 0) {
    note_system_error();
    return false;
  }
  // There is no fsync: after a crash, the checksum finds what was lost.
  if (!file.transfer_all(::write, bytes) ||
      renameat(folder_, draft.c_str(), folder_, name.c_str()) != 0) {
    note_system_error();
    unlinkat(folder_, draft.c_str(), 0);
    return false;
  }
  mark_as_used(file.descriptor());
  return true;
}

void CacheFolder::trim_to(std::uint64_t max_bytes) const {
  struct File {
    timespec used;
    std::uint64_t bytes;
    int folder;
    std::string name;
  };
  std::vector<File> files;
  std::uint64_t total = 0;
  for (const int folder : {top_, inner_}) {
    for (std::string& name : entries_in(folder)) {
      struct stat status{};
      if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
        files.push_back(
            {status.st_mtim, static_cast<std::uint64_t>(status.st_size), folder, std::move(name)});
        total += files.back().bytes;
      }
    }
  }
  std::sort(files.begin(), files.end(), [](const File& a, const File& b) {
    return std::tie(a.used.tv_sec, a.used.tv_nsec) < std::tie(b.used.tv_sec, b.used.tv_nsec);
  });
  for (auto file = files.begin(); total > max_bytes; ++file) {
    unlinkat(file->folder, file->name.c_str(), 0);
    total -= file->bytes;
  }
}

bool is_turn_to_trim(const CacheEntry& entry, std::uint64_t max_bytes) {
  constexpr std::uint64_t files_seen_per_store = 1000;
  const std::uint64_t capacity = max_bytes / (entry.binary.size() + 1);
  return entry.kernel.words[0] % (1 + (capacity / files_seen_per_store)) == 0;
}

}  // namespace weft::detail
