#pragma once

#include <stdexcept>

#include "voxpace/standard.hpp"

namespace voxpace {

/// The base of everything that voxpace throws, apart from std::bad_alloc.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument has a value that the call cannot take. No output has been touched.
class ValueError : public Error {
 public:
  using Error::Error;
};

/// An array has an element type that the call cannot take. No output has been touched.
class TypeError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, lacks a feature or has failed.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// The device is full, or the call would pass its memory limit. A smaller call may still work.
class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A file cannot be read or written, or its content is not what its format says.
class FileError : public Error {
 public:
  using Error::Error;
};

/// The progress callback asked to stop. The context stays usable.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace voxpace
