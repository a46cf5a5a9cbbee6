// Shared by host code and kernels.

// A table of 2^bits entries is followed by two words.
enum {
  /// Whether the one key that has no entry is present. It also has the row after the table's.
  ID_TABLE_SPARE = 0,
  /// Whether a key found no room.
  ID_TABLE_FULL = 1,
  ID_TABLE_TRAILER = 2
};
