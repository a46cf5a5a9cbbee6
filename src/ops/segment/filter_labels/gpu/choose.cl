// Does what choose_survivors does on the host, for the objects of a hashed table: the keys of those that stay
// are sorted, and a new id is the number of different keys up to its own. One variant serves every type.

typedef struct SizeRule SizeRule;
typedef struct Listed Listed;

#define own_index() ((u32)(first_tile + group_id()) * GROUP_SIZE + local_id())

// The bits of a float below its exponent.
FUNCTION i32 fraction_bits_of(const KeyRule* keys) {
  return 64 - leading_zeros64(keys->magnitude - keys->infinity);
}

// The exponent field of 1.0.
FUNCTION i32 bias_of(const KeyRule* keys) { return (i32)(keys->infinity >> (fraction_bits_of(keys) + 1)); }

FUNCTION bool is_whole(u64 id, const KeyRule* keys) {
  if (keys->infinity == 0) return true;
  const u64 magnitude = id & keys->magnitude;
  const i32 exponent = (i32)(magnitude >> fraction_bits_of(keys)) - bias_of(keys);
  return exponent >= 0 && magnitude < keys->infinity &&
         (exponent >= fraction_bits_of(keys) || magnitude << (64 - fraction_bits_of(keys) + exponent) == 0);
}

// The bits of a sample that holds a positive number.
FUNCTION u64 bits_of_number(u32 number, const KeyRule* keys) {
  if (keys->infinity == 0) return number;
  return keys->float_sign >> 32 != 0 ? float64_bits_of(number, 0) : f32_bits((f32)number);
}

// Objects that go get the key of the background.
KERNEL void list_keys(i64 first_tile, IN(listed), u32 count, SizeRule rule, KeyRule key_rule, OUT(keys),
                      INOUT(status)) {
  OPEN(const Listed, listed);
  OPEN(Key, keys);
  OPEN(u32, status);
  const u32 index = own_index();
  if (index >= count) return;
  const Listed object = listed[index];
  keys[index] = key_of_value(stays(rule, object.size) ? object.id : 0, &key_rule);
  if (!is_whole(object.id, &key_rule)) atomic_max32(status + STATUS_NEEDED, TABLE_FAILED);
}

// Merges each MERGED_RUNS ascending runs into one. A key's place is the sum of those that it has in each.
KERNEL void merge_runs(i64 first_tile, IN(keys), u32 count, i32 run_bits, OUT(merged)) {
  OPEN(const Key, keys);
  OPEN(Key, merged);
  const u32 index = own_index();
  if (index >= count) return;
  const Key key = keys[index];
  const u32 first_run = (index >> run_bits) / MERGED_RUNS * MERGED_RUNS;

  // The searches take each step together, so that their loads overlap.
  u32 below[MERGED_RUNS] = {0};
  NO_UNROLL for (i32 bit = run_bits; bit >= 0; --bit) {
    UNROLL for (u32 i = 0; i < MERGED_RUNS; ++i) {
      const u32 wanted = below[i] + (1u << bit);
      const u64 place = ((u64)(first_run + i) << run_bits) + wanted - 1;
      const Key other = keys[min(place, (u64)count - 1)];
      const bool is_before = other < key || (other == key && place < index);
      if (wanted <= 1u << run_bits && place < count && is_before) below[i] = wanted;
    }
  }
  u32 place = first_run << run_bits;
  UNROLL for (i32 i = 0; i < MERGED_RUNS; ++i) place += below[i];
  merged[place] = key;
}

// A scan of these marks gives the number of lesser ids.
KERNEL void mark_new_keys(i64 first_tile, IN(keys), u32 count, KeyRule key_rule, OUT(marks)) {
  OPEN(const Key, keys);
  OPEN(u32, marks);
  const u32 index = own_index();
  if (index >= count) return;
  marks[index] = keys[index] != key_of_value(0, &key_rule) && (index == 0 || keys[index] != keys[index - 1]);
}

KERNEL void number_objects(i64 first_tile, IN(listed), u32 count, SizeRule rule, KeyRule key_rule, IN(keys),
                           IN(lesser_ids), OUT(new_ids), INOUT(status)) {
  OPEN(const Listed, listed);
  OPEN(const Key, keys);
  OPEN(const u32, lesser_ids);
  OPEN(u64, new_ids);
  OPEN(u32, status);
  const u32 index = own_index();
  if (index >= count) return;
  if (index == 0) status[STATUS_LEFT] = lesser_ids[count];
  const Listed object = listed[index];
  const Key key = key_of_value(object.id, &key_rule);
  u32 below = 0;
  for (u32 step = 1u << highest_bit(count); step > 0; step /= 2) {
    if (below + step <= count && keys[below + step - 1] < key) below += step;
  }
  const u64 new_id = rule.keeps_ids ? object.id : bits_of_number(lesser_ids[below] + 1, &key_rule);
  new_ids[index] = stays(rule, object.size) ? new_id : 0;
}
