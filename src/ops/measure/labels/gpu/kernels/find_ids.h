// Shared by host code and kernels.

enum { IDS_GROUP_SIZE = 256, IDS_PACKS_PER_ITEM = 4, ROWS_PER_ITEM = 8 };
enum { ROWS_PER_TILE = IDS_GROUP_SIZE * ROWS_PER_ITEM };
