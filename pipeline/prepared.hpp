#pragma once

#include <string>
#include <string_view>

#include "weft/launch.hpp"

namespace weft::detail {

/// What a Launch holds. Each form of call has its own kind.
class Prepared {
 public:
  Prepared(std::string_view name, const Device& device) : name_(name), device_(device) {}
  Prepared(const Prepared&) = delete;
  Prepared& operator=(const Prepared&) = delete;
  virtual ~Prepared() = default;

  /// What errors start with.
  const std::string& name() const { return name_; }
  const Device& device() const { return device_; }

  virtual void run(const Stream& stream) const = 0;
  /// With no stream, it only checks.
  virtual void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const = 0;

 private:
  std::string name_;
  Device device_;
};

}  // namespace weft::detail
