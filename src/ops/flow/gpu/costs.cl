// Adds one tile's share to the costs of the segments in it.
//
// The tile is cut into fragments: the pixels of one quad that belong to one segment. Sorted by segment, they
// are walked by teams in which each work-item owns one dx and four dy. So a team never diverges, and it adds
// to memory only where the segment changes.

// The part of `b` that a tile can reach, in quads.
#define REACH_WIDTH (TILE_WIDTH + BLOCK_MOST_WIDTH)
#define REACH_QUADS (REACH_WIDTH * (TILE_QUADS_DOWN + BLOCK_MOST_QUADS_DOWN))
// A fragment's key is the low bits of its segment, then the number of its first pixel in the tile.
#define PIXEL_BITS 9

typedef struct __attribute__((aligned(PACK_BYTES))) {
  i32 segment;
  i32 a_quad;
  i32 b_quad;
  u32 mask;
} Fragment;

typedef struct {
  i32 top;
  i32 left;
  i32 channel;
  // Where the block of displacements starts in the window.
  i32 block_top;
  i32 block_left;
} Tile;

typedef struct CostGeometry CostGeometry;

FUNCTION Tile tile_at(i64 index, const CostGeometry* shape) {
  const i32 turns = shape->blocks * shape->channels;
  const i64 place = index / turns;
  const i32 turn = (i32)(index - place * turns);
  const i32 down = (i32)(place / shape->tiles_across);
  const i32 block = turn % shape->blocks;
  const Tile tile = {shape->border + down * TILE_HEIGHT,
                     shape->border + (i32)(place - (i64)down * shape->tiles_across) * TILE_WIDTH,
                     turn / shape->blocks, block / shape->blocks_across * shape->block_quads_down * QUAD,
                     block % shape->blocks_across * shape->block_width};
  return tile;
}

FUNCTION Quad load_quad(const GLOBAL T* frame, struct FrameStrides stride, const CostGeometry* shape, i32 y,
                        i32 x, i32 channel) {
  const GLOBAL T* column = frame + clamp(x, 0, shape->width - 1) * stride.x + channel * stride.channel;
  T samples[QUAD];
  UNROLL for (i32 i = 0; i < QUAD; ++i) samples[i] = column[clamp(y + i, 0, shape->height - 1) * stride.y];
  return quad_of(samples);
}

// Bit i is set if pixel i of the quad is the first of its segment there.
FUNCTION u32 fragment_starts(const i32* segments) {
  u32 starts = 0;
  UNROLL for (i32 i = 0; i < QUAD; ++i) {
    bool is_first = segments[i] != NO_SEGMENT;
    UNROLL for (i32 earlier = 0; earlier < i; ++earlier) is_first &= segments[earlier] != segments[i];
    starts |= (u32)is_first << i;
  }
  return starts;
}

FUNCTION Fragment fragment_starting_at(i32 pixel, const LOCAL i32* segments) {
  const i32 quad = pixel / QUAD;
  Fragment fragment = {segments[pixel], quad, quad / TILE_WIDTH * REACH_WIDTH + quad % TILE_WIDTH, 0};
  UNROLL for (i32 i = 0; i < QUAD; ++i) {
    if (segments[quad * QUAD + i] == fragment.segment) fragment.mask |= 0xffu << 8 * i;
  }
  return fragment;
}

// A tile's sorted fragments, and its quads as one work-item sees them.
typedef struct {
  const LOCAL Fragment* fragments;
  const LOCAL Quad* a_quads;
  const LOCAL Quad* shifted_b_quads;
  i32 end;
} Walk;

#if SUMS_PAIRS
// Scaled down by this many bits, a tile's sum of finite samples cannot overflow float32.
#define HEADROOM_BITS 11

FUNCTION Quad scaled(Quad quad, bool has_headroom) {
  UNROLL for (i32 i = 0; i < QUAD; ++i) quad.at[i] *= has_headroom ? 1.0f / (1 << HEADROOM_BITS) : 1.0f;
  return quad;
}
#else
#define scaled(quad, has_headroom) (quad)
#endif

// Adds the distances of one segment's fragments, from `first` on. Returns where they end.
FUNCTION i32 sum_fragments(Walk walk, i32 first, bool has_headroom, Sum* sums) {
  const i32 segment = walk.fragments[first].segment;
  i32 i = first;
  for (; i < walk.end; ++i) {
    const Fragment fragment = walk.fragments[i];
    if (fragment.segment != segment) break;
    const LOCAL Quad* const upper = walk.shifted_b_quads + fragment.b_quad;
    add_shifted_distances(sums, scaled(walk.a_quads[fragment.a_quad], has_headroom),
                          scaled(*upper, has_headroom), scaled(upper[REACH_WIDTH], has_headroom),
                          fragment.mask);
  }
  return i;
}

