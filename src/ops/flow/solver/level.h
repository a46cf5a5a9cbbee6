// The frames at one size, and all that the steps know about them. Shared by host code and kernels.
//
// Every device gives the same bits, whatever the order of its work. So sums over pixels are integers, and no
// float is ever multiplied and then added except by `fma`, as compilers differ in what they fuse.

enum {
  /// The units of a Motion in one pixel.
  PIXEL_BITS = 10,
  PIXEL = 1 << PIXEL_BITS,
  RUN_PIXELS = 8,
  PIECE_RUNS = 32,
  /// No run crosses a multiple of this along a row.
  STRETCH_PIXELS = 64,
  MOST_CANDIDATES = 8,
  MOST_LINKS = 12,
  TOTALS_PER_SEGMENT = 2 * MOST_CANDIDATES,
  /// The displacements at which a segment is compared with itself.
  SELF_PROBES = 6,
  COARSE_CELL = 8,
  /// How far the blurs read, and the furthest that any filter does.
  BLUR_REACH = 2,
  RING_RADIUS = 5,
  /// Those that repeat a texture's edge on each side.
  PADDING_ROWS = 4,
  PADDING_COLUMNS = 32,
  /// Sums of residuals count in these parts of a texture's grey level.
  RESIDUAL_UNITS = 4,
  NOISE_BINS = 48,
  CONTRAST_SAMPLES = 1024,
  SAMPLED_SEGMENTS = 512,
  STEP_GROUP_SIZE = 128
};

/// On a segment's final vector. A rival is another vector, well away from it.
enum { UNRELIABLE, RELIABLE, RIVAL_MAY_MATCH, RIVAL_MATCHES };

/// u to the right, v down.
typedef struct {
  i32 u;
  i32 v;
} Motion;

/// How a Motion changes from one pixel to the next along x and y, as when the camera turns or zooms.
typedef struct {
  f32 ux;
  f32 uy;
  f32 vx;
  f32 vy;
} Slope;

/// Sums over links of products of (u, v), by which the vectors differ, and (x, y), by which the places do.
enum { SLOPE_UX, SLOPE_UY, SLOPE_VX, SLOPE_VY, SLOPE_XX, SLOPE_YY, SLOPE_SQUARES, SLOPE_SUMS };

/// Up to RUN_PIXELS of one segment, side by side.
typedef struct {
  i32 y;
  i32 x;
  i32 length;
} ShortRun;

typedef struct {
  /// Those inside the margin.
  f32 pixels;
  /// The mean residual of the first frame with itself, a pixel away.
  f32 texture;
  /// The same a few pixels away, in the direction where it is least, and on average.
  f32 structure;
  f32 mean_structure;
  /// The mean residual at its vector.
  f32 residual;
  /// Its mean over pixels and channels. A grid's cells have none.
  f32 brightness;
  /// By how much that is above or below its background's, or else all its neighbours'. It is negative if it
  /// lies between them.
  f32 prominence;
  /// Its centroid.
  i32 y;
  i32 x;
  i32 links;
  /// Whether its own pixels single out its vector.
  i32 is_clear;
  i32 verdict;
  /// Whether it would take its rival's vector, if that matched as well.
  i32 prefers_rival;
} Segment;

/// One direction of the border between two segments.
typedef struct {
  i32 to;
  /// The place of the other direction among that segment's links, or -1.
  i32 back;
  /// The pairs of pixels that face each other across it, as they count.
  f32 weight;
  /// In the choice, the difference in pixels beyond which the vectors pay no more.
  f32 truncation;
  /// In the refinement, its pull for each pixel by which the vectors differ.
  f32 stiffness;
  /// By how much the level's slope makes that segment's vector exceed this one's.
  Motion drift;
} Link;

/// The vectors that one segment chooses from.
typedef struct {
  i32 count;
  i32 u[MOST_CANDIDATES];
  i32 v[MOST_CANDIDATES];
} Candidates;

/// A number for each candidate.
typedef struct {
  f32 of[MOST_CANDIDATES];
} Costs;

/// A segment moves from `start` by [xx xy; xy yy] times the sum of its links' pull and (x, y).
typedef struct {
  Motion start;
  f32 xx;
  f32 xy;
  f32 yy;
  f32 x;
  f32 y;
} Newton;

/// What a level leaves for the next.
typedef struct {
  Motion motion;
  /// The best displacement of the search, and the best that is not next to it.
  Motion minimum;
  Motion runner_up;
} Finding;

/// Of the whole level.
typedef struct {
  /// Over a sample of the pixels.
  i64 contrast_sum;
  i64 log_contrast_sum;
  /// How the textures are made; see images.h.
  i32 broad_weight;
  f32 half_saturation;
  /// Over a sample of the segments.
  i64 residual_sum;
  i64 structure_sum;
  i64 u_sum;
  i64 v_sum;
  i64 slope_sums[SLOPE_SUMS];
  u32 clear_segments;
  u32 panning_segments;
  u32 residual_counts[NOISE_BINS];
  /// The typical residual of a right match. Every weight follows from it, so that one set serves any frames.
  f32 noise;
  f32 least_noise;
  /// The mean of the clear matches, as of a camera that pans. It holds for the middle of the frame.
  Motion common_motion;
  /// Of the smaller level's vectors: their slope, and the pixels by which neighbours typically depart from
  /// it.
  Slope slope;
  f32 bend;
  /// The best match of the whole frame, and whether the segments are to try it.
  Motion pan;
  i32 has_pan;
  /// Whether the frames match better than two of noise would.
  i32 has_evidence;
} Summary;

