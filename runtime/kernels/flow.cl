/* The skeletons of a flow's kernels. Dimension 1 of the range counts instances. In dimension 0,
 * each work-group takes a tile: a piece of each of some rows.
 *
 * A kernel has passes, each with a range of work-groups. A pass defines the constants of its Tiling
 * (src/plan/flow.h) and, if it folds, the type State and the macro FLOW_JOIN. No kernel reads what
 * it writes, and `restrict` tells the compiler so, which lets it start several loads before a
 * store. */

#define Chunk(name) Chunk restrict name
#define ResultArrays(name) ResultArrays restrict name
#define RealTable(name) RealTable restrict name
#define WholeTable(name) WholeTable restrict name
#define DECLARE_RESTRICTED(type, name) type(name),
#define RESTRICTED_PARAMETERS                                                                      \
    EACH_ARGUMENT(DECLARE_RESTRICTED)                                                              \
    int count, global const uchar *restrict earlier, global uchar *restrict temporaries
#define FLOW_PARAMETERS                                                                            \
    EACH_ARGUMENT(DECLARE_ARGUMENT)                                                                \
    int count, global const uchar *earlier, global uchar *temporaries
#define FLOW_ARGUMENTS EACH_ARGUMENT(PASS_ARGUMENT) count, earlier, temporaries

#define TEMPORARY(kind, buffer, type, offset, length)                                              \
    ((kind type *)((buffer) + (offset) * get_global_size(1)) + get_global_id(1) * (length))
#define READING(array) TEMPORARY(global const, earlier, array)
#define WRITING(array) TEMPORARY(global, temporaries, array)

/* Defines `problem` for the chunk's problem `at`, without what model_prepare would add. */
#define FLOW_PROBLEM(at) FLOW_PROBLEM_AT_DRAW(at, 0)
#define FLOW_PROBLEM_AT_DRAW(at, number)                                                           \
    Problem opened, *problem = &opened;                                                            \
    opened.table = table;                                                                          \
    opened.whole_table = whole_table;                                                              \
    opened.tapes =                                                                                 \
        temporaries + (TEMPORARY_BYTES + OWN_TAPES_AT) * get_global_size(1) +                      \
        ((get_global_id(0) - (ulong)FIRST_GROUP * GROUP_ITEMS) * get_global_size(1) + instance) *  \
            OWN_TAPE_BYTES;                                                                        \
    opened.draw = number;                                                                          \
    model_open(problem, chunk, at)

#define OPEN_prepare FLOW_PROBLEM(instance / INSTANCES)

typedef struct {
    int row, piece;
    int first, end; /* Its columns. A row past the last has none. */
    int member;     /* Among the ALONG work-items that share the row. */
    bool is_writer;
    bool is_spare; /* The kernel's groups are larger than this pass needs. */
} Tile;

INLINE Tile find_tile(uint number, bool has_spares, int rows, int length, int tile_rows,
                      int tile_length, int group, int along, bool is_across)
{
    const uint row_tiles = (rows - 1) / tile_rows + 1, pieces = (length - 1) / tile_length + 1;
    const uint item = group > 1 || has_spares ? get_local_id(0) : 0;
    const uint side_by_side = group / along;
    Tile tile;
    tile.piece = is_across ? number / row_tiles : number % pieces;
    tile.member = is_across ? item / side_by_side : item % along;
    tile.row = (is_across ? number % row_tiles : number / pieces) * tile_rows +
               (is_across ? item % side_by_side : item / along);
    tile.is_spare = has_spares && item >= group;
    if (tile.is_spare) {
        tile.row = rows;
        tile.member = 1; /* Which joins no other's total. */
    }
    tile.first = tile.piece * tile_length;
    tile.end = tile.row < rows ? min(tile.first + tile_length, length) : tile.first;
    tile.is_writer = tile.member == 0 && tile.row < rows;
    return tile;
}

#if FLOWS_HAVE_GROUPS
#define TOUCH_CONSTANTS
#else
/* With AVX-512, a choice of a constant can be a masked load. While nothing has brought in the page
 * of constants, each one that is masked off takes an AMD core a hundred nanoseconds. */
constant int SOME_CONSTANT = 1;
#define TOUCH_CONSTANTS (void)*(volatile constant int *)&SOME_CONSTANT
#endif

