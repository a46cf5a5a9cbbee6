// The steps of the path for bad samples. Each tile covers SAMPLES_PER_TILE elements of dense arrays.

#define FOR_EACH_INDEX(index, count)                                           \
  for (i64 index = (first_tile + group_id()) * SAMPLES_PER_TILE + local_id(),  \
           end = min((first_tile + group_id() + 1) * SAMPLES_PER_TILE, count); \
       index < end; index += GROUP_SIZE)

KERNEL void gaussian_mark(i64 first_tile, IN(values), OUT(marks), OUT(surveys), i64 count) {
  SHARED Survey each[GROUP_SIZE];
  OPEN(const Real, values);
  OPEN(u8, marks);
  OPEN(Survey, surveys);
  Survey mine = {REAL_MAX, -REAL_MAX, 0};
  FOR_EACH_INDEX(index, count) {
    marks[index] = (u8)marks_of(values[index]);
    mine = merge_surveys(mine, survey_of(values[index]));
  }
  each[local_id()] = mine;
  sync_group();
  if (local_id() == 0) {
    for (i32 other = 1; other < GROUP_SIZE; ++other) mine = merge_surveys(mine, each[other]);
    surveys[first_tile + group_id()] = mine;
  }
}

KERNEL void gaussian_extract(i64 first_tile, IN(values), OUT(parts), i32 part, i64 count) {
  OPEN(const Real, values);
  OPEN(Real, parts);
  FOR_EACH_INDEX(index, count) parts[index] = part_of(values[index], part);
}

KERNEL void gaussian_widen(i64 first_tile, IN(marks), OUT(wider), Widening step, i64 count) {
  OPEN(const u8, marks);
  OPEN(u8, wider);
  FOR_EACH_INDEX(index, count) wider[index] = widened(marks, index, &step);
}

KERNEL void gaussian_join(i64 first_tile, IN(ordinary), IN(no_data), IN(weights), IN(marks), OUT(results),
                          Joining how, i64 count) {
  OPEN(const Real, ordinary);
  OPEN(const Real, no_data);
  OPEN(const Real, weights);
  OPEN(const u8, marks);
  OPEN(Real, results);
  FOR_EACH_INDEX(index, count) {
    results[index] =
        joined(ordinary[index], no_data[index], how.omits ? weights[index] : 1, marks[index], &how);
  }
}
