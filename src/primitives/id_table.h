// Shared by host code and kernels.

// The words that follow a table's 2^bits entries.
enum {
  /// Whether the one key that has no entry is present. This counts as the last slot.
  ID_TABLE_SPARE = 0,
  /// Whether a key found no room.
  ID_TABLE_FULL = 1,
  /// Whether a key is in a slot other than that of its own number.
  ID_TABLE_UNSORTED = 2,
  /// From here on, how many keys each section of the slots has.
  ID_TABLE_COUNTS = 3
};

// The words that summarise the list of a table's keys.
enum { ID_LIST_COUNT, ID_LIST_FULL, ID_LIST_UNSORTED, ID_LIST_FIRST, ID_LIST_LAST, ID_LIST_SUMMARY_WORDS };

enum { ID_LIST_GROUP_SIZE = 256, ID_TABLE_LEAST_BITS = 10 };

/// A work-group numbers one section. There are few enough for it to add up the counts of all before its own.
FUNCTION i32 section_bits_of(i32 bits) {
  const i32 most_count_bits = 14;
  return bits - most_count_bits > ID_TABLE_LEAST_BITS ? bits - most_count_bits : (i32)ID_TABLE_LEAST_BITS;
}

/// The entries and their trailer. Where 64-bit keys have no atomics, a 32-bit tag for each entry follows.
FUNCTION i64 id_table_words(i32 bits) {
  return ((i64)1 << bits) + ID_TABLE_COUNTS + ((i64)1 << (bits - section_bits_of(bits)));
}