#define OPEN_TILE                                                                                  \
    TOUCH_CONSTANTS;                                                                               \
    const ulong instance = get_global_id(1);                                                       \
    const Tile tile =                                                                              \
        find_tile(get_group_id(0) - FIRST_GROUP, GROUP_ITEMS > TILE_ITEMS, ROW_COUNT, ROW_LENGTH,  \
                  TILE_ROWS, TILE_LENGTH, TILE_ITEMS, ALONG, IS_ACROSS)

/* PoCL cannot always place work-items that part ways after a kernel's last barrier. */
#define CLOSE_TILE barrier(CLK_LOCAL_MEM_FENCE)

#define ONCE(name, value) for (int name = value, name##_left = 1; name##_left; name##_left = 0)

#if FLOWS_HAVE_GROUPS
#define FLOW_BODY INLINE
#define EACH_TILE_ROW(row_, step) ONCE(row_, min(tile.row, ROW_COUNT - 1))
/* The turns that unrolling leaves over wait for their loads one by one. A tile has up to 8 turns,
 * or a multiple of that. Long rows seldom start at a cache line, and need more loads under way. */
#define MOST_UNROLLED                                                                              \
    (TILE_LENGTH / ALONG < 8                                    ? TILE_LENGTH / ALONG              \
     : ROW_COUNT > 1 && !IS_ACROSS && TILE_LENGTH / ALONG >= 32 ? 16                               \
                                                                : 8)
#define UNROLL_UP_TO(times, most) PRAGMA(unroll(times < most ? times : most))
#if IS_NVIDIA
#define EACH_COLUMN(i, step, unrolled)                                                             \
    UNROLL_UP_TO(unrolled, MOST_UNROLLED)                                                          \
    for (int turn = 0, i = tile.first + tile.member, turns = (tile.end - i + ALONG - 1) / ALONG;   \
         turn < turns; turn++, i += ALONG)
#else
/* Between barriers, PoCL miscompiles some loops whose members take different numbers of turns. */
#define EACH_COLUMN(i, step, unrolled)                                                             \
    UNROLL_UP_TO(unrolled, MOST_UNROLLED)                                                          \
    for (int turn = 0, i = tile.first + tile.member; turn < TILE_LENGTH / ALONG;                   \
         turn++, i += ALONG)                                                                       \
        if (i < tile.end)
#endif
#else
/* PoCL compiles a kernel's own body three times over. */
#define FLOW_BODY static __attribute__((noinline))
#define EACH_TILE_ROW(row_, step)                                                                  \
    for (int row_ = tile.row; row_ < min(tile.row + TILE_ROWS, ROW_COUNT); row_ += (step))
#define EACH_COLUMN(i, step, unrolled) for (int i = tile.first; i < tile.end; i += (step))
#endif

/* The lines of a grid that start in the tile. */
#define LINES_BEFORE(column, length) (int)(((uint)(column) + (length) - 1) / (length))
#define EACH_LINE(line, length)                                                                    \
    for (int line = LINES_BEFORE(tile.first, length); line < LINES_BEFORE(tile.end, length); line++)

#define JOINED(a, b) FLOW_JOIN(problem, earlier, a, b)

/* Leaves the total of all lanes in each. */
#define EACH_HALVING(lanes) for (int lanes = WIDTH; lanes > 1; lanes /= 2)
#define PAIR_LANES(types, field)                                                                   \
    even.field = (types)(total.field.even, total.field.even);                                      \
    odd.field = (types)(total.field.odd, total.field.odd)

/* `shared` has a State for each work-item, and then, if they are staged, for each element. */
#define OWN_STATE(members_on) shared[get_local_id(0) + (members_on) * (IS_ACROSS ? TILE_ROWS : 1)]

/* Leaves the total of all members, in their order, with the first. */
#define JOIN_MEMBERS(total)                                                                        \
    OWN_STATE(0) = total;                                                                          \
    for (int distance = 1; distance < ALONG; distance *= 2) {                                      \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if ((tile.member & (2 * distance - 1)) == 0)                                               \
            OWN_STATE(0) = total = JOINED(total, OWN_STATE(distance));                             \
    }

/* Members read global memory in turns, which is quickest. Each then takes a run of neighbouring
 * elements from local memory, so that they are joined in order. A gap after each run spreads the
 * members over the memory's banks. */
#define MEMBERS_RUN (TILE_LENGTH / ALONG)
#define STAGED_RUN(member)                                                                         \
    (shared + TILE_ITEMS + (get_local_id(0) / ALONG * ALONG + (member)) * (MEMBERS_RUN + 1))
