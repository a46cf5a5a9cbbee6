// Shared by host code and kernels: how rows are cut into chunks, of which a work-item takes one at a time.

/// The operands of a table of chunks. COLUMN is always 0 if every chunk is whole.
enum { SAMPLE_BYTES, MASK_BYTES, COLUMN };

enum { CHUNKS_PER_ITEM = 2 };

/// The samples in a chunk that is being packed: two packs' worth, or enough to fill a byte.
#define PACKED_CHUNK_BITS(sample_size) ((sample_size) == 1 ? 32 : (sample_size) == 2 ? 16 : 8)
