/* Finds the values that the whole device should compute once, makes a job of each, and reads its
 * result from a temporary array in its place. */
#include "plan/flow_jobs.h"

#include "ir/expand.h"
#include "ir/iterate.h"

/* So many rows fill a device, and each can then run a short reduction where it is read. */
enum { PLENTY_OF_ROWS = 1 << 16, LONGEST_INLINE = 128 };

/* What has been planned for one reduction, loop or transform, with its rows. */
typedef struct {
    Job *job; /* For a fold: its first pass. Else the job that stores what is read. */
    Temporary **finals, **tapes; /* By tag. */
    Job *scan;                   /* Without steps: what each scan of it starts from. */
    Job *storing_scan;
    Temporary *spectrum; /* Of a transform. */
} Heavy;

typedef struct {
    Planner *planner;
    Jobs *jobs;
    GHashTable *heavy; /* By the node for part 0. */
} Finder;

Planner *planner_of(const Rewrite *self)
{
    return ((Finder *)self->context)->planner;
}

Rewrite *finder_for(Rewrite *self, const Node *binder)
{
    Rewrite *preparing = planner_of(self)->preparing;
    return preparing && !ir_reads_parameters(binder) ? preparing : self;
}

int64_t extent_of(const Node *index)
{
    return index->operands[0]->op == IR_CONSTANT ? index->operands[0]->value.integer : -1;
}

Node *counting(Ir *ir, int slot, int64_t extent)
{
    return ir_index(ir, slot, ir_integer(ir, extent));
}

const char *temporary_pointer(Arena *arena, const Temporary *temporary)
{
    return arena_printf(arena, "WRITING(ARRAY_%d)", temporary->number);
}

Temporary *new_temporary(Rewrite *self, Job *job, Type type, int64_t length)
{
    Planner *planner = planner_of(self);
    Arena *arena = self->ir->arena;
    Temporary *temporary = NEW(arena, Temporary);
    *temporary = (Temporary){planner->flows->temporaries.count,
                             type == TYPE_INTEGER || planner->model->is_double ? 8 : 4,
                             type == TYPE_INTEGER ? type : TYPE_REAL,
                             length,
                             .level = job->level,
                             .is_kept = self == planner->preparing};
    PUSH(arena, planner->flows->temporaries, temporary);
    PUSH(arena, job->writes, temporary);
    return temporary;
}

Node *read_temporary(Ir *ir, const Temporary *temporary, Node *position, const Node *like)
{
    bool varies = like && (like->reads & READS_PARAMETERS);
    Node *read = ir_make(ir, IR_TEMPORARY, temporary->type, 2 * temporary->number + varies,
                         position, nullptr, nullptr);
    read->hint = like && !read->hint ? like->hint : read->hint;
    return like && like->type == TYPE_BOOL ? ir_binary(ir, IR_NE, read, ir_integer(ir, 0)) : read;
}

void note_read(Rewrite *self, Job *job, Temporary *temporary)
{
    PUSH(self->ir->arena, job->reads, temporary);
    if (!temporary->is_kept || self == planner_of(self)->preparing)
        job->level = MAX(job->level, temporary->level + 1);
}

/* `node`, whose heavy parts have been planned, as the job's kernel will compute it. */
static Node *taken(Rewrite *self, Job *job, Node *node)
{
    const Planner *planner = planner_of(self);
    node = rewrite(planner->tabulating, node);
    Nodes nodes = ir_collect(self->ir, node);
    EACH_ITEM (Node *, each, nodes)
        if ((*each)->op == IR_TEMPORARY)
            note_read(self, job, planner->flows->temporaries.items[(*each)->tag / 2]);
    return node;
}

Node *planned(Rewrite *self, Job *job, Node *node)
{
    return taken(self, job, rewrite(self, node));
}

static Job *copy_job(Rewrite *self, Job fields)
{
    Job *job = NEW(self->ir->arena, Job);
    *job = fields;
    job->row = job->row ? job->row : counting(self->ir, ROW_SLOT, 1);
    job->reads.items = job->writes.items = nullptr;
    job->reads.count = job->writes.count = 0;
    EACH_ITEM (Temporary *, read, fields.reads)
        note_read(self, job, *read);
    return job;
}

Job *add_job(Rewrite *self, Job fields)
{
    Job *job = copy_job(self, fields);
    PUSH(self->ir->arena, *((Finder *)self->context)->jobs, job);
    return job;
}

Node *total_position(Ir *ir, const Tiling *tiling, Node *row, Node *piece)
{
    int64_t pieces = tiling_pieces(tiling);
    if (pieces == 1 || tiling->rows == 1)
        return pieces == 1 ? row : piece;
    Node *stride = ir_integer(ir, tiling->is_across ? tiling->rows : pieces);
    return ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, stride, tiling->is_across ? piece : row),
                     tiling->is_across ? row : piece);
}

