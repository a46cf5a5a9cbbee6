// For kernels that look up the cell of every pixel in a tile. Each step is taken for a batch of a lane's
// items at once, so that their waits overlap.

#define BATCH 8
#define FOR_EACH_IN_BATCH UNROLL for (i32 i = 0; i < BATCH; ++i)

// Past the lane's last item, it repeats the first.
typedef struct {
  i32 rows[BATCH];
  OrderedBits values[BATCH];
} PixelBatch;

FUNCTION void load_batch(PixelBatch* batch, const GLOBAL Key* key, const GLOBAL T* value, IdTable id_table,
                         const TileGeometry* geometry, const Tile* tile, i32 first) {
  key += tile->first[KEYS] + first * geometry->item_stride[KEYS];
  value += tile->first[VALUES] + first * geometry->item_stride[VALUES];
  Key keys[BATCH];
  FOR_EACH_IN_BATCH {
    const bool is_inside = i == 0 || first + i < tile->my_items;
    keys[i] = is_inside ? *key : keys[0];
    batch->values[i] = is_inside ? ordered_bits(number_in(*value)) : batch->values[0];
    key += geometry->item_stride[KEYS];
    value += geometry->item_stride[VALUES];
  }
  FOR_EACH_IN_BATCH batch->rows[i] = row_if_small(id_table, keys[i]);
  FOR_EACH_IN_BATCH if (batch->rows[i] < 0) {
    const i32 before = max(i - 1, 0);
    batch->rows[i] = i > 0 && keys[i] == keys[before] ? batch->rows[before] : row_of(id_table, keys[i]);
  }
}

// There are far fewer than 2^32 planes, as each has records in the device's memory.
#define cell_in(row) ((u64)(u32)(row) * (u32)geometry.planes + (u32)tile.plane)
