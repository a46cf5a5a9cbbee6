#pragma once

// What a format has no field for travels in a note, where the format keeps free text. A note is one line of
// ASCII that needs no escaping in XML or JSON: "samples=120;start=0.5;channels=DAPI,Alexa%20488".

#include <string>
#include <string_view>

#include "voxpace/io/image.hpp"

namespace voxpace::io {

/// The key under which formats keep the note.
inline constexpr const char* note_key = "voxpace";

/// The parts of the model that a format lacks.
struct Lacking {
  bool spacing = false;
  /// The format gives every axis in space a step, which is 1 where none is known.
  bool unknown_steps = false;
  bool affine = false;
  bool start_time = false;
  bool channel_names = false;
  bool white_is_zero = false;
};

/// Empty if the image has none of those.
std::string note_on(const Image& image, const Lacking& lacking);

/// Adds what a note says. Another program may have changed the image and kept the note, so whatever does not
/// fit the image is passed over.
void apply_note(Image& image, std::string_view note);

}  // namespace voxpace::io
