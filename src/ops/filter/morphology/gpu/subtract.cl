// Replaces each element of a dense array by another array's minus it. Bits are subtracted without a borrow.

KERNEL void subtract_from(i64 first_tile, IN(minuend), INOUT(values), i64 count) {
  OPEN(const T, minuend);
  OPEN(T, values);
  const i64 first = (first_tile + group_id()) * (GROUP_SIZE * ELEMENTS_PER_ITEM) + local_id();
  // All the loads come first, so that they overlap.
  T results[ELEMENTS_PER_ITEM];
  UNROLL for (i32 k = 0; k < ELEMENTS_PER_ITEM; ++k) {
    const i64 i = first + k * GROUP_SIZE;
    if (i < count) results[k] = minuend[i] MINUS values[i];
  }
  UNROLL for (i32 k = 0; k < ELEMENTS_PER_ITEM; ++k) {
    if (first + k * GROUP_SIZE < count) values[first + k * GROUP_SIZE] = results[k];
  }
}
