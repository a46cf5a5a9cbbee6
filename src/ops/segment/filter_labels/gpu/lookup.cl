// Finds the slot of the object that a sample belongs to.

typedef struct IdRule IdRule;
typedef struct SizeRule SizeRule;
typedef struct Listed Listed;

// The parameters that the host's Box and ObjectTable become, and a declaration of `table` from them.
#define TABLE_PARAMETERS                                                                          \
  INOUT(labels), u32 count, IdRule ids, AxisTable images, u32 slots, INOUT(sizes), INOUT(owners), \
      INOUT(status)
#define OPEN_TABLE          \
  OPEN(const Bits, labels); \
  OPEN(u32, sizes);         \
  OPEN(u32, owners);        \
  OPEN(u32, status);        \
  Table table = {labels, ids, &images, slots, owners, 0, 0}

typedef struct {
  const GLOBAL Bits* labels;
  IdRule ids;
  const AxisTable* images;
  u32 slots;
  GLOBAL u32* owners;
  // What this work-item has to add to the status.
  u32 taken;
  u32 needed;
} Table;

FUNCTION i64 image_at(const Table* table, u32 position) {
  return HAS_BATCH ? axis_offsets(table->images, position).of[0] : 0;
}

// Whether the slot is this object's, or has just become so.
FUNCTION bool claim(Table* table, u32 slot, Bits id, i64 image, u32 position) {
  u32 owner = stale_peek32(table->owners + slot);
  if (owner == 0) owner = atomic_cas32(table->owners + slot, 0u, position + 1);
  if (owner == 0) {
    ++table->taken;
    return true;
  }
  const bool has_same_id = !IS_HASHED || id_of(table->ids, table->labels[owner - 1]) == id;
  return has_same_id && image_at(table, owner - 1) == image;
}

// For the sample at `position`, whose id is not 0.
FUNCTION u32 slot_of(Table* table, Bits id, u32 position) {
  const i64 image = image_at(table, position);
#if IS_HASHED
  const u64 hash = hash_of(id, image);
  NO_UNROLL for (u32 probe = 0; probe < MOST_PROBES && table->needed == 0; ++probe) {
    const u32 slot = probed_slot(hash, probe, table->slots);
    if (claim(table, slot, id, image, position)) return slot;
  }
#else
  if (id >= table->slots) {
    table->needed = max(table->needed, needed_for(table->ids, id));
    return NO_SLOT;
  }
  if (!HAS_BATCH || claim(table, (u32)id, id, image, position)) return (u32)id;
#endif
  table->needed = TABLE_FAILED;
  return NO_SLOT;
}
