// What union_find.h expects.

// A longer climb is left to another pass, which finds its path shorter. This bounds each work-item.
#define MOST_STEPS 128

// Gives a node that is no root another of its ancestors for a parent. Any of them will do, so where words
// may be stored beside atomics, it does not matter whose store comes last.
#if NVIDIA_ARCH
#define shorten_path(parent, ancestor) (*(parent) = (ancestor))
#else
#define shorten_path atomic_min32
#endif
