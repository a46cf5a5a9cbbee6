// What the steps need beside the prelude. cpu/dialect.hpp is the host's counterpart.

#define EACH_CANDIDATE(index) UNROLL for (i32 index = 0; index < MOST_CANDIDATES; ++index)