#define STAGED_AT(k) STAGED_RUN(0)[(k) + (uint)(k) / MEMBERS_RUN]
#define STAGED(back) STAGED_AT(turn *ALONG + tile.member - (back))
/* Turns past the end repeat the last element, so that no branch holds up the loads. */
#define EACH_TO_STAGE(i, unrolled)                                                                 \
    PRAGMA(unroll unrolled)                                                                        \
    for (int turn = 0, i;                                                                          \
         i = min(tile.first + turn * ALONG + tile.member, ROW_LENGTH - 1), turn < MEMBERS_RUN;     \
         turn++)
#define EACH_OF_RUN(k)                                                                             \
    _Pragma("unroll") for (int k = 0; k < MEMBERS_RUN;                                             \
                           k++) if (tile.member * MEMBERS_RUN + k < tile.end - tile.first)
#define OF_RUN(k) STAGED_RUN(tile.member)[k]

#define FOLD_STAGED(total)                                                                         \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    EACH_OF_RUN(k)                                                                                 \
    total = JOINED(total, OF_RUN(k))

/* The members' totals are scanned as Hillis and Steele do. */
#define SCAN_STAGED(carry, total)                                                                  \
    State so_far = total;                                                                          \
    FOLD_STAGED(total);                                                                            \
    OWN_STATE(0) = total;                                                                          \
    for (int distance = 1; distance < ALONG; distance *= 2) {                                      \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        if (tile.member >= distance)                                                               \
            total = JOINED(OWN_STATE(-distance), total);                                           \
        barrier(CLK_LOCAL_MEM_FENCE);                                                              \
        OWN_STATE(0) = total;                                                                      \
    }                                                                                              \
    barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
    if (tile.member > 0)                                                                           \
        so_far = OWN_STATE(-1);                                                                    \
    EACH_OF_RUN(k)                                                                                 \
    OF_RUN(k) = so_far = JOINED(so_far, OF_RUN(k));                                                \
    barrier(CLK_LOCAL_MEM_FENCE)

/* These define the row's fold up to an element, without it and with it. */
#define READ_STAGED(before, after)                                                                 \
    State before = carry;                                                                          \
    if (turn || tile.member)                                                                       \
        before = JOINED(carry, STAGED(1));                                                         \
    const State after = JOINED(carry, STAGED(0))
#define SCAN_ELEMENT(before, after)                                                                \
    const State before = JOINED(carry, total);                                                     \
    total = JOINED(total, element);                                                                \
    const State after = JOINED(carry, total)

#define FLOW_KERNEL(name, items)                                                                   \
    kernel __attribute__((reqd_work_group_size(items, 1, 1))) void name(RESTRICTED_PARAMETERS)

/* Where the result after `before` bytes a problem starts, for stores. */
#define RESULT_START(type, before, length)                                                         \
    ((global type *)RESULT_ARRAY(out, before) + out->problem * (length))

#if WIDTH > 1
/* For subscripts that rise by 0 or 1 from lane to lane, as clamped ones do. */
#define LOAD_NEAR(types, type, p, at)                                                              \
    ((at).s0 + WIDTH - 1 == LAST_LANE(at) ? to_##types(LOAD((p) + (at).s0))                        \
                                          : GATHER(types, type, p, at))
#define LAST_LANE(v) (v).JOIN(LAST_OF_, WIDTH)
#define LAST_OF_4 s3
#define LAST_OF_8 s7
#define LAST_OF_16 sf

/* The first `left` lanes, to neighbouring elements or to those that `at` lists. */
#define STORE_SOME(types, type, to, values, left)                                                  \
    do {                                                                                           \
        const types whole = values;                                                                \
        type lanes[WIDTH];                                                                         \
        if ((left) >= WIDTH) {                                                                     \
            JOIN(vstore, WIDTH)(whole, 0, to);                                                     \
            break;                                                                                 \
        }                                                                                          \
        JOIN(vstore, WIDTH)(whole, 0, lanes);                                                      \
        for (int lane = 0; lane < (left); lane++)                                                  \
            (to)[lane] = lanes[lane];                                                              \
    } while (0)
#define SCATTER(types, type, to, at, values, left)                                                 \
    do {                                                                                           \
        type lanes[WIDTH];                                                                         \
        long places[WIDTH];                                                                        \
        JOIN(vstore, WIDTH)(values, 0, lanes);                                                     \
        JOIN(vstore, WIDTH)(at, 0, places);                                                        \
        for (int lane = 0; lane < min(left, WIDTH); lane++)                                        \
            (to)[places[lane]] = lanes[lane];                                                      \
    } while (0)
#endif
