// Shared by the host and the kernels: how a table gives each object of a box a slot.
//
// A slot has a size and an owner, which is 1 more than the position of one of the object's samples. That
// sample tells its id and its image, so one 32-bit atomic claims a slot whatever the width of the ids.

#define NO_SLOT 0xffffffffU
/// Set in a slot's size.
#define TOUCHES_BORDER 0x80000000U
/// In STATUS_NEEDED: no table whose slots are the ids will do, or this hashed one is full.
#define TABLE_FAILED 0xffffffffU

enum {
  MOST_PROBES = 64,
  /// The greatest id that had no slot, or TABLE_FAILED.
  STATUS_NEEDED = 0,
  /// How many slots of a hashed table are taken, and how many of those have been listed.
  STATUS_TAKEN = 1,
  STATUS_LISTED = 2,
  /// How many different ids a GPU has chosen to keep from those.
  STATUS_LEFT = 3,
  STATUS_WORDS = 4
};

/// Tells a sample's id from its bits.
struct IdRule {
  /// A sample is background if none of these is set.
  u64 magnitude;
  /// Greater samples have this id, as all true bytes have 1.
  u64 ceiling;
  /// No table whose slots are the ids is made for a greater one.
  u64 greatest_small;
};

/// What an object must be like to stay.
struct SizeRule {
  u32 least;
  u32 most;
  u32 keeps_ids;
};

/// An object of a hashed table.
struct Listed {
  u64 id;
  u32 position;
  u32 size;
};

FUNCTION u64 id_of(struct IdRule rule, u64 bits) {
  const u64 id = bits < rule.ceiling ? bits : rule.ceiling;
  return (bits & rule.magnitude) != 0 ? id : 0;
}

/// What STATUS_NEEDED becomes for an id that has no slot.
FUNCTION u32 needed_for(struct IdRule rule, u64 id) {
  return id <= rule.greatest_small ? (u32)id : TABLE_FAILED;
}

/// A size with TOUCHES_BORDER is too large.
FUNCTION bool stays(struct SizeRule rule, u32 size) { return size >= rule.least && size <= rule.most; }

/// The SplitMix64 mixer. One half gives an object's first slot, and the other its step to the next.
FUNCTION u64 hash_of(u64 id, i64 image) {
  u64 bits = id + (u64)image * 0x9e3779b97f4a7c15UL;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111ebUL;
  return bits ^ bits >> 31;
}

/// `slots` is a power of two.
FUNCTION u32 probed_slot(u64 hash, u32 probe, u32 slots) {
  return ((u32)hash + probe * ((u32)(hash >> 32) | 1)) & (slots - 1);
}
