// Writes each sample's id as a Label, or else that id's entry in a table. A work-item makes packs of them.

#define PACK_LABELS ((i32)(PACK_BYTES / sizeof(Label)))
#define TILE_LABELS (GROUP_SIZE * PACKS_PER_ITEM * PACK_LABELS)

DEFINE_PACK(Labels, Label);

KERNEL void paint(i64 first_tile, RUN_INDEX, IN(ids), IN(table), OUT(out), i32 size, i32 has_table) {
  OPEN_RUN_INDEX;
  OPEN(const u32, ids);
  OPEN(const i64, table);
  OPEN(Label, out);
  const u32 start = (u32)(first_tile + group_id()) * TILE_LABELS;

  // A partial tile, or a result that packs cannot address, goes one sample at a time.
  if (start + TILE_LABELS > (u32)size || bytes_to_pack_boundary(out) != 0) {
    for (u32 i = start + local_id(); i < min(start + TILE_LABELS, (u32)size); i += GROUP_SIZE) {
      const i32 id = max(id_at(index, ids, i), 0);
      out[i] = (Label)(has_table ? table[id] : id);
    }
    return;
  }

  // Each phase has its loads in flight together: first the words, then the ids.
  const u32 first = start + local_id() * PACK_LABELS;
  const u32 step = GROUP_SIZE * PACK_LABELS;
  const i32 shift = first % WORD_BITS;
  Word is_set[PACKS_PER_ITEM], is_start[PACKS_PER_ITEM];
  u32 earlier_runs[PACKS_PER_ITEM];
  UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
    const u32 word = first / WORD_BITS + p * (step / WORD_BITS);
    is_set[p] = set[word] >> shift;
    is_start[p] = starts[word] >> shift;
    earlier_runs[p] = runs_before[word] + popcount_word(starts[word] & low_bits(shift));
  }
  u32 found[PACKS_PER_ITEM][PACK_LABELS];
  UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
    u32 run = earlier_runs[p];
    UNROLL for (i32 i = 0; i < PACK_LABELS; ++i) {
      run += is_start[p] >> i & 1;
      found[p][i] = (is_set[p] >> i & 1) != 0 ? ids[run] : 0;
    }
  }

  UNROLL for (i32 p = 0; p < PACKS_PER_ITEM; ++p) {
    Labels labels;
    if (has_table) {
      UNROLL for (i32 i = 0; i < PACK_LABELS; ++i) labels.item[i] = (Label)table[found[p][i]];
    } else {
      UNROLL for (i32 i = 0; i < PACK_LABELS; ++i) labels.item[i] = (Label)found[p][i];
    }
    store_pack(out + first + p * step, labels.pack);
  }
}
