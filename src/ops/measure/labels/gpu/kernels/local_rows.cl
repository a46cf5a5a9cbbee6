// A work-group's slots for the rows whose counts it gathers in local memory. Each holds one more than its
// row, or 0 while it is free.

#define NO_SLOT (-1)
#define SLOT_PROBES 4

FUNCTION i32 slot_for(LOCAL u32* slot_rows, i32 slot_bits, u32 row) {
  NO_UNROLL for (u32 probe = 0; probe < SLOT_PROBES; ++probe) {
    const u32 slot = ((row * 0x9e3779b9u >> (32 - slot_bits)) + probe) & ((1 << slot_bits) - 1);
    const u32 held = atomic_cas32(slot_rows + slot, 0u, row + 1);
    if (held == 0 || held == row + 1) return slot;
  }
  return NO_SLOT;
}
