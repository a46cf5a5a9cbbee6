// Sums over one line in local memory. Its row holds the points, padded with zeros to whole segments, and
// then the sum of each segment.
//
// The mean adds up the points outside a window. Taking the window from the total would be cheaper, but would
// leave only rounding error beside a strong pulse.

#define SEGMENT GAUSSFIT_SEGMENT

typedef struct {
  LOCAL f32* points;
  LOCAL f32* segment_sums;
  i32 segments;
} Row;

// An odd pitch puts neighbouring rows in different banks.
FUNCTION Row row_at(LOCAL f32* rows, i32 index, i32 segments) {
  LOCAL f32* const points = rows + index * (segments * (SEGMENT + 1) | 1);
  const Row row = {points, points + segments * SEGMENT, segments};
  return row;
}

FUNCTION f32 sum_of(const LOCAL f32* values, i32 begin, i32 end) {
  f32 sum = 0;
  NO_UNROLL for (i32 i = begin; i < end; ++i) sum += values[i];
  return sum;
}

// The sum of the first or last `count` points of a segment.
FUNCTION f32 sum_of_part(const LOCAL f32* from, i32 direction, i32 count) {
  f32 sum = 0;
  UNROLL for (i32 size = SEGMENT / 2; size > 0; size /= 2) {
    if ((count & size) == 0) continue;
    UNROLL for (i32 i = 0; i < size; ++i) sum += from[direction * i];
    from += direction * size;
  }
  return sum;
}

FUNCTION f32 sum_before(Row row, i32 end) {
  const u32 count = max(end, 0);
  const i32 whole = count / SEGMENT;
  return sum_of(row.segment_sums, 0, whole) + sum_of_part(row.points + whole * SEGMENT, 1, count % SEGMENT);
}

FUNCTION f32 sum_after(Row row, i32 last) {
  const u32 count = max(row.segments * SEGMENT - 1 - last, 0);
  const i32 first_whole = row.segments - count / SEGMENT;
  return sum_of(row.segment_sums, first_whole, row.segments) +
         sum_of_part(row.points + first_whole * SEGMENT - 1, -1, count % SEGMENT);
}

// The peak and mean at one offset, in the row's own units.
FUNCTION void find_peak_and_mean(const FitModel* model, Row row, const GLOBAL f32* core_weights, i32 offset,
                                 Fit* fit) {
  const i32 half_width = model->half_width;
  const f32 wings = sum_before(row, offset - 2 * half_width) + sum_after(row, offset + 2 * half_width);
  f32 core = 0;
  for (i32 tap = 0; tap <= 2 * half_width; ++tap) {
    core += core_weights[tap] * row.points[offset - half_width + tap];
  }
  fit->mean = wings / (f32)wing_points(model, offset);
  fit->peak = core - fit->mean;
}

// Bit j says whether offset `half_width + first + j` passes the peak gate.
FUNCTION u32 gate_segment(const FitModel* model, Row row, const GLOBAL f32* core_weights,
                          const GLOBAL f32* wing_weights, i32 first) {
  // Each margin starts as the weighted sum of the wings, which grow by a point from one offset to the next.
  const i32 left_end = first - model->half_width;
  const i32 right_last = first + 3 * model->half_width;
  f32 margin[SEGMENT];
  f32 wing = sum_before(row, left_end);
  UNROLL for (i32 j = 0; j < SEGMENT; ++j) {
    margin[j] = wing;
    if (j >= -left_end) wing += row.points[left_end + j];
  }
  wing = sum_after(row, right_last + SEGMENT - 1);
  UNROLL for (i32 j = SEGMENT - 1; j >= 0; --j) {
    margin[j] = (margin[j] + wing) * wing_weights[first + j];
    if (j < model->length - right_last) wing += row.points[right_last + j];
  }

  // The core's points pass through a ring of registers, so each is loaded once for all the offsets.
  const i32 taps = 2 * model->half_width + 1;
  f32 ring[SEGMENT];
  UNROLL for (i32 j = 0; j < SEGMENT - 1; ++j) ring[j] = row.points[first + j];
  NO_UNROLL for (i32 lap = 0; lap < taps; lap += SEGMENT) {
    UNROLL for (i32 step = 0; step < SEGMENT; ++step) {
      if (step >= taps - lap) break;
      const f32 weight = core_weights[lap + step];
      ring[(step + SEGMENT - 1) % SEGMENT] = row.points[first + lap + step + SEGMENT - 1];
      UNROLL for (i32 j = 0; j < SEGMENT; ++j) margin[j] += weight * ring[(step + j) % SEGMENT];
    }
  }

  u32 passed = 0;
  UNROLL for (i32 j = 0; j < SEGMENT; ++j) {
    if (margin[j] >= 0) passed |= 1u << j;
  }
  return passed;
}

// Both chi-squares, from the fit's peak and mean. `root_curve` is centred on distance 0.
FUNCTION void find_chi_squares(const FitModel* model, Row row, const GLOBAL f32* root_curve, i32 offset,
                               Fit* fit) {
  const f32 per_mean = 1 / fit->mean;
  const f32 height = fit->peak * per_mean;
  const f32 spread = 2 * sqrt(fmax(height, 0.0f));
  const i32 first_near = first_near_point(model, offset);

  // Far from the offset the curve is 0 and the variance 1, so both statistics gain the same.
  f32 far = 0;
  for (i32 i = 0; i < model->length - model->near_points; ++i) {
    const f32 excess = row.points[i < first_near ? i : i + model->near_points] * per_mean - 1;
    far += excess * excess;
  }

  const LOCAL f32* const points = row.points + first_near;
  const GLOBAL f32* const roots = root_curve + (first_near - offset);
  f32 chisq = 0;
  f32 null_chisq = 0;
  _Pragma("unroll 8") for (i32 i = 0; i < model->near_points; ++i) {
    const f32 excess = points[i] * per_mean - 1;
    const f32 residual = excess - height * roots[i] * roots[i];
    const f32 weight = fast_reciprocal(1 + spread * roots[i]);
    chisq += residual * weight * residual;
    null_chisq += excess * weight * excess;
  }
  fit->chisq = (chisq + far) * model->statistic_scale;
  fit->null_chisq = (null_chisq + far) * model->statistic_scale;
}
