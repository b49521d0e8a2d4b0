/* How a kernel is entered. */

/* Where inputs, results and tables are. A standalone program has its own definitions of these. */
typedef global const ulong *Chunk;
typedef global uchar *ResultArrays;
typedef global const real *RealTable;
typedef global const long *WholeTable;
#define RESULT_ARRAY(out, before) ((out)->results + (before) * (out)->padded_count)

#define DECLARE_ARGUMENT(type, name) type name,
#define PASS_ARGUMENT(type, name) name,

/* PoCL compiles a kernel's body three times over, so on a CPU the work stays out of it. */
#if GROUP == 1
#define APART static __attribute__((noinline))
#else
#define APART INLINE
#endif

/* A work-item's scratch memory. A GPU's work-items interleave their elements in it, so that
 * neighbours read together. */
typedef struct {
    global uchar *start;
    size_t used; /* In elements. */
} Workspace;

INLINE Workspace open_workspace(global uchar *scratch, size_t item)
{
    Workspace workspace = {scratch + (GROUP > 1 ? 0 : item * SCRATCH_BYTES), GROUP > 1 ? item : 0};
    return workspace;
}

/* In reals. What follows the exchange serves tiles and gradients in turn. */
#ifdef GRADIENT_ROOM
#define LOCAL_LENGTH (EXCHANGE_LENGTH + GREATER(TILE_ROOM, GROUP / PARTNERS * GRADIENT_ROOM))
#else
#define LOCAL_LENGTH (EXCHANGE_LENGTH + TILE_ROOM)
#endif

#if !SPANS_GROUPS
/* A kernel in which each of the first `items` work-items calls `body`. */
#define KERNEL(name, body, items)                                                                  \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void name(                           \
        EACH_ARGUMENT(DECLARE_ARGUMENT) int count)                                                 \
    {                                                                                              \
        local real exchange[LOCAL_LENGTH];                                                         \
        if (get_global_id(0) < (items))                                                            \
            body(EACH_ARGUMENT(PASS_ARGUMENT) count, get_global_id(0), join_team(exchange),        \
                 open_workspace(scratch, get_global_id(0)));                                       \
    }
#endif

#define SECTION(chunk, type, section)                                                              \
    ((global const type *)((global const uchar *)(chunk) + (chunk)[section]))

/* Of the chunk's problem `at`, in the batch before masking. */
#define POSITION(at)                                                                               \
    (chunk[SECTION_POSITIONS] ? SECTION(chunk, ulong, SECTION_POSITIONS)[at]                       \
                              : chunk[SECTION_FIRST] + (at))

#define OWN_TAPES (TAPE_BYTES ? sorting + get_global_id(0) * TAPE_BYTES : 0)

#define OPEN_PROBLEM(problem, at)                                                                  \
    Cache cache;                                                                                   \
    Problem problem = {team, table, whole_table, &cache, OWN_TAPES};                               \
    model_open(&problem, chunk, at);                                                               \
    model_prepare(&problem)