static Job *add_fold_pass(Rewrite *self, Job fields)
{
    fields.kind = JOB_FOLD;
    fields.tiling.is_staged &= !fields.fold.commutes;
    Job *job = add_job(self, fields);
    job->totals = NEW_ARRAY(self->ir->arena, Temporary *, job->fold.parts.count);
    for (int k = 0; k < job->fold.parts.count; k++)
        job->totals[k] = new_temporary(self, job, job->fold.parts.items[k].neutral->type,
                                       job->tiling.rows * tiling_pieces(&job->tiling));
    return job;
}

/* The same fold or scan, over the totals of the pass's pieces. */
static Job over_totals(Rewrite *self, const Job *pass, JobKind kind)
{
    Ir *ir = self->ir;
    Job job = {kind, pass->row, counting(ir, 0, tiling_pieces(&pass->tiling)),
               .fold.commutes = pass->fold.commutes};
    Node *position = total_position(ir, &pass->tiling, job.row, job.index);
    for (int k = 0; k < pass->fold.parts.count; k++) {
        FoldPart part = pass->fold.parts.items[k];
        part.element = taken(self, &job, read_temporary(ir, pass->totals[k], position, nullptr));
        taken(self, &job, part.join);
        PUSH(ir->arena, job.fold.parts, part);
    }
    job.tiling = fold_tiling(planner_of(self), &job);
    return job;
}

/* Returns the pass that leaves one total for each row. */
static Job *finish_fold(Rewrite *self, Job *pass)
{
    while (tiling_pieces(&pass->tiling) > 1)
        pass = add_fold_pass(self, over_totals(self, pass, JOB_FOLD));
    return pass;
}

/* A scan of several pieces first folds each, and scans their totals. */
static Job *prepare_scan(Rewrite *self, Job fields)
{
    Ir *ir = self->ir;
    Job *scan = copy_job(self, fields);
    if (tiling_pieces(&scan->tiling) == 1)
        return scan;
    Job *pass = add_fold_pass(self, fields);
    Job *upper = add_job(self, *prepare_scan(self, over_totals(self, pass, JOB_SCAN)));
    Node *position = total_position(ir, &pass->tiling, upper->row, upper->index);
    scan->totals = NEW_ARRAY(ir->arena, Temporary *, scan->fold.parts.count);
    for (int k = 0; k < scan->fold.parts.count; k++) {
        const Temporary *like = pass->totals[k];
        scan->totals[k] = new_temporary(self, upper, like->type, like->length);
        add_store(ir, &upper->steps, temporary_pointer(ir->arena, scan->totals[k]), position,
                  fold_field(ir, "after", &scan->fold.parts.items[k], position));
        note_read(self, scan, scan->totals[k]);
    }
    return scan;
}

/* A job without parts, if the binder is no fold. */
static Job fold_job(Rewrite *self, JobKind kind, Node *binder, Node *row)
{
    Planner *planner = planner_of(self);
    Job job = {kind, row, binder->operands[0], .level = 0};
    if (extent_of(job.index) < 1)
        return job;
    job.fold = fold_of(planner->model, binder, planner->part_count);
    EACH_ITEM (FoldPart, part, job.fold.parts)
        planner->part_count = part->number + 1;
    EACH_ITEM (FoldPart, part, job.fold.parts) {
        part->element = planned(self, &job, part->element);
        part->join = planned(self, &job, part->join);
    }
    job.tiling = fold_tiling(planner, &job);
    /* It can then share the first pass of a scan. */
    EACH_ITEM (Job *, item, *((Finder *)self->context)->jobs) {
        const Job *other = *item;
        if (kind == JOB_FOLD && job.fold.commutes && other->kind == JOB_FOLD &&
            other->fold.commutes && other->row == row && other->index == job.index &&
            other->tiling.is_across == job.tiling.is_across)
            job.tiling = other->tiling;
    }
    return job;
}

int part_with_meaning(const Fold *fold, int64_t tag)
{
    int k = 0;
    while (k < fold->parts.count && fold->parts.items[k].meaning != tag)
        k++;
    return k;
}

static Heavy *heavy_of(Rewrite *self, Node *binder)
{
    const Finder *finder = self->context;
    Arena *arena = self->ir->arena;
    Node *key = ir_is_loop(binder) ? loop_sibling(self->ir, binder, IR_ITERATE, 0) : binder;
    Heavy *heavy = g_hash_table_lookup(finder->heavy, key);
    if (heavy)
        return heavy;
    int count = ir_is_loop(binder) ? loop_parts(arena, binder).count : 1;
    heavy = NEW(arena, Heavy);
    *heavy = (Heavy){.finals = NEW_ARRAY(arena, Temporary *, count),
                     .tapes = NEW_ARRAY(arena, Temporary *, count)};
    g_hash_table_insert(finder->heavy, key, heavy);
    return heavy;
}

