// A direct filter of any radius along one axis, with a work-item for each result. It weighs deviations
// from the result's own sample, so that a flat ground is exact.

// Taps are summed in batches, lest the small ones at the end be lost against the total.
#define TAPS_PER_BATCH 64

KERNEL void gaussian_fir_line(i64 first_tile, IN(source), OUT(target), INOUT(flag), IN(taps), Real gain,
                              Real outside, FirLineGeometry geometry) {
  OPEN(const Source, source);
  OPEN(Target, target);
  OPEN(u32, flag);
  OPEN(const Real, taps);
  const i64 element = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (element >= geometry.element_count) return;
  const Offsets at = axis_offsets(&geometry.elements, element);
  const GLOBAL Source* line = source + at.of[0] - at.of[2] * geometry.stride;

  const Real own = to_real(source[at.of[0]]);
  Real total = 0;
  for (i32 first = 0; first <= 2 * geometry.radius; first += TAPS_PER_BATCH) {
    const i32 count = min(2 * geometry.radius + 1 - first, TAPS_PER_BATCH);
    const Index start = (Index)at.of[2] - geometry.radius + first;
    Real sum = 0;
    if (start >= 0 && start + count <= (Index)geometry.line.length) {
      const GLOBAL Source* sample = line + start * geometry.stride;
      for (i32 i = 0; i < count; ++i, sample += geometry.stride)
        sum += taps[first + i] * (to_real(*sample) - own);
    } else {
      for (i32 i = 0; i < count; ++i) {
        const Real sample = to_real(line[extended(&geometry.line, start + i) * geometry.stride]);
        sum += taps[first + i] * ((is_constant_at(&geometry.line, start + i) ? outside : sample) - own);
      }
    }
    total += sum;
  }
  target[at.of[1]] = to_target(gain * own + total);
  if (geometry.checks_samples && is_flagged(own * own)) flag_zones(ALL_ZONES, flag);
}