#if SUMS_PAIRS
// The float64 bits of one of those sums. If it is not finite it may have overflowed, and is made again.
FUNCTION u64 bits_of_sum(Walk walk, i32 first, i32 shift, Sum sum) {
  if (isfinite(sum.high + sum.low)) return float64_bits_of_pair(sum, 0);
  Sum smaller[QUAD] = {0};
  sum_fragments(walk, first, true, smaller);
  return float64_bits_of_pair(smaller[shift], HEADROOM_BITS);
}
#endif

KERNEL void flow_costs(Shuffle tiles, IN(a), IN(b), IN(rows), TOTALS, CostGeometry shape, i32 finds_peaks) {
  GROUP_SCRATCH;
  SHARED Quad a_quads[TILE_QUADS];
  SHARED Quad b_quads[REACH_QUADS];
  SHARED i32 segments[TILE_PIXELS];
  SHARED u32 keys[TILE_PIXELS];
  SHARED Fragment fragments[TILE_PIXELS];
  OPEN(const T, a);
  OPEN(const T, b);
  OPEN(const i32, rows);
  OPEN_TOTALS;
  const Tile tile = tile_at(own_tile(tiles), &shape);

  // Load the labels and both frames.
  const i32 y = tile.top + local_id() / TILE_WIDTH * QUAD;
  const i32 x = tile.left + local_id() % TILE_WIDTH;
  i32 mine[QUAD];
  UNROLL for (i32 i = 0; i < QUAD; ++i) {
    const bool counts = y + i < shape.height - shape.border && x < shape.width - shape.border;
    mine[i] = counts ? rows[(i64)(y + i) * shape.width + x] : NO_SEGMENT;
  }
  a_quads[local_id()] = load_quad(a, shape.a, &shape, y, x, tile.channel);
  UNROLL for (i32 first = 0; first < REACH_QUADS; first += GROUP_SIZE) {
    const i32 quad = first + local_id();
    b_quads[quad] =
        load_quad(b, shape.b, &shape, tile.top + tile.block_top - shape.radius + quad / REACH_WIDTH * QUAD,
                  tile.left + tile.block_left - shape.radius + quad % REACH_WIDTH, tile.channel);
  }

  // List the fragments.
  const u32 starts = fragment_starts(mine);
  u32 count;
  u32 next_key = group_scan_u32(popcount32(starts), &count, scratch);
  UNROLL for (i32 i = 0; i < QUAD; ++i) {
    const i32 pixel = local_id() * QUAD + i;
    segments[pixel] = mine[i];
    if (starts >> i & 1) keys[next_key++] = (u32)mine[i] << PIXEL_BITS | pixel;
  }
  sync_group();

  // Sort them by counting the keys below each.
  for (u32 i = local_id(); i < count; i += GROUP_SIZE) {
    const u32 key = keys[i];
    i32 rank = 0;
    for (u32 other = 0; other < count; ++other) rank += keys[other] < key;
    fragments[rank] = fragment_starting_at(key % TILE_PIXELS, segments);
  }
  sync_group();

  // Each team walks its share of the fragments.
  const i32 team_size = shape.block_width * shape.block_quads_down;
  const i32 team = local_id() / team_size;
  const i32 teams = GROUP_SIZE / team_size;
  const i32 across = local_id() % shape.block_width;
  const i32 down = local_id() % team_size / shape.block_width;
  const i32 window = 2 * shape.radius + 1;
  const i32 window_y = tile.block_top + down * QUAD;
  const i32 window_x = tile.block_left + across;
  const Walk walk = {fragments, a_quads, b_quads + down * REACH_WIDTH + across,
                     team < teams && window_x < window ? (team + 1) * (i32)count / teams : 0};
  for (i32 first = team * count / teams, next; first < walk.end; first = next) {
    Sum sums[QUAD] = {0};
    next = sum_fragments(walk, first, false, sums);
    const i64 at = ((i64)fragments[first].segment * window + window_y) * window + window_x;
    UNROLL for (i32 shift = 0; shift < QUAD; ++shift) {
      if (window_y + shift >= window) continue;
#if SUMS_PAIRS
      add_float64_bits(totals, at + shift * window, bits_of_sum(walk, first, shift, sums[shift]),
                       finds_peaks);
#else
      add_to_total(totals, at + shift * window, sums[shift], finds_peaks);
#endif
    }
  }
}
