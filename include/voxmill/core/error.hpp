// What Voxmill throws. A message names the step, the argument, the value received and what is
// allowed, on one line.
#pragma once

#include <stdexcept>
#include <string>

namespace voxmill {

struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An argument has the right kind but a value that is not allowed.
struct ValueError : Error {
  using Error::Error;
};

/// An argument or an image has a type that the step cannot take.
struct TypeError : Error {
  using Error::Error;
};

/// A file cannot be read or written. `code` is the errno value, or 0 for bad contents.
struct FileError : Error {
  explicit FileError(const std::string& message, int error_number = 0)
      : Error(message), code(error_number) {}
  int code;
};

/// The host or a device has too little memory.
struct MemoryError : Error {
  using Error::Error;
};

/// The user interrupted the work.
struct Cancelled : Error {
  using Error::Error;
};

/// A driver or a kernel compiler failed.
struct DeviceError : Error {
  using Error::Error;
};

}  // namespace voxmill
