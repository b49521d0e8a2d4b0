/* Writes the pass for some jobs as steps, around the macros of runtime/kernels/flow.cl. */
#include "plan/flow_jobs.h"

#include "ir/digits.h"
#include "ir/expand.h"

#define TEXT(...) arena_printf(kernel->ir->arena, __VA_ARGS__)

typedef struct {
    Ir *ir;
    const Job *lead;
    Tiling tiling;
    Node *piece, *column;
    Node *line; /* If the columns are a grid's, and `column` runs along one line of it. */
    int width;
    bool rows_have_lanes, columns_have_lanes;
    Fold fold;                /* Of all its jobs. */
    LIST(Temporary *) totals; /* By part. */
    Steps steps;              /* For each element. */
} Kernel;

static bool only_stores(Steps steps)
{
    EACH_ITEM (Step *, step, steps)
        if ((*step)->effect != EFFECT_STORE)
            return false;
    return true;
}

/* Whether each element only adds up a row of its own, which lanes could only gather. */
static bool adds_up_rows(Ir *ir, const Job *job)
{
    bool reads_row = false;
    EACH_ITEM (Step *, store, job->steps) {
        Nodes nodes = ir_collect(ir, (*store)->operands[1]);
        EACH_ITEM (Node *, item, nodes) {
            const Node *node = *item;
            if (node->free && op_table[node->op].signature == SIGNATURE_REAL)
                return false;
            if (node->op == IR_PROBLEM_INPUT || node->op == IR_TABLE)
                reads_row |= node->free != job->index->free && (node->free & job->index->free) &&
                             offset_stride(node->operands[0], job->index->tag) > LONGEST_UNROLLED;
        }
    }
    return reads_row;
}

bool runs_in_vectors(const Job *job)
{
    if (job->kind == JOB_MAP || job->tiling.is_across)
        return only_stores(job->steps);
    return job->kind == JOB_FOLD && job->fold.commutes;
}

static void take_job(Kernel *kernel, const Job *job)
{
    Arena *arena = kernel->ir->arena;
    add_steps(kernel->ir, &kernel->steps, job->steps);
    for (int k = 0; k < job->fold.parts.count; k++)
        if (add_fold_part(arena, &kernel->fold, &job->fold.parts.items[k]))
            PUSH(arena, kernel->totals, job->totals ? job->totals[k] : nullptr);
}

static void say(const Kernel *kernel, Steps *steps, const char *text)
{
    add_statement(kernel->ir, steps, text, nullptr, nullptr, nullptr);
}

static void set_field(const Kernel *kernel, Steps *steps, const char *state, const FoldPart *part,
                      Node *value)
{
    add_statement(kernel->ir, steps, TEXT("%s.p%d = $0;", state, part->number), value, nullptr,
                  nullptr);
}

static Steps *add_tile_loop(const Kernel *kernel, Steps *steps, const char *opening, Node *index,
                            bool has_lanes)
{
    Steps *body = add_loop(kernel->ir, steps, has_lanes ? LOOP_WIDE : LOOP_PLAIN, index, nullptr);
    steps->items[steps->count - 1]->opening = opening;
    return body;
}

static Steps *add_column_loop(const Kernel *kernel, Steps *steps)
{
    if (kernel->line) {
        const char *opening = TEXT("EACH_LINE ($0, %d)", (int)extent_of(kernel->column));
        return add_loop(kernel->ir, add_tile_loop(kernel, steps, opening, kernel->line, false),
                        LOOP_LANES, kernel->column, nullptr);
    }
    return add_tile_loop(
        kernel, steps, TEXT("EACH_COLUMN ($0, %s, $1)", kernel->columns_have_lanes ? "WIDTH" : "1"),
        kernel->column, kernel->columns_have_lanes);
}

/* Returns the loop's body. */
static Steps *add_element_loop(const Kernel *kernel, Steps *row)
{
    Ir *ir = kernel->ir;
    Steps *body = kernel->tiling.is_staged
                      ? add_tile_loop(kernel, row, "EACH_TO_STAGE ($0, $1)", kernel->column, false)
                      : add_column_loop(kernel, row);
    bool has_tail = kernel->columns_have_lanes && extent_of(kernel->column) % kernel->width;
    Node *is_live = has_tail
                        ? ir_make(ir, IR_IS_LIVE, TYPE_BOOL, 0, kernel->column, nullptr, nullptr)
                        : ir_bool(ir, true);
    say(kernel, body, "State element;");
    EACH_ITEM (FoldPart, part, kernel->fold.parts)
        set_field(kernel, body, "element", part,
                  ir_select(ir, is_live, part->element, part->neutral));
    if (kernel->tiling.is_staged)
        say(kernel, body, "STAGED(0) = element;");
    return body;
}

