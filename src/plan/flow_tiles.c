/* Cuts a job into tiles, one for each work-group. The figures are tuned on an H100 and on PoCL. */
#include "plan/flow_jobs.h"

#include "base/rounding.h"
#include "ir/digits.h"

#include <math.h>

enum {
    GPU_GROUP = 256,
    GPU_GROUPS_A_UNIT = 48, /* Several waves, so that the last one matters little. */
    CPU_GROUPS_A_UNIT = 8,
    MOST_TOTALS = 1 << 25,
    MOST_MAP_TURNS = 8,
    FEWEST_TURNS = 8,
    UNCUT_TURNS = 32,  /* Up to here, a second kernel would cost more than it saves. */
    MOST_TURNS = 1024, /* A longer plain sum of floats loses digits. */
    MOST_LOCAL_BYTES = 40 << 10,
    MOST_STAGED_TURNS = 16,
    CPU_TILE = 1 << 14,
    SMALLEST_CPU_TILE = 1 << 10,
    CPU_STREAMS = 32, /* Rows of memory that a core can read side by side. */
    FEWEST_ROWS_ACROSS = 8
};

/* The least that is at least `count`, up to `most`. */
static int power_of_two(int64_t count, int most)
{
    int power = 1;
    while (power < count && 2 * power <= most)
        power *= 2;
    return power;
}

int64_t tiling_pieces(const Tiling *tiling)
{
    return PARTS_OF(tiling->length, tiling->tile_length);
}

int64_t tiling_groups(const Tiling *tiling)
{
    return tiling_pieces(tiling) * PARTS_OF(tiling->rows, tiling->tile_rows);
}

int64_t tiling_states(const Tiling *tiling, int group)
{
    if (!tiling->is_staged)
        return tiling->along > 1 ? group : 0;
    return tiling->group * (2 + tiling->tile_length / tiling->along);
}

static int64_t wanted_groups(const Planner *planner)
{
    return (int64_t)planner->target.compute_units *
           (planner->target.is_gpu ? GPU_GROUPS_A_UNIT : CPU_GROUPS_A_UNIT);
}

int largest_group(const Planner *planner)
{
    return power_of_two(GPU_GROUP, planner->target.largest_group);
}

Tiling map_tiling(const Planner *planner, int64_t length, double cost)
{
    int64_t share = PARTS_OF(length, wanted_groups(planner));
    if (!planner->target.is_gpu) {
        int64_t fewest = (int64_t)ceil(SMALLEST_CPU_TILE / cost);
        return (Tiling){1, length,    1, ROUND_UP(CLAMP(share, fewest, CPU_TILE), planner->width),
                        1, .along = 1};
    }
    int group = power_of_two(length, largest_group(planner));
    return (Tiling){1,     length,
                    1,     (int64_t)group * power_of_two(share / group, MOST_MAP_TURNS),
                    group, .along = group};
}

/* Whether neighbouring rows read neighbouring memory, or at least the same. */
static bool reads_across(Ir *ir, const Job *job)
{
    int along = 0, across = 0;
    EACH_ITEM (FoldPart, part, job->fold.parts) {
        Nodes nodes = ir_collect(ir, part->element);
        EACH_ITEM (Node *, node, nodes) {
            Op op = (*node)->op;
            if ((op != IR_PROBLEM_INPUT && op != IR_TABLE && op != IR_TEMPORARY &&
                 op != IR_COORDINATE) ||
                (*node)->free != (job->row->free | job->index->free))
                continue;
            along += offset_stride((*node)->operands[0], job->index->tag) == 1;
            across += offset_stride((*node)->operands[0], job->row->tag) == 1;
        }
    }
    return along ? across > along : across || job->row->high + 1 >= WARP;
}