/* A job in which each work-item runs the whole of one row. Returns the binder as it computes it. */
static Node *in_serial_job(Rewrite *self, Heavy *heavy, Node *binder, Node *row)
{
    Node *index = counting(self->ir, 0, extent_of(row));
    Node *inner = rewrite_operands(self, binder);
    heavy->job =
        heavy->job ? heavy->job : add_job(self, (Job){JOB_MAP, nullptr, index, .level = 0});
    /* The host computes no part of this as a whole, or it would not be heavy. */
    return taken(self, heavy->job, ir_substitute(self->ir, inner, row, index));
}

/* The value of a reduction, or the final one of a loop, for each row. */
static Temporary *finals_of(Rewrite *self, Node *binder, Node *row)
{
    Heavy *heavy = heavy_of(self, binder);
    if (heavy->finals[binder->tag])
        return heavy->finals[binder->tag];
    Job pass = fold_job(self, JOB_FOLD, binder, row);
    if (part_with_meaning(&pass.fold, binder->tag) < pass.fold.parts.count) {
        Job *last = finish_fold(self, add_fold_pass(self, pass));
        for (int k = 0; k < last->fold.parts.count; k++)
            if (last->fold.parts.items[k].meaning >= 0)
                heavy->finals[last->fold.parts.items[k].meaning] = last->totals[k];
        return heavy->finals[binder->tag];
    }
    Node *value = in_serial_job(self, heavy, binder, row);
    Temporary *finals = new_temporary(self, heavy->job, binder->type, extent_of(row));
    add_store(self->ir, &heavy->job->steps, temporary_pointer(self->ir->arena, finals),
              heavy->job->index, ir_convert(self->ir, value, finals->type));
    return heavy->finals[binder->tag] = finals;
}

Job *scan_of(Rewrite *self, Node *tape, Node *row)
{
    Heavy *heavy = heavy_of(self, tape);
    if (!heavy->scan) {
        Job fields = fold_job(self, JOB_SCAN, tape, row);
        heavy->scan = fields.fold.parts.count ? prepare_scan(self, fields) : copy_job(self, fields);
    }
    const Fold *fold = &heavy->scan->fold;
    return part_with_meaning(fold, tape->tag) < fold->parts.count ? heavy->scan : nullptr;
}

static Node *tape_position(Ir *ir, const Node *tape, Node *row, Node *position)
{
    return ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, tape->operands[2], row), position);
}

static Temporary *store_array(Rewrite *self, Node *tape)
{
    Ir *ir = self->ir;
    Node *index = tape->operands[0];
    Node *value = rewrite(self, loop_parts(ir->arena, tape).items[tape->tag].next);
    if (value->op == IR_TEMPORARY && value->operands[0] == index) {
        Temporary *same = planner_of(self)->flows->temporaries.items[value->tag / 2];
        if (same->length == extent_of(index))
            return same;
    }
    Job *job = add_job(self, (Job){JOB_MAP, nullptr, index, .level = 0});
    value = taken(self, job, value);
    Temporary *array = new_temporary(self, job, tape->type, extent_of(index));
    add_store(ir, &job->steps, temporary_pointer(ir->arena, array), index,
              ir_convert(ir, value, array->type));
    return array;
}

static Temporary *store_scan(Rewrite *self, Node *tape, const Job *scan)
{
    Ir *ir = self->ir;
    Heavy *heavy = heavy_of(self, tape);
    Job *job = heavy->storing_scan =
        heavy->storing_scan ? heavy->storing_scan : add_job(self, *scan);
    const FoldPart *part = &job->fold.parts.items[part_with_meaning(&job->fold, tape->tag)];
    Temporary *array =
        new_temporary(self, job, part->neutral->type, job->tiling.rows * job->tiling.length);
    Node *position = tape_position(ir, tape, job->row, job->index);
    add_store(ir, &job->steps, temporary_pointer(ir->arena, array), position,
              fold_field(ir, "after", part, position));
    return array;
}

static Temporary *store_recurrence(Rewrite *self, Node *tape, Node *row)
{
    Ir *ir = self->ir;
    Heavy *heavy = heavy_of(self, tape);
    Node *inner = in_serial_job(self, heavy, tape, row), *index = heavy->job->index;
    int64_t room = tape->operands[2]->value.integer;
    Temporary *array = new_temporary(self, heavy->job, tape->type, extent_of(row) * room);
    Node *zero = ir_integer(ir, 0);
    add_home(ir, &heavy->job->steps, temporary_pointer(ir->arena, array),
             inner->free ? tape_position(ir, tape, index, zero) : zero, inner);
    return array;
}

