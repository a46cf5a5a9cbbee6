// Takes the place of a format whose library the build did not find.

#include "io/formats.hpp"
#include "io/nrrd/segments.hpp"

namespace voxpace::io {
namespace {

[[noreturn, maybe_unused]] void refuse(std::string_view format, std::string_view library) {
  fail<FileError>("this voxpace was built without {}: install {} and build it again, or use a wheel", format,
                  library);
}

}  // namespace

#ifdef VOXPACE_WITHOUT_NIFTI
[[noreturn]] static void refuse_nifti() { refuse("NIfTI", "nifti_clib"); }
Image read_nifti(const Input&) { refuse_nifti(); }
void check_nifti(DType, const Dims&) { refuse_nifti(); }
void write_nifti(const Output&, const Image&) { refuse_nifti(); }
#endif

#ifdef VOXPACE_WITHOUT_NRRD
[[noreturn]] static void refuse_nrrd() { refuse("NRRD", "Teem"); }
Image read_nrrd(const Input&) { refuse_nrrd(); }
void check_nrrd(DType, const Dims&) { refuse_nrrd(); }
void write_nrrd(const Output&, const Image&) { refuse_nrrd(); }
std::string nrrd_data_file_in(const std::filesystem::path&) { refuse_nrrd(); }
std::map<i64, std::string> segment_names(const Image&) { return {}; }
#endif

}  // namespace voxpace::io
