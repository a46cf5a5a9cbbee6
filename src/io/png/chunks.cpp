#include "io/png/chunks.hpp"

#include <zlib.h>

#include <algorithm>
#include <cctype>

#include "core/fail.hpp"
#include "core/numbers.hpp"
#include "io/metadata/note.hpp"
#include "io/metadata/orientation.hpp"

namespace voxpace::io {
namespace {

constexpr uLong largest_profile = 16 * MiB;

/// A chunk of text is a keyword, a zero and the text.
std::string note_start() { return std::string(note_key) + '\0'; }

bool is_note(const PngChunk& chunk) {
  return chunk.name == "tEXt" && chunk.content.starts_with(note_start());
}

/// The chunk holds a name, two zeros and the deflated profile. Viewers pass over a damaged one.
std::string profile_in(std::string_view chunk) {
  chunk.remove_prefix(std::min(chunk.substr(0, chunk.find('\0')).size() + 2, chunk.size()));
  const auto profile = std::make_unique_for_overwrite<char[]>(largest_profile);
  uLong size = largest_profile;
  const int status = uncompress(reinterpret_cast<Bytef*>(profile.get()), &size,
                                reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
  return status == Z_OK ? std::string(profile.get(), size) : "";
}

PngChunk chunk_of_profile(std::string_view profile) {
  uLong size = compressBound(profile.size());
  std::string deflated(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(deflated.data()), &size,
               reinterpret_cast<const Bytef*>(profile.data()), profile.size()) != Z_OK) {
    throw std::bad_alloc();
  }
  return {"iCCP", "ICC profile" + std::string(2, '\0') + deflated.substr(0, size)};
}

bool still_holds(const PngChunk& chunk, const Source& source) {
  constexpr std::string_view about_colours[]{"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI"};
  if (std::ranges::count(about_colours, chunk.name) > 0) return source.has_same_quantity;
  if (chunk.name == "tEXt") return !is_note(chunk);
  // A last letter in lower case marks a chunk that holds whatever the pixels are. Some give an orientation.
  return (std::islower(static_cast<u8>(chunk.name.back())) != 0 || chunk.name == "sCAL") &&
         source.has_same_space;
}

}  // namespace

Image described(Image image, PngChunks chunks) {
  constexpr std::string_view one_frame("\0\0\0\1", 4);
  int orientation = 1;
  for (const PngChunk& chunk : chunks) {
    if (chunk.name == "acTL" && !chunk.content.starts_with(one_frame))
      fail<FileError>("it is an animation: save its frames as a TIFF stack");
    if (chunk.name == "iCCP" && image.look.icc_profile.empty())
      image.look.icc_profile = profile_in(chunk.content);
    if (chunk.name == "eXIf") orientation = exif_orientation(chunk.content);
    if (is_note(chunk)) apply_note(image, std::string_view(chunk.content).substr(note_start().size()));
  }
  image.source.header = std::make_shared<const PngChunks>(std::move(chunks));
  return upright(image, orientation);
}

PngChunks chunks_of(const Image& image) {
  PngChunks chunks;
  if (!image.look.icc_profile.empty()) chunks.push_back(chunk_of_profile(image.look.icc_profile));
  if (const auto* source = image.source.as<PngChunks>()) {
    std::ranges::copy_if(*source, std::back_inserter(chunks),
                         [&](const PngChunk& chunk) { return still_holds(chunk, image.source); });
  }
  // A PNG is read as YX or YXC, whatever it was written from.
  const bool is_plane = image.axes == "YX" || image.axes == "YXC";
  const std::string note = note_on(image, {.spacing = is_plane, .affine = is_plane, .channel_names = true});
  if (!note.empty()) chunks.push_back({"tEXt", note_start() + note});
  return chunks;
}

}  // namespace voxpace::io
