#pragma once

// What each device does with a box of labels and its table of objects.

#include <vector>

#include "core/axes.hpp"
#include "exec/slabs.hpp"

namespace voxpace::filter_labels_detail {

#define FUNCTION inline
#include "ops/segment/filter_labels/slots.h"
#undef FUNCTION

/// Positions and sizes have 31 bits.
inline constexpr i64 most_box_samples = (i64{1} << 31) - 1;
/// A hashed table may need twice as many slots as there are samples.
inline constexpr i64 most_listed_samples = i64{1} << 30;

/// A part of the labels, or all of them. A position counts its samples in the order of their memory.
struct Box {
  /// Flat, and held by the job.
  View labels;
  IdRule ids;
  /// From a position to the number of its image, less `first_image`. It has no axes if the box has one image.
  Axes images;
  i64 first_image = 0;
  /// The image can change only at multiples of this position.
  i64 image_step = 0;

  struct Face {
    i64 start;
    Axes positions;
  };
  /// The borders whose objects are to go.
  std::vector<Face> faces;

  bool has_batch() const { return images.size() > 0; }
  i64 image_at(i64 position) const { return has_batch() ? images.offsets(position)[0] : 0; }
};

/// Each object's slot is its id, or else is found by hashing.
struct ObjectTable {
  /// With zeros throughout.
  ObjectTable(Job& job, const Box& box, i64 slot_count, bool hashes);

  u32 slots;
  bool is_hashed;
  /// uint32. There is a spare size after those of the slots, and no owners unless they are needed.
  View sizes;
  View owners;
  View status;
  /// The objects in a hashed table, once it has been measured.
  u32 taken = 0;
};

/// The steps, of which the CPU and the GPU have one set each. An `out` is flat and, for a hashed table, apart
/// from the labels.
struct Steps {
  /// Gives objects their slots and sizes, or says in the status why it could not.
  void (*measure)(Job&, const Box&, const ObjectTable&, double share);
  void (*mark_faces)(Job&, const Box&, const ObjectTable&);
  /// For a table whose slots are the ids: chooses and writes the objects that stay, and returns their count.
  i64 (*paint_by_rule)(Job&, const Box&, const ObjectTable&, SizeRule, const View& out, double share);
  /// For a hashed table: fills an array of Listed in any order, and replaces each size with its place there.
  void (*list)(Job&, const Box&, const ObjectTable&, const View& listed);
  /// Writes the new id that each listed object has been given, which is the bits of a sample in a uint64.
  void (*paint_listed)(Job&, const Box&, const ObjectTable&, const View& new_ids, const View& out,
                       double share);
};

const Steps& cpu_steps();
const Steps& gpu_steps();
/// The new ids of a hashed table's listed objects. It sets STATUS_LEFT, and fails the table for an id that is
/// no whole number.
Array choose_on_gpu(Job& job, DType dtype, const ObjectTable& table, const View& listed, SizeRule rule);
/// Starts to compile for a later call on a GPU, of one image with dense ids.
void prepare_small_ids(Job& job, DType dtype);

}  // namespace voxpace::filter_labels_detail