Temporary *tape_of(Rewrite *self, Node *tape, Node *row)
{
    Temporary **stored = &heavy_of(self, tape)->tapes[tape->tag];
    if (!*stored && is_array(tape))
        *stored = store_array(self, tape);
    const Job *scan = *stored ? nullptr : scan_of(self, tape, row);
    if (!*stored)
        *stored = scan ? store_scan(self, tape, scan) : store_recurrence(self, tape, row);
    return *stored;
}

Temporary *spectrum_of(Rewrite *self, Node *transform)
{
    Heavy *heavy = heavy_of(self, transform);
    if (!heavy->spectrum)
        heavy->spectrum = add_transform_job(self, transform);
    return heavy->spectrum;
}

bool rows_of(Planner *planner, Node *binder, Rows *rows)
{
    Ir *ir = planner->ir;
    *rows = (Rows){.row = counting(ir, ROW_SLOT, 1), .binder = binder};
    if (is_for_the_host(planner->tabulating, binder))
        return false;
    if (!binder->free)
        return true;
    double length = binder->operands[0]->high + 1, readings = 1;
    bool is_tape = binder->op == IR_TAPE;
    if (length <= LONGEST_UNROLLED || (is_tape && is_array(binder)) ||
        !find_rows(&planner->keys, binder, &rows->keys))
        return false;
    EACH_SLOT (slot, binder->free)
        readings *= ir_free_index(binder, slot)->high + 1;
    double count = combinations(&rows->keys);
    bool is_kept = planner->preparing && !(binder->reads & READS_PARAMETERS);
    bool runs_serially =
        extent_of(binder->operands[0]) < 0 || (count >= PLENTY_OF_ROWS && length <= LONGEST_INLINE);
    if (is_tape ? count * ir_constant_value(binder->operands[2]) > MAX_EXTENT
                : runs_serially && !is_kept && count >= readings / 2)
        return false;
    rows->row = counting(ir, ROW_SLOT, (int64_t)count);
    rows->binder = rewrite(placing_create(ir, &rows->keys, rows->row), binder);
    return rows->binder->op == binder->op;
}

static bool is_failure_of_scan(Ir *ir, Node *node)
{
    return node->op == IR_ITERATE && node->tag == 0 && is_counted(node) &&
           !ir_is_constant(node->operands[2], 0) && !is_known_to_host(node) &&
           ir_contains(ir, node->operands[1], IR_OPERAND, 0);
}

/* A whole number can overflow in a scan's middle, though no piece's total does. */
static Node *failures_in_tape(Ir *ir, Node *failure)
{
    Node *round = failure->operands[0];
    return ir_sum(ir, round, ir_element(ir, loop_sibling(ir, failure, IR_TAPE, 0), round),
                  ir_bool(ir, true));
}

static Node *find_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    Planner *planner = planner_of(self);
    if (ir_is_annotation(node))
        return rewrite(self, node->operands[0]);
    if (is_failure_of_scan(ir, node))
        return rewrite(self, failures_in_tape(ir, node));
    Node *binder = node->op == IR_ELEMENT ? node->operands[0] : node;
    if (binder->op == IR_HARTLEY)
        return is_known_to_host(binder) ? rewrite_operands(self, node) : read_transform(self, node);
    bool is_heavy = node->op == IR_ELEMENT ? binder->op == IR_TAPE
                                           : ir_is_reduction(node) || node->op == IR_ITERATE;
    Rows rows;
    if (!is_heavy || !rows_of(planner, binder, &rows))
        return rewrite_operands(self, node);
    Rewrite *owner = finder_for(self, binder);
    Node *position = position_of(self, &rows.keys);
    if (node->op == IR_ELEMENT)
        return read_temporary(ir, tape_of(owner, rows.binder, rows.row),
                              tape_position(ir, binder, position, rewrite(self, node->operands[1])),
                              node);
    Node *value = read_temporary(ir, finals_of(owner, rows.binder, rows.row), position, node);
    if (node->op != IR_ARGMIN && node->op != IR_ARGMAX)
        return value;
    return ir_select(ir, ir_binary(ir, IR_EQ, value, ir_integer(ir, INT64_MAX)), ir_integer(ir, -1),
                     value);
}

Rewrite *job_finder_create(Planner *planner, Jobs *jobs)
{
    Finder *finder = NEW(planner->ir->arena, Finder);
    *finder = (Finder){planner, jobs, arena_map(planner->ir->arena)};
    return rewrite_create(planner->ir, find_rule, finder);
}
