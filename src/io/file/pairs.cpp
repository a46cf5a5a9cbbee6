#include "io/file/pairs.hpp"

#include "io/file/mapping.hpp"
#include "io/formats.hpp"
#include "io/nrrd/header.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;

std::vector<fs::path> files_read_for(const fs::path& path) {
  const std::string ending = ending_of(path);
  if (ending != ".nrrd" && ending != ".nhdr") return files_written_for(path);
  try {
    const std::string data_file = parse_nrrd_header(MappedFile(path).bytes())->data_file;
    if (data_file.empty()) return {path};
    return {path, path.parent_path() / data_file};
  } catch (const Error&) {
    return {path};  // a missing or damaged header leads nowhere
  }
}

std::vector<fs::path> files_written_for(const fs::path& path) {
  const std::string ending = ending_of(path);
  if (ending == ".hdr") return {path, nifti_partner_name(path)};
  if (ending == ".img") return {nifti_partner_name(path), path};
  if (ending == ".nhdr") return {path, nrrd_data_name(path, false), nrrd_data_name(path, true)};
  return {path};
}

}  // namespace voxpace::io
