// A kernel for each step in the list STEPS, with a work-item for each call.

#define STEP_KERNEL(name, body)                                                                  \
  KERNEL void flow_##name(i64 first_tile, INOUT(memory), INOUT(rows), INOUT(operand), Plan plan, \
                          LevelOffsets offsets, i64 lines, i32 columns) {                        \
    OPEN(u8, memory);                                                                            \
    OPEN(i32, rows);                                                                             \
    OPEN(u8, operand);                                                                           \
    const Level level = open_level(&plan, &offsets, memory, rows, operand);                      \
    const i64 call = (first_tile + group_id()) * GROUP_SIZE + local_id();                        \
    const i64 line = call / columns;                                                             \
    const i32 column = (i32)(call - line * columns);                                             \
    if (line < lines) body;                                                                      \
  }

#define STEP(name) STEP_KERNEL(name, name(&level, line, column))
#define FILTER(name) STEP_KERNEL(name, name(&level, line, column, true))

STEPS
