#include "backends/host/backend.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "backends/host/scratch_folder.hpp"
#include "backends/installed_file.hpp"
#include "core/support/environment.hpp"
#include "core/support/text.hpp"
#include "jit/debugging.hpp"
#include "jit/headers/pruning.hpp"
#include "weft/error.hpp"

namespace weft::detail::host {
namespace {

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) {
    pointers.push_back(text.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

/// Returns this process's environment, set to English so that errors can be found in the log.
std::vector<std::string> child_environment() {
  std::vector<std::string> variables = {"LC_ALL=C"};
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    if (!std::string_view(*variable).starts_with("LC_ALL=")) {
      variables.emplace_back(*variable);
    }
  }
  return variables;
}

/// Returns 0 once the program has ended, or the errno of a failure to start it.
int run(std::vector<std::string> command, const std::string& log_path, int& status) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log_path.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  std::vector<std::string> variables = child_environment();
  pid_t child = 0;
  const int error = posix_spawn(&child, command[0].c_str(), &actions, nullptr,
                                null_terminated(command).data(), null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  // Where the program ignores SIGCHLD this waits but gives no status, and the output file decides.
  while (error == 0 && waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return error;
}

std::vector<std::string> code_options(const CompileRequest& request) {
  // Neither errno nor the floating-point flags can be read from a map, and both stop vectorising.
  std::vector<std::string> options = {
      "-std=c++20",
      "-O3",
      "-fno-exceptions",
      "-fno-rtti",
      "-fno-math-errno",
      "-fno-trapping-math",
      "-Wl,-z,defs",
      "-fvisibility=hidden",
      request.fast_math ? "-ffp-contract=fast" : "-ffp-contract=off"};
  if (request.is_for_debugging) {
    options.insert(options.end(), {"-O0", "-g", "-Wall"});
  }
  if (request.target.architecture.starts_with("x86-64")) {
    options.push_back("-march=" + request.target.architecture);
  }
  return options;
}

[[noreturn]] void fail_to_run(std::string_view names, int error) {
  throw BackendError(
      text_of("cannot run a C++ compiler for source text on the CPU ({}; WEFT_HOST_COMPILER may "
              "name one): {}",
              names, std::generic_category().message(error)));
}

std::string compiler_path() {
  const std::string& chosen = environment().host_compiler;
  const auto candidates =
      chosen.empty() ? std::vector<std::string>{"c++", "g++", "clang++"} : std::vector{chosen};
  const std::optional<std::string> path = find_program(candidates);
  if (!path) {
    fail_to_run(joined(candidates, ", "), ENOENT);
  }
  return *path;
}

std::string identity() {
  return file_identity(compiler_path());
}

Binary compile(const CompileRequest& request) {
  return compile_library(request.source, code_options(request));
}

}  // namespace

constexpr Compiler compiler{code_options, identity, compile, true};

Binary compile_library(const std::string& source, std::vector<std::string> options) {
  std::vector<std::string> command = std::move(options);
  command.insert(command.begin(), compiler_path());
  const ScratchFolder folder;
  for (const PrunedHeader& header : headers_for(source)) {
    folder.write(text_of("include/{}", header.name), header.text);
  }
  command.insert(command.end(), {"-shared", "-fPIC", "-pipe", "-Werror=return-type", "-nostdinc",
                                 "-I", folder.path("include"), folder.write("kernel.cpp", source),
                                 "-o", folder.path("kernel.so")});

  int status = 0;
  if (const int error = run(command, folder.path("log"), status); error != 0) {
    fail_to_run(command[0], error);
  }
  if (WIFSIGNALED(status)) {
    throw BackendError(text_of("{} was stopped by signal {}", command[0], WTERMSIG(status)));
  }
  if (status != 0 || !std::filesystem::exists(folder.path("kernel.so"))) {
    throw CompileError("the source does not compile", folder.read("log"));
  }
  print_warnings(folder.read("log"));
  const std::string object = folder.read("kernel.so");
  const auto bytes = std::as_bytes(std::span(object));
  return {bytes.begin(), bytes.end()};
}

}  // namespace weft::detail::host
