// Shared by the CPU path and kernels: a forest that many threads change at once.
//
// No parent is above its child, so each root is the first run of its component, whatever the order of the
// work. Only a root is ever given to another tree, so a parent that is out of date is still an ancestor.

/// Joins two trees by Rem's method, climbing both until their paths meet or one ends, and splitting the paths
/// on the way. Returns false, with nothing lost, if that takes more than MOST_STEPS.
FUNCTION bool unite(GLOBAL u32* parents, u32 a, u32 b) {
  u32 above_a = stale_peek32(parents + a);
  u32 above_b = stale_peek32(parents + b);
  for (u32 step = 0; above_a != above_b; ++step) {
    if (step == MOST_STEPS) return false;
    // Move on the side whose parent is the greater.
    if (above_a < above_b) {
      const u32 node = a;
      const u32 above = above_a;
      a = b;
      above_a = above_b;
      b = node;
      above_b = above;
    }
    if (above_a == a) {
      above_a = atomic_cas32(parents + a, a, above_b);
      if (above_a == a) break;
    } else {
      const u32 next = stale_peek32(parents + above_a);
      if (next != above_a) shorten_path(parents + a, next);
      a = above_a;
      above_a = next;
    }
  }
  return true;
}
