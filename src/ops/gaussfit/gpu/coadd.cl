// Turns powers of type T into the float32 points that the search takes, as rows of neighbouring lines.

// Each work-item makes a few consecutive rows of one line. A negative power makes its sum -inf.
KERNEL void gaussfit_coadd(i64 first_tile, IN(data), IN(line_list), INOUT(sums), INOUT(overflows),
                           LineRange lines, CoaddRound round) {
  OPEN(const T, data);
  OPEN(const i64, line_list);
  OPEN(Sum, sums);
  OPEN(u32, overflows);
  const i64 item = (first_tile + group_id()) * GROUP_SIZE + local_id();
  const i64 block = item / lines.count;
  const i64 line = item - block * lines.count;
  if (round.attempt == COADD_RETRY && overflows[line] == 0) return;
  const i64 number = lines.is_listed != 0 ? line_list[line] : lines.first + line;
  const GLOBAL T* const powers = data + axis_offsets(&lines.axes, number).of[0];

  const i64 first_row = block * round.rows_per_item;
  const i64 end_row = min(first_row + round.rows_per_item, round.rows);
  i64 point = first_row / round.sums;
  i64 done = (first_row - point * round.sums) * round.fan_in;
  for (i64 row = first_row; row < end_row; ++row) {
    const GLOBAL T* const addends = powers + (point * round.addends + done) * lines.time_stride;
    const i32 count = (i32)min((i64)round.fan_in, round.addends - done);
    Sum sum = 0;
    for (i32 i = 0; i < count; ++i) {
      const Sum power = (Sum)addends[i * lines.time_stride];
      sum += power < 0 ? -INFINITY : power * round.scale;
    }
    sums[row * lines.count + line] = sum;
    if (round.attempt == COADD_TRY && sum == INFINITY) atomic_or32(overflows + line, 1u);
    done += count;
    if (done == round.addends) {
      done = 0;
      ++point;
    }
  }
}

#if IS_FLOAT64
// Scales each line by a power of two, so that float32 can hold it.
KERNEL void gaussfit_to_float32(i64 first_tile, IN(sums), OUT(points), i64 lines, i32 length) {
  OPEN(const f64, sums);
  OPEN(f32, points);
  const i64 line = (first_tile + group_id()) * GROUP_SIZE + local_id();
  if (line >= lines) return;
  f64 greatest = 0;
  for (i32 i = 0; i < length; ++i) greatest = fmax(greatest, sums[i * lines + line]);
  const i32 exponent = (i32)(f64_bits(greatest) >> 52);
  const f64 scale = f64_from_bits((u64)max(2046 - exponent, 1) << 52);
  for (i32 i = 0; i < length; ++i) points[i * lines + line] = (f32)(sums[i * lines + line] * scale);
}
#endif
