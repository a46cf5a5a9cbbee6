// The hash table that gives each key its row. A key is the bits of a label, KEY_BITS of them.
//
// An entry is its key plus one, so that 0 is a vacancy. Small keys hash to themselves, so ordinary labels
// never collide and come out sorted. Others go on in steps of their own, so they cannot pile up.

#define MOST_PROBES 32
#define NO_ROOM (~0u)

#if KEY_BITS == 64
typedef u64 Entry;
#define stale_peek_entry stale_peek64
#define peek_entry atomic_peek64
#define claim_entry atomic_cas64
#else
typedef u32 Entry;
#define stale_peek_entry stale_peek32
#define peek_entry atomic_peek32
#define claim_entry atomic_cas32
#endif

// The parameters that the host's IdTable becomes, and a declaration of `id_table` from them.
#define ID_TABLE INOUT(id_entries), IN(id_rows), i32 id_bits
#define OPEN_ID_TABLE       \
  OPEN(Entry, id_entries);  \
  OPEN(const i32, id_rows); \
  const IdTable id_table = {id_entries, id_rows, id_bits}

typedef struct {
  GLOBAL Entry* entries;
  const GLOBAL i32* rows;
  i32 bits;
} IdTable;

FUNCTION Entry entry_of(Key key) { return (Entry)key + 1; }

FUNCTION u32 hash_to_bits(u64 value, i32 bits) {
  return (u32)((value ^ value >> 32) * 0x9e3779b97f4a7c15UL >> (64 - bits));
}

FUNCTION u32 probed_slot(Key key, i32 probe, i32 bits) {
  const u32 home = (u32)key + hash_to_bits((u64)key >> bits, bits);
  return (home + probe * (hash_to_bits(key, bits) | 1)) & ((1u << bits) - 1);
}

FUNCTION bool has_filled_up(GLOBAL Entry* entries, i32 bits) {
  return atomic_peek32((GLOBAL u32*)(entries + (1u << bits) + ID_TABLE_FULL)) != 0;
}

FUNCTION void raise_flag(GLOBAL Entry* flag) {
  if (atomic_peek32((GLOBAL u32*)flag) == 0) atomic_exchange32((GLOBAL u32*)flag, 1u);
}

typedef enum { HELD_BY_ANOTHER, HELD_ALREADY, CLAIMED } Claim;

#if KEY_BITS < 64 || HAS_INT64_ATOMICS

FUNCTION Claim claim_slot(GLOBAL Entry* entries, i32 bits, u32 slot, Entry entry) {
  Entry found = stale_peek_entry(entries + slot);
  if (found == 0) found = peek_entry(entries + slot);
  if (found == 0) found = claim_entry(entries + slot, (Entry)0, entry);
  return found == 0 ? CLAIMED : found == entry ? HELD_ALREADY : HELD_BY_ANOTHER;
}

#else

FUNCTION Claim claim_word(GLOBAL u32* word, u32 value) {
  u32 found = stale_peek32(word);
  if (found == 0) found = atomic_cas32(word, 0u, value);
  return found == 0 ? CLAIMED : found == value ? HELD_ALREADY : HELD_BY_ANOTHER;
}

// A slot is claimed a word at a time, and only keys that agree with the words so far go on to the next. So it
// ends up with one whole key, and nobody waits. As a half of 0 cannot be claimed, a tag first settles which
// halves are 0.
FUNCTION Claim claim_slot(GLOBAL Entry* entries, i32 bits, u32 slot, Entry entry) {
  GLOBAL u32* const tags = (GLOBAL u32*)(entries + id_table_words(bits));
  GLOBAL u32* const halves = (GLOBAL u32*)(entries + slot);
  const u32 low = (u32)entry;
  const u32 high = (u32)(entry >> 32);
  Claim claim = claim_word(tags + slot, (low != 0 ? 1 : 0) + (high != 0 ? 2 : 0));
  if (claim != HELD_BY_ANOTHER && low != 0) claim = claim_word(halves, low);
  if (claim != HELD_BY_ANOTHER && high != 0) claim = claim_word(halves + 1, high);
  return claim;
}

#endif

// Returns the key's slot, or NO_ROOM.
FUNCTION u32 insert(GLOBAL Entry* entries, i32 bits, Key key) {
  const u32 trailer = 1u << bits;
  const Entry entry = entry_of(key);
  if (entry == 0) {
    raise_flag(entries + trailer + ID_TABLE_SPARE);
    raise_flag(entries + trailer + ID_TABLE_UNSORTED);
    return trailer + ID_TABLE_SPARE;
  }
  NO_UNROLL for (i32 probe = 0; probe < MOST_PROBES; ++probe) {
    const u32 slot = probed_slot(key, probe, bits);
    const Claim claim = claim_slot(entries, bits, slot, entry);
    if (claim == CLAIMED) {
      atomic_add32((GLOBAL u32*)(entries + trailer + ID_TABLE_COUNTS + (slot >> section_bits_of(bits))), 1u);
      if (slot != key) raise_flag(entries + trailer + ID_TABLE_UNSORTED);
    }
    if (claim != HELD_BY_ANOTHER) return slot;
  }
  raise_flag(entries + trailer + ID_TABLE_FULL);
  return NO_ROOM;
}

// The row of a key that is in the slot of its own number, or else -1. It has no loop to hold up other loads.
FUNCTION i32 row_if_small(IdTable table, Key key) {
  if (table.bits == 0) return (i32)key;
  const u32 slot = (u32)key & ((1u << table.bits) - 1);
  const i32 row = table.rows[slot];
  return table.entries[slot] == entry_of(key) ? row : -1;
}

// The row of a key that is present.
FUNCTION i32 row_of(IdTable table, Key key) {
  if (table.bits == 0) return (i32)key;
  u32 slot = (1u << table.bits) + ID_TABLE_SPARE;
  if (entry_of(key) != 0) {
    NO_UNROLL for (i32 probe = 0; probe < MOST_PROBES; ++probe) {
      slot = probed_slot(key, probe, table.bits);
      if (table.entries[slot] == entry_of(key)) break;
    }
  }
  // A key is missing only if the labels were changed during the call. That must not lead outside a result.
  return max(table.rows[slot], 0);
}
