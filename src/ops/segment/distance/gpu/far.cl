// A pass along lines whose sites may be anywhere.
//
// Take two neighbouring stretches of a line's keys. Before some sample the first has the better key to offer,
// and from there on the second: that sample is their split. A binary tree over the line's bands, with the
// split at each node, leads any sample to the band that holds its best key. No work-item ever walks a line.
//
// A node has the number of the first band of its second half. So its lowest bit is the bands in a half.

typedef struct {
  const GLOBAL Key* keys;
  // Those of this line, `lines` elements apart.
  const GLOBAL Index* splits;
  i64 lines;
  Line line;
} Tree;

// Of 2 * `half_bands` bands from `band` on, the one with the best key for `x`. It stays so until `end`.
FUNCTION Index best_band(Tree tree, Index band, Index half_bands, Index x, Index* end) {
  for (; half_bands > 0; half_bands /= 2) {
    const Index node = band + half_bands;
    if (node * BAND >= tree.line.length) continue;
    const Index split = tree.splits[node * tree.lines];
    if (x >= split) {
      band = node;
    } else {
      *end = min(*end, split);
    }
  }
  return band;
}

// The best key for `x` among `count` bands.
FUNCTION Key best_key(Tree tree, Index first_band, Index count, Index x, Metric metric) {
  Index end = 0;
  const Index first = best_band(tree, first_band, count / 2, x, &end) * BAND;
  Key keys[BAND];
  load_keys(keys, BAND, tree.keys, tree.line, first, metric);
  Key best = no_site(metric);
  UNROLL for (i32 i = 0; i < BAND; ++i) best =
      lesser(best, moved(keys[i], (Gap)(x - first) - (Gap)i, metric));
  return best;
}

// Finds the splits of one level, whose halves have `half_bands` each, from those of the levels below.
KERNEL void find_splits(Shuffle order, IN(source), INOUT(splits), LineTiles tiles, Metric metric,
                        i64 half_bands) {
  OPEN(const Key, source);
  OPEN(Index, splits);
  const i64 tile = own_tile(order);
  const Line line = own_line(tiles, tile);
  const i64 node = (2 * own_place(tiles, tile) + 1) * half_bands;
  if (line.number >= tiles.lines || node * BAND >= tiles.length) return;

  const Tree tree = {source, splits + line.number, tiles.lines, line};
  const Index middle = (Index)node * BAND;
  Index low = (Index)max(middle - metric.reach, (i64)0);
  Index high = (Index)min(middle + metric.reach, tiles.length);
  // Bisect. Where sites are rare, a look at the middle and one at an end mostly settle it.
  for (i32 probe = 0; low < high; ++probe) {
    const Index far_end = high == middle ? low : high - 1;
    const Index x = probe == 0 ? middle : probe == 1 ? far_end : low + (high - low) / 2;
    const Key before = best_key(tree, (Index)(node - half_bands), (Index)half_bands, x, metric);
    const Key after = best_key(tree, (Index)node, (Index)half_bands, x, metric);
    // A tie goes to the nearer half, which also keeps this right where both are out of reach.
    if (x >= middle ? !is_less(before, after) : is_less(after, before)) {
      high = x;
    } else {
      low = x + 1;
    }
    if (probe == 0 && !is_less(lesser(before, after), no_site(metric))) low = middle;
  }
  splits[node * tiles.lines + line.number] = low;
}

// Each band tries the bands that the tree leads its samples to. They never go back, so on average it is two.
KERNEL void search_far(Shuffle order, IN(source), IN(splits), OUT(out), LineTiles tiles, Metric metric,
                       i64 root) {
  OPEN(const Key, source);
  OPEN(const Index, splits);
  OPEN(u8, out);
  const i64 tile = own_tile(order);
  const Line line = own_line(tiles, tile);
  const Index first = own_place(tiles, tile) * BAND;
  if (line.number >= tiles.lines || first >= line.length) return;

  const Tree tree = {source, splits + line.number, tiles.lines, line};
  Key best[BAND];
  UNROLL for (i32 x = 0; x < BAND; ++x) best[x] = no_site(metric);
  for (Index x = first; x < min(first + BAND, line.length);) {
    Index end = line.length;
    const Index from = best_band(tree, 0, (Index)root, x, &end) * BAND;
    Key keys[BAND];
    load_keys(keys, BAND, source, line, from, metric);
    try_keys(best, keys, BAND, (Gap)(first - from), metric);
    x = end;
  }
  store_band(out, best, line, first, metric);
}
