// A Footprint that a work-group builds in local memory.

typedef struct Footprint Footprint;

// A barrier must follow.
FUNCTION void clear_footprint(LOCAL Footprint* footprint) {
  if (local_id() == 0) footprint->changes = 0;
  if (local_id() < FOOTPRINT_AXES) {
    footprint->low[local_id()] = LAST_COORDINATE;
    footprint->high[local_id()] = 0;
  }
}

FUNCTION void widen_footprint(LOCAL Footprint* footprint, i32 axis, i64 low, i64 high) {
  atomic_min32(&footprint->low[axis], (u32)min(low, (i64)LAST_COORDINATE));
  atomic_max32(&footprint->high[axis], (u32)min(high, (i64)LAST_COORDINATE));
}
