#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace weft {

/// The base of every error that weft throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call is wrong. Nothing has been written.
class ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The user's source does not compile. Nothing has been written.
class CompileError : public Error {
 public:
  CompileError(const std::string& message, std::string log)
      : Error(message), log_(std::make_shared<const std::string>(std::move(log))) {}

  /// Returns the compiler's whole output. Line numbers are those of the user's source.
  const std::string& log() const noexcept { return *log_; }

 private:
  // The log is shared because copying an exception must not throw.
  std::shared_ptr<const std::string> log_;
};

/// A driver, a device or a compiler is missing or has failed.
class BackendError : public Error {
 public:
  using Error::Error;
};

}  // namespace weft
