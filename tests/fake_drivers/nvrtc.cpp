// A libnvrtc.so.12 that knows the architectures of NVRTC 12.8. What it compiles is its -arch option.

#include <algorithm>
#include <array>
#include <string>

#include "backend/cuda/cuda_api.hpp"
#include "settings.hpp"

using namespace voxpace::gpu::cuda;

namespace {

constexpr std::array architectures{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90, 100, 101, 120};

std::string& text_of(Handle program) { return *static_cast<std::string*>(program); }

Status get_size(Handle program, std::size_t* size) { return answer(size, text_of(program).size()); }

Status get_text(Handle program, char* text) {
  std::ranges::copy(text_of(program), text);
  return success;
}

}  // namespace

extern "C" {

Status nvrtcVersion(int* major, int* minor) { return answer(major, 12) | answer(minor, 8); }
Status nvrtcGetNumSupportedArchs(int* count) { return answer<int>(count, architectures.size()); }

Status nvrtcGetSupportedArchs(int* supported) {
  std::ranges::copy(architectures, supported);
  return success;
}

Status nvrtcCreateProgram(Handle* program, const char*, const char*, int, const char* const*,
                          const char* const*) {
  return answer<Handle>(program, new std::string);
}

Status nvrtcDestroyProgram(Handle* program) {
  delete &text_of(*program);
  return success;
}

Status nvrtcCompileProgram(Handle program, int, const char* const* options) {
  return answer<std::string>(&text_of(program), options[0]);
}

Status nvrtcGetProgramLogSize(Handle program, std::size_t* size) { return get_size(program, size); }
Status nvrtcGetProgramLog(Handle program, char* text) { return get_text(program, text); }
Status nvrtcGetCUBINSize(Handle program, std::size_t* size) { return get_size(program, size); }
Status nvrtcGetCUBIN(Handle program, char* text) { return get_text(program, text); }
Status nvrtcGetPTXSize(Handle program, std::size_t* size) { return get_size(program, size); }
Status nvrtcGetPTX(Handle program, char* text) { return get_text(program, text); }
}