#define LEVEL_ARRAYS(ARRAY)                                                     \
  ARRAY(i16, images)               /* [frame, channel, y, x] */                 \
  ARRAY(i16, finer_images)         /* those at twice the size */                \
  ARRAY(u8, textures)              /* [frame, channel, y, x], padded */         \
  ARRAY(Summary, summary)          /* one */                                    \
  ARRAY(Summary, coarser_summary)  /* that at half the size */                  \
  ARRAY(u32, first_run)            /* [segment + 1] */                          \
  ARRAY(u32, runs_placed)          /* [segment] */                              \
  ARRAY(u32, margin_pixel)         /* [segment] */                              \
  ARRAY(ShortRun, runs)            /* in order of segment, and else in any */   \
  ARRAY(i32, owners)               /* the segment of every PIECE_RUNS-th run */ \
  ARRAY(u32, neighbours)           /* [segment, link] */                        \
  ARRAY(u32, borders)              /* [segment, link] */                        \
  ARRAY(Link, links)               /* [segment, link] */                        \
  ARRAY(Segment, segments)         /* [segment] */                              \
  ARRAY(i64, totals)               /* [segment, TOTALS_PER_SEGMENT] */          \
  ARRAY(i64, row_minima)           /* [segment, dy] */                          \
  ARRAY(Candidates, candidates)    /* [segment] */                              \
  ARRAY(Costs, costs)              /* [segment] */                              \
  ARRAY(Costs, beliefs)            /* [side, segment] */                        \
  ARRAY(Costs, messages)           /* [side, segment, link], as received */     \
  ARRAY(Newton, newton)            /* [segment] */                              \
  ARRAY(Motion, motions)           /* [side, segment] */                        \
  ARRAY(Finding, findings)         /* [segment] */                              \
  ARRAY(Finding, coarser_findings) /* [cell] at half the size */

#define DECLARE_OFFSET(Type, name) i64 name;
#define DECLARE_POINTER(Type, name) GLOBAL Type* name;

/// Where each array starts in the one block of memory that a call takes.
typedef struct {
  LEVEL_ARRAYS(DECLARE_OFFSET)
} LevelOffsets;

typedef struct {
  i32 height;
  i32 width;
  i32 channels;
  i32 border;
  i32 segments;
  /// The side of the grid's cells, or 0 for the caller's segments.
  i32 cell;
  /// The most that a segment can have.
  i32 links;
  i32 finer_height;
  i32 finer_width;
  i32 is_finest;
  i32 is_coarsest;
  i32 may_have_nan;
  /// 1 if the search takes the whole frame too, as a segment after the last.
  i32 seeks_pan;
  /// One call lists the runs that start in so many pixels of a row. It divides STRETCH_PIXELS.
  i32 walk_pixels;
  /// Of the search.
  i32 radius;
  /// No component of a Motion may exceed this.
  i32 limit;

  // These change from step to step.

  /// Of choice and refinement, or -1 once the vectors are final.
  i32 round;
  /// Of a step that is repeated. It reads side `turn % 2` of an array and writes the other.
  i32 turn;
  /// The search's costs are [segment - first_searched, dy, dx], with this many elements in a row.
  i32 first_searched;
  i32 window_pitch;
} Plan;

/// A level as a step sees it.
typedef struct {
  Plan plan;
  LEVEL_ARRAYS(DECLARE_POINTER)
  /// [y, x]: each pixel's segment.
  GLOBAL i32* rows;
  /// The one further array of a step that says so.
  GLOBAL u8* operand;
} Level;

// A step is a function of a level and two indices, and all its calls are independent. A filter also takes
// whether the second index may be within RING_RADIUS of either end.

#define ALL_STEPS(STEP, FILTER) \
  FILTER(halve_image)           \
  STEP(sample_contrast)         \
  STEP(plan_level)              \
  FILTER(make_texture)          \
  STEP(number_cells)            \
  STEP(survey_stretch)          \
  STEP(file_stretch)            \
  STEP(describe_segment)        \
  STEP(link_segment)            \
  STEP(sum_frame_cost)          \
  STEP(find_row_minimum)        \
  STEP(find_minima)             \
  STEP(propose_pan)             \
  STEP(sum_piece)               \
  STEP(match_piece)             \
  STEP(linearise_piece)         \
  STEP(inspect_piece)           \
  STEP(offer_first_candidates)  \
  STEP(offer_candidates)        \
  STEP(weigh_candidates)        \
  STEP(pass_messages)           \
  STEP(prepare_newton)          \
  STEP(relax_motion)            \
  STEP(summarise_level)         \
  STEP(record_motion)           \
  STEP(offer_rivals)            \
  STEP(judge_rivals)            \
  STEP(pursue_rival)            \
  FILTER(make_plain_texture)    \
  STEP(offer_brightness_minima) \
  STEP(overrule_by_brightness)  \
  STEP(write_vector)            \
  STEP(write_field)             \
  STEP(write_reliable)          \
  STEP(write_cell_id)
