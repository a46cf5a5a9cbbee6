// The search of a tile of neighbouring lines. Each work-item loads and gates one segment of one line. The few
// offsets that pass then queue for the chi-square, so that it runs on full warps.

// While a few warps fit the queue the rest are idle, so other groups must be there to fill in.
#undef MIN_RESIDENT_GROUPS
#define MIN_RESIDENT_GROUPS 6

// Room for each segment, its sum and its row's padding, and for the last row's ring to read past its end.
#define ROW_FLOATS (GROUP_SIZE * (SEGMENT + 1) + GROUP_SIZE / 2 + SEGMENT)

// Offsets are below 1024, but a tile of long lines has few of them: so both fit in one queue entry.
#define queue_entry(line, offset, line_bits) ((u16)((offset) << (line_bits) | (line)))

typedef struct {
  f32 sum;
  i32 end;
} Boxcar;

// The first strongest run of half_width points among those that end in one segment.
FUNCTION Boxcar strongest_boxcar(const FitModel* model, Row row, i32 first) {
  Boxcar strongest = {-1, 0};
  for (i32 end = first; end < min(first + SEGMENT, model->length); ++end) {
    const Boxcar boxcar = {sum_of(row.points, max(end - model->half_width + 1, 0), end + 1), end};
    if (boxcar.sum > strongest.sum) strongest = boxcar;
  }
  return strongest;
}

// `boxcars` holds the strongest of each of the line's segments, `stride` apart.
FUNCTION bool passes_prefilter(const FitModel* model, Row row, const GLOBAL f32* core_weights, f32 greatest,
                               const LOCAL Boxcar* boxcars, i32 stride) {
  Boxcar strongest = boxcars[0];
  for (i32 segment = 1; segment < row.segments; ++segment) {
    if (boxcars[segment * stride].sum > strongest.sum) strongest = boxcars[segment * stride];
  }
  Fit fit;
  find_peak_and_mean(model, row, core_weights, prefilter_offset(model, strongest.end), &fit);
  return greatest * (f32)model->length > model->power_thresh * sum_of(row.segment_sums, 0, row.segments) &&
         fit.peak >= fit.mean * model->boxcar_gate;
}

// Groups tell each other the highest rank so far. Without 64-bit atomics they share its high half alone,
// which is a lower bound: fits that nearly tie with the best are then appended too.
#if HAS_INT64_ATOMICS
#define peek_rank atomic_peek64
#define raise_rank atomic_max64
#else
FUNCTION u64 peek_rank(GLOBAL u64* shared) { return (u64)atomic_peek32((GLOBAL u32*)shared + 1) << 32; }
FUNCTION u64 raise_rank(GLOBAL u64* shared, u64 rank) {
  return (u64)atomic_max32((GLOBAL u32*)shared + 1, (u32)(rank >> 32)) << 32;
}
#endif

// Appends a fit that is listed, or is the best so far. Which of the latter get in depends on timing, but the
// best of all always does. Returns the highest rank now known.
FUNCTION u64 append_fit(const FitModel* model, const Fit* fit, u64 best_rank, GLOBAL Counters* counters,
                        GLOBAL Fit* list, u32 capacity) {
  const u64 rank = rank_of(model, fit);
  if (rank > best_rank) {
    const u64 earlier = raise_rank(&counters->best_rank, rank);
    best_rank = max(HAS_INT64_ATOMICS ? rank : rank >> 32 << 32, earlier);
  }
  if (is_listed(model, fit) || rank >= best_rank) {
    const u32 slot = atomic_add32(&counters->fits, 1u);
    if (slot < capacity) list[slot] = *fit;
  }
  return best_rank;
}

// Loads the first `count` points of a segment, and makes the rest 0. With COADDS each is the sum of `rebin`
// powers, and one negative power makes the segment's first point -inf.
FUNCTION void load_segment(const GLOBAL f32* from, i64 time_stride, i32 count, i32 rebin, f32* points,
                           GLOBAL Counters* counters) {
  f32 least = 0;
  f32 greatest = 0;
  UNROLL for (i32 i = 0; i < SEGMENT; ++i) points[i] = 0;
  NO_UNROLL for (i32 addend = 0; addend < rebin; ++addend) {
    const GLOBAL f32* next = from + addend * time_stride;
    UNROLL for (i32 i = 0; i < SEGMENT; ++i) {
      const f32 power = i < count ? *next : 0;
      next += rebin * time_stride;
      points[i] = COADDS ? points[i] + power : power;
      least = fmin(least, power);
      greatest = fmax(greatest, power);
    }
  }
  if (!COADDS) return;
  if (least < 0) points[0] = -INFINITY;
  if (greatest < INFINITY && greatest * (f32)(2 * rebin) == INFINITY)
    atomic_or32(&counters->may_overflow, 1u);
}

