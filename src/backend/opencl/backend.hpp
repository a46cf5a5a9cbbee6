#pragma once

#include "backend/backend.hpp"
#include "backend/opencl/opencl_api.hpp"

namespace voxpace::gpu::opencl {

/// A back end that shows its handles, so that a caller's buffers and queues can be matched to it.
class BackendWithHandles : public Backend {
 public:
  virtual Handle device() const = 0;
  virtual bool owns(Handle context) const = 0;
};

/// Takes over a reference to `context`. With none, one of our own is made on first use.
std::unique_ptr<BackendWithHandles> make_backend(Handle device, std::string id, Handle context);

}  // namespace voxpace::gpu::opencl