static const char *field_type(const Kernel *kernel, const FoldPart *part)
{
    bool has_lanes = kernel->rows_have_lanes || kernel->columns_have_lanes;
    if (part->neutral->type == TYPE_REAL)
        return has_lanes ? "reals" : "real";
    return has_lanes ? "integers" : "long";
}

static void join_lanes(const Kernel *kernel, Steps *row)
{
    Ir *ir = kernel->ir;
    Steps *halving = add_tile_loop(kernel, row, "EACH_HALVING ($0)", joining_index(ir), false);
    say(kernel, halving, "State even, odd;");
    EACH_ITEM (FoldPart, part, kernel->fold.parts)
        say(kernel, halving, TEXT("PAIR_LANES(%s, p%d);", field_type(kernel, part), part->number));
    say(kernel, halving, "total = JOINED(even, odd);");
}

static void write_fold(const Kernel *kernel, Steps *row)
{
    Ir *ir = kernel->ir;
    Steps *body = add_element_loop(kernel, row);
    if (kernel->tiling.is_staged)
        say(kernel, row, "FOLD_STAGED(total);");
    else
        say(kernel, body, "total = JOINED(total, element);");
    if (kernel->steps.count)
        add_steps(ir, kernel->tiling.is_staged ? add_column_loop(kernel, row) : body,
                  kernel->steps);
    if (kernel->tiling.along > 1)
        say(kernel, row, "JOIN_MEMBERS(total);");
    if (kernel->columns_have_lanes)
        join_lanes(kernel, row);
    Node *at = kernel->lead->row,
         *position = total_position(ir, &kernel->tiling, at, kernel->piece);
    Steps *writing = add_loop(ir, row, LOOP_PLAIN, nullptr,
                              ir_variable(ir, "tile.is_writer", TYPE_BOOL, kernel->piece));
    for (int k = 0; k < kernel->fold.parts.count; k++) {
        const FoldPart *part = &kernel->fold.parts.items[k];
        const char *field =
            TEXT("total.p%d%s", part->number, kernel->columns_have_lanes ? ".s0" : "");
        add_store(ir, writing, temporary_pointer(ir->arena, kernel->totals.items[k]), position,
                  ir_variable(ir, field, part->neutral->type, at));
    }
}

/* Each piece is scanned from the neutral value and then joined to what came before, so that the
 * rounding of a long sum does not build up. */
static void write_scan(const Kernel *kernel, Steps *row)
{
    Ir *ir = kernel->ir;
    Node *zero = ir_integer(ir, 0);
    Node *previous =
        ir_binary(ir, IR_MAX, ir_binary(ir, IR_SUB, kernel->piece, ir_integer(ir, 1)), zero);
    Node *position = total_position(ir, &kernel->tiling, kernel->lead->row, previous);
    say(kernel, row, "State carry = total;");
    for (int k = 0; k < kernel->fold.parts.count && kernel->totals.items[k]; k++) {
        Node *carry = read_temporary(ir, kernel->totals.items[k], position, nullptr);
        set_field(kernel, row, "carry", &kernel->fold.parts.items[k],
                  ir_select(ir, ir_binary(ir, IR_LT, zero, kernel->piece), carry,
                            kernel->fold.parts.items[k].neutral));
    }
    Steps *body = add_element_loop(kernel, row);
    if (kernel->tiling.is_staged) {
        say(kernel, row, "SCAN_STAGED(carry, total);");
        body = add_column_loop(kernel, row);
    }
    say(kernel, body,
        kernel->tiling.is_staged ? "READ_STAGED(before, after);" : "SCAN_ELEMENT(before, after);");
    add_steps(ir, body, kernel->steps);
}

static void describe_state(const Kernel *kernel, FlowPass *step)
{
    GString *fields = arena_string(kernel->ir->arena);
    say(kernel, &step->join, "State joined;");
    Steps *body = add_tile_loop(kernel, &step->join, "ONCE ($0, 0)", joining_index(kernel->ir),
                                kernel->rows_have_lanes || kernel->columns_have_lanes);
    EACH_ITEM (FoldPart, part, kernel->fold.parts) {
        g_string_append_printf(fields, "    %s p%d;\n", field_type(kernel, part), part->number);
        set_field(kernel, body, "joined", part, part->join);
    }
    say(kernel, &step->join, "return joined;");
    step->state = fields->str;
}

/* The rounds of the longest loop in the steps' values. */
static double cost_of(const Planner *planner, Steps steps)
{
    double cost = 1;
    EACH_ITEM (Step *, item, steps) {
        const Step *step = *item;
        for (int k = 0; k < 3 && step->operands[k]; k++)
            cost = MAX(cost, rounds_within(planner->tabulating, step->operands[k]));
        double inner = cost_of(planner, step->body) * (step->index ? step->index->high + 1 : 1);
        cost = MAX(cost, inner);
    }
    return cost;
}

