// Shared by the host and the kernels: how a work-group shares out its tile.

enum { CELLS_PER_ITEM = 8 };

// A work-item's cells are a group's size apart. This is how far each lies from its first.
typedef struct {
  u32 index[CELLS_PER_ITEM];
  u32 along[CELLS_PER_ITEM][WATERSHED_AXES];
  // Of the tile, which may have fewer than a group takes.
  u32 cells;
} ItemSteps;
