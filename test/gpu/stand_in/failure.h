#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>

namespace stand_in {

/// The driver's error codes.
enum class Status {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialized = 3,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidContext = 201,
  InvalidPtx = 218,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
};

/// Ends a driver call. A misuse has a message, which is printed; a plain refusal has none.
struct Failure : std::runtime_error {
  explicit Failure(Status status, const std::string& message = "")
      : std::runtime_error(message), status(status) {}
  Status status;
};

template <typename... Args>
[[noreturn, gnu::cold]] void fail(Status status, fmt::format_string<Args...> format,
                                  Args&&... args) {
  throw Failure(status, fmt::format(format, std::forward<Args>(args)...));
}

} // namespace stand_in