static void find_line(const Kernel *kernel, Node *root, int64_t *length)
{
    enum { FEWEST_LINES = 8, LONGEST_FOLDED_LINE = 1 << 16 };
    int64_t whole = kernel->tiling.length;
    Nodes nodes = ir_collect(kernel->ir, root);
    EACH_ITEM (Node *, item, nodes) {
        const Node *node = *item;
        if ((node->op != IR_MOD && node->op != IR_QUOTIENT) ||
            node->operands[0] != kernel->column || node->operands[1]->op != IR_CONSTANT)
            continue;
        int64_t divisor = node->operands[1]->value.integer;
        if (divisor >= kernel->width && whole % divisor == 0 && whole / divisor >= FEWEST_LINES &&
            (!kernel->fold.parts.count || divisor <= LONGEST_FOLDED_LINE) &&
            (!*length || divisor < *length))
            *length = divisor;
    }
}

/* Vectors divide slowly, and would gather what lies side by side. So a flat index over a grid
 * becomes two. */
static void split_into_lines(Kernel *kernel)
{
    Ir *ir = kernel->ir;
    int64_t length = 0;
    EACH_ITEM (FoldPart, part, kernel->fold.parts)
        find_line(kernel, part->element, &length);
    EACH_ITEM (Step *, store, kernel->steps)
        find_line(kernel, (*store)->operands[1], &length);
    if (!length)
        return;
    Node *flat = kernel->column;
    kernel->line = counting(ir, LINE_SLOT, kernel->tiling.length / length);
    kernel->column = counting(ir, 0, length);
    Bindings bindings = {};
    bindings_set(&bindings, flat,
                 ir_binary(ir, IR_ADD, ir_binary(ir, IR_MUL, ir_integer(ir, length), kernel->line),
                           kernel->column));
    Rewrite *unflattening = unflattening_create(ir);
    kernel->steps = rebound_steps(ir, kernel->steps, bindings, 1);
    rewrite_steps(unflattening, kernel->steps);
    EACH_ITEM (FoldPart, part, kernel->fold.parts)
        part->element = rewrite(unflattening, ir_substitute_all(ir, part->element, &bindings));
}

FlowPass pass_of(const Planner *planner, Jobs jobs)
{
    Ir *ir = planner->ir;
    Kernel whole = {ir, jobs.items[0], .width = planner->width}, *kernel = &whole;
    bool has_lanes = planner->width > 1;
    EACH_ITEM (Job *, job, jobs) {
        kernel->lead = (*job)->fold.parts.count ? *job : kernel->lead;
        has_lanes &= runs_in_vectors(*job);
        take_job(kernel, *job);
    }
    const Job *lead = kernel->lead;
    kernel->tiling = kernel->fold.parts.count
                         ? lead->tiling
                         : map_tiling(planner, lead->index->operands[0]->value.integer,
                                      cost_of(planner, kernel->steps));
    kernel->piece = counting(ir, PIECE_SLOT, tiling_pieces(&kernel->tiling));
    has_lanes = has_lanes && (kernel->fold.parts.count || !adds_up_rows(ir, jobs.items[0]));
    kernel->rows_have_lanes = has_lanes && kernel->tiling.is_across;
    kernel->columns_have_lanes = has_lanes && !kernel->tiling.is_across;
    kernel->column = lead->index;
    if (kernel->columns_have_lanes)
        split_into_lines(kernel);
    FlowPass step = {.tiling = kernel->tiling};
    if (lead->kind == JOB_ONCE || lead->kind == JOB_MAP) {
        /* Values that depend on no index are computed before the loop. */
        say(kernel, &step.steps, "if (tile.is_spare) return;");
        add_steps(ir, lead->kind == JOB_MAP ? add_column_loop(kernel, &step.steps) : &step.steps,
                  kernel->steps);
        return step;
    }
    describe_state(kernel, &step);
    Steps *row = add_tile_loop(
        kernel, add_tile_loop(kernel, &step.steps, "ONCE ($0, tile.piece)", kernel->piece, false),
        kernel->rows_have_lanes ? "EACH_TILE_ROW ($0, WIDTH)" : "EACH_TILE_ROW ($0, 1)", lead->row,
        kernel->rows_have_lanes);
    say(kernel, row, "State total;");
    EACH_ITEM (FoldPart, part, kernel->fold.parts)
        set_field(kernel, row, "total", part, part->neutral);
    (lead->kind == JOB_FOLD ? write_fold : write_scan)(kernel, row);
    return step;
}