// A tile has 2^line_bits lines. With `lists_all`, lines that fail the prefilter are fitted too.
KERNEL void gaussfit_search(Shuffle tiles, IN(data), IN(wing_weights), IN(core_weights), IN(root_curve),
                            INOUT(counters), INOUT(list), u32 capacity, LineRange lines, FitModel model,
                            i32 line_bits, i32 lists_all, i32 rebin) {
  SHARED f32 rows[ROW_FLOATS];
  SHARED u32 greatest_bits[GROUP_SIZE];
  SHARED u16 queue[GROUP_SIZE * SEGMENT];
  SHARED u32 queued;
  SHARED u64 initial_best_rank;
  OPEN(const f32, data);
  OPEN(const f32, wing_weights);
  OPEN(const f32, core_weights);
  OPEN(const f32, root_curve);
  OPEN(Counters, counters);
  OPEN(Fit, list);
  const i32 tile = (i32)own_tile(tiles);
  const i32 tile_lines = 1 << line_bits;
  const i32 segments = (u32)(model.length + SEGMENT - 1) / SEGMENT;
  const i32 my_line = local_id() & (tile_lines - 1);
  const i32 my_segment = local_id() >> line_bits;
  const i32 first = my_segment * SEGMENT;
  const bool has_segment = my_segment < segments && tile * tile_lines + my_line < lines.count;
  const Row my_row = row_at(rows, my_line, segments);

  // Load a segment. Adding 0 turns -0 into a proper power.
  f32 powers[SEGMENT];
  if (has_segment) {
    const i32 addends = COADDS ? rebin : 1;
    const GLOBAL f32* const line =
        data + axis_offsets(&lines.axes, lines.first + tile * tile_lines + my_line).of[0];
    load_segment(line + first * addends * lines.time_stride, lines.time_stride, model.length - first, addends,
                 powers, counters);
    u32 bits = 0;
    UNROLL for (i32 i = 0; i < SEGMENT; ++i) bits = max(bits, f32_bits(powers[i] + 0.0f));
    greatest_bits[local_id()] = bits;
  }
  if (local_id() == GROUP_SIZE - 1) {
    queued = 0;
    initial_best_rank = peek_rank(&counters->best_rank);
  }
  sync_group();

  // Scale it by its line's greatest power, and store it.
  u32 greatest = 0;
  f32 scale = 0;
  if (has_segment) {
    NO_UNROLL for (i32 at = my_line; at < segments * tile_lines; at += tile_lines) {
      greatest = max(greatest, greatest_bits[at]);
    }
    scale = scale_for(greatest);
    f32 sum = 0;
    UNROLL for (i32 i = 0; i < SEGMENT; ++i) {
      my_row.points[first + i] = powers[i] * scale;
      sum += powers[i] * scale;
    }
    my_row.segment_sums[my_segment] = sum;
    if (scale == 0) {
      bool has_negative = false;
      UNROLL for (i32 i = 0; i < SEGMENT; ++i) has_negative |= powers[i] < 0;
      if (has_negative) atomic_min32(&counters->negative_line, (u32)(tile * tile_lines + my_line));
      if (my_segment == 0) atomic_add32(&counters->skipped_lines, 1u);
    }
  }
  sync_group();

  bool is_searched = scale != 0;
#if PREFILTER
  SHARED Boxcar boxcars[GROUP_SIZE];
  SHARED u8 passed_prefilter[GROUP_SIZE];
  if (is_searched) boxcars[local_id()] = strongest_boxcar(&model, my_row, first);
  sync_group();
  if (is_searched) {
    const bool passes = passes_prefilter(&model, my_row, core_weights, f32_from_bits(greatest) * scale,
                                         boxcars + my_line, tile_lines);
    if (my_segment == 0) passed_prefilter[my_line] = passes;
    is_searched = passes || lists_all != 0;
  }
#endif

  // Gate a segment of offsets. Lines that are not searched do so too, which keeps the cheapest tile's time,
  // from which the pacer works out the worst case, near the usual.
  if (has_segment && first < model.length - 2 * model.half_width) {
    u32 passed = gate_segment(&model, my_row, core_weights, wing_weights, first);
    if (is_searched && passed != 0) {
      u32 slot = atomic_add32(&queued, (u32)popcount32(passed));
      while (passed != 0) {
        const i32 bit = highest_bit(passed);
        queue[slot++] = queue_entry(my_line, model.half_width + first + bit, line_bits);
        passed ^= 1u << bit;
      }
    }
  }
  sync_group();

  // Fit the queue. Tiles start it on different warps, or some of a GPU's schedulers would get all the work.
  u64 best_rank = initial_best_rank;
  for (u32 slot = (u32)(local_id() + tile * WARP_SIZE) % GROUP_SIZE; slot < queued; slot += GROUP_SIZE) {
    const i32 line = queue[slot] & (tile_lines - 1);
    const i32 offset = queue[slot] >> line_bits;
    const Row row = row_at(rows, line, segments);
    Fit fit = {0};
    find_peak_and_mean(&model, row, core_weights, offset, &fit);
    fit.index = (tile * tile_lines + line) * model.length + offset;
    if (model.is_automatic != 0 && !screen_by_z(&model, &fit, offset, best_rank)) continue;
    find_chi_squares(&model, row, root_curve, offset, &fit);
    const f32 average = sum_of(row.segment_sums, 0, segments) / (f32)model.length;
    fit.grade = grade_of(&model, &fit, row.points, average, root_curve, offset);
#if PREFILTER
    if (passed_prefilter[line] == 0) fit.grade = GRADE_NONE;
#endif
    if (complete_if_wanted(&model, &fit, average, offset, best_rank)) {
      best_rank = append_fit(&model, &fit, best_rank, counters, list, capacity);
    }
  }
}
