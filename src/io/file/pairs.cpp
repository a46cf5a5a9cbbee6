#include "io/file/pairs.hpp"

#include <cctype>

#include "core/system/utf8_path.hpp"
#include "io/formats.hpp"

namespace voxpace::io {
namespace fs = std::filesystem;

fs::path nifti_partner_name(fs::path path) {
  const bool is_header = ending_of(path) == ".hdr";
  const bool is_upper = std::isupper(static_cast<u8>(path.string().back())) != 0;
  if (is_header) return path.replace_extension(is_upper ? ".IMG" : ".img");
  return path.replace_extension(is_upper ? ".HDR" : ".hdr");
}

fs::path nifti_header_name(const fs::path& path) {
  return ending_of(path) == ".img" ? nifti_partner_name(path) : path;
}

fs::path nrrd_data_name(fs::path header, bool compressed) {
  return header.replace_extension(compressed ? ".raw.gz" : ".raw");
}

std::vector<fs::path> files_read_for(const fs::path& path) {
  const std::string ending = ending_of(path);
  if (ending != ".nrrd" && ending != ".nhdr") return files_written_for(path);
  try {
    const std::string data_file = nrrd_data_file_in(path);
    if (data_file.empty()) return {path};
    return {path, path.parent_path() / utf8_path(data_file)};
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