static Tiling cpu_fold_tiling(const Planner *planner, Tiling tiling, bool is_ordered)
{
    int width = planner->width;
    tiling.is_across &= tiling.rows >= FEWEST_ROWS_ACROSS;
    int64_t share = CLAMP(tiling.rows * tiling.length / wanted_groups(planner), SMALLEST_CPU_TILE,
                          (int64_t)CPU_TILE);
    int64_t streams = CLAMP(tiling.rows * tiling.length / MOST_TOTALS, CPU_STREAMS, MOST_TURNS);
    int64_t longest = tiling.is_across ? MAX(share / tiling.rows, streams)
                      : is_ordered     ? MOST_TURNS
                                       : ROUND_UP(MIN(share, (int64_t)MOST_TURNS * width), width);
    tiling.tile_length = MIN(tiling.length, longest);
    tiling.tile_rows = ROUND_UP(PARTS_OF(share, tiling.tile_length), tiling.is_across ? width : 1);
    return tiling;
}

static int64_t state_bytes(const Planner *planner, const Fold *fold)
{
    bool is_wide = planner->model->is_double;
    EACH_ITEM (FoldPart, part, fold->parts)
        is_wide |= part->neutral->type == TYPE_INTEGER;
    return MAX(fold->parts.count * (is_wide ? 8L : 4L), 1);
}

static int64_t room_for_states(const Planner *planner, const Fold *fold)
{
    return MIN(MOST_LOCAL_BYTES, planner->target.local_bytes) / state_bytes(planner, fold);
}

bool has_room_for(const Planner *planner, const Tiling *tiling, const Fold *fold)
{
    return tiling_states(tiling, tiling->group) <= room_for_states(planner, fold);
}

static Tiling gpu_fold_tiling(const Planner *planner, Tiling tiling, const Fold *fold,
                              bool is_ordered)
{
    int64_t room = room_for_states(planner, fold);
    int group =
        power_of_two(GPU_GROUP, (int)MIN(largest_group(planner), room / (is_ordered ? 6 : 1)));
    tiling.is_across &= !is_ordered || tiling.rows >= WARP;
    tiling.is_staged = is_ordered && !tiling.is_across;
    if (tiling.is_staged) {
        int turns = power_of_two(MOST_STAGED_TURNS, (int)(room / group - 2));
        tiling.along = power_of_two(PARTS_OF(tiling.length, turns), group);
        tiling.tile_length =
            (int64_t)tiling.along * power_of_two(PARTS_OF(tiling.length, tiling.along), turns);
    } else if (!is_ordered) {
        int side_by_side = tiling.is_across ? power_of_two(tiling.rows, MIN(2 * WARP, group)) : 1;
        /* Few elements leave the device idle, so each turn would only add its wait. */
        int64_t turns = tiling.rows * tiling.length / planner->target.compute_units / GPU_GROUP;
        tiling.along =
            power_of_two(tiling.length / CLAMP(turns, 1, 2L * FEWEST_TURNS), group / side_by_side);
    }
    tiling.tile_rows = tiling.is_across ? MIN(tiling.rows, group / tiling.along)
                                        : power_of_two(tiling.rows, group / tiling.along);
    tiling.group = (int)tiling.tile_rows * tiling.along;
    if (tiling.is_staged)
        return tiling;
    int64_t turns = PARTS_OF(tiling.length, tiling.along);
    /* A lone number is cheap to join, so it can afford shorter pieces, and a longer last pass. */
    int64_t scale = tiling.rows == 1 && fold->parts.count == 1 ? 2 : 1;
    int64_t pieces =
        PARTS_OF(scale * wanted_groups(planner), PARTS_OF(tiling.rows, tiling.tile_rows));
    if (turns > scale * UNCUT_TURNS)
        turns = CLAMP(PARTS_OF(turns, pieces), tiling.along > 1 ? FEWEST_TURNS : UNCUT_TURNS,
                      MOST_TURNS);
    tiling.tile_length = tiling.along * ROUND_UP(turns, FEWEST_TURNS);
    return tiling;
}

Tiling fold_tiling(const Planner *planner, const Job *job)
{
    Tiling tiling = {job->row->operands[0]->value.integer, job->index->operands[0]->value.integer,
                     .group = 1, .along = 1};
    tiling.is_across = tiling.rows > 1 && reads_across(planner->ir, job);
    bool is_ordered = job->kind == JOB_SCAN || !job->fold.commutes;
    return planner->target.is_gpu ? gpu_fold_tiling(planner, tiling, &job->fold, is_ordered)
                                  : cpu_fold_tiling(planner, tiling, is_ordered);
}
