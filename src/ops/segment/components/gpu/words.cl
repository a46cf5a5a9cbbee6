// What the code that is shared with the CPU path expects.

typedef u32 Word;
#define WORD_BITS 32
#define WORD_BITS_LOG2 5
#define popcount_word popcount32

typedef struct Grid Grid;
typedef struct RunIndex RunIndex;
typedef struct ValueType ValueType;

// The three arrays of a RunIndex as parameters, and its declaration as `index`.
#define RUN_INDEX IN(set), IN(starts), IN(runs_before)
#define OPEN_RUN_INDEX          \
  OPEN(const Word, set);        \
  OPEN(const Word, starts);     \
  OPEN(const u32, runs_before); \
  const RunIndex index = {set, starts, runs_before}

// In a pass with one work-item for each word, run or sample. There are fewer than 2^31 of those.
#define own_item() ((i32)(first_tile + group_id()) * GROUP_SIZE + local_id())
#define word_count(grid) (((grid).size + WORD_BITS - 1) / WORD_BITS)

// A longer climb of a tree is left to another pass, which finds its path shorter. This bounds each work-item.
#define MOST_STEPS 128

// Gives a node that is no root an earlier one of its ancestors for a parent.
#define shorten_path atomic_min32
