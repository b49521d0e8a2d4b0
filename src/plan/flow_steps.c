/* Makes jobs of a flow's own steps. A loop that reads a scan in order runs inside that scan. */
#include "plan/flow_jobs.h"

#include "ir/digits.h"
#include "ir/iterate.h"

typedef struct {
    Rewrite *finder;
    Job *job;
} Taking;

static Node *taking_rule(Rewrite *self, Node *node)
{
    const Taking *taking = self->context;
    return planned(taking->finder, taking->job, node);
}

static void take_steps(Rewrite *self, Job *job, Steps steps)
{
    Taking taking = {self, job};
    add_steps(self->ir, &job->steps,
              rewritten_steps(rewrite_create(self->ir, taking_rule, &taking), steps));
}

Steps rebound_steps(Ir *ir, Steps steps, Bindings bindings, int slot)
{
    Steps copy = {};
    EACH_ITEM (Step *, item, steps) {
        Step *step = NEW(ir->arena, Step);
        *step = **item;
        Bindings inside = bindings;
        if (step->index) {
            step->index =
                ir_index(ir, slot, ir_substitute_all(ir, step->index->operands[0], &bindings));
            bindings_set(&inside, (*item)->index, step->index);
        }
        for (int k = 0; k < 3; k++)
            step->operands[k] = ir_substitute_all(ir, step->operands[k], &bindings);
        step->condition = ir_substitute_all(ir, step->condition, &inside);
        step->kind = LOOP_PLAIN;
        step->body = rebound_steps(ir, step->body, inside, slot + 1);
        PUSH(ir->arena, copy, step);
    }
    return copy;
}

/* A loop whose index is made of the subscripts of a scan's row and of its element. */
typedef struct {
    Node *index;
    Node *tape, *position; /* As the loop reads them. */
    Rows rows;
    const Job *scan;
} Fusion;

/* The subscript that an exclusive scan has shifted, or else the position itself. */
static Node *unshifted(Node *position)
{
    bool is_shifted = position->op == IR_MAX && ir_is_constant(position->operands[1], 0) &&
                      position->operands[0]->op == IR_SUB &&
                      ir_is_constant(position->operands[0]->operands[1], 1);
    return is_shifted ? position->operands[0]->operands[0] : position;
}

/* The loop's index from the scan's, or null unless each element is read once. */
static Node *index_in_scan(Ir *ir, const Fusion *fusion)
{
    const Keys *keys = &fusion->rows.keys;
    Rewrite *placing = placing_create(ir, keys, fusion->rows.row);
    Node *sum = ir_integer(ir, 0), *round = fusion->rows.binder->operands[0];
    int64_t stride = 1;
    for (int used = 0; used <= keys->count; used++) {
        Node *digit = fusion->position;
        for (int k = 0; k < keys->count; k++)
            digit = digit_stride(keys->items[k]) == stride ? keys->items[k] : digit;
        if (digit_stride(digit) != stride)
            return nullptr;
        Node *value = digit == fusion->position ? round : rewrite(placing, digit);
        sum = ir_binary(ir, IR_ADD, sum, ir_binary(ir, IR_MUL, ir_integer(ir, stride), value));
        stride *= (int64_t)range_of_key(digit);
    }
    bool is_whole = stride == extent_of(fusion->index) && fusion->position->high == round->high &&
                    stride == extent_of(fusion->rows.row) * extent_of(round);
    return is_whole && (sum->free & round->free) ? sum : nullptr;
}

static Node *fusing_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    const Fusion *fusion = self->context;
    if (!(node->free & fusion->index->free))
        return node;
    Node *tape = node->op == IR_ELEMENT ? node->operands[0] : nullptr;
    if (!tape || tape->op != IR_TAPE || unshifted(node->operands[1]) != fusion->position ||
        loop_sibling(ir, tape, IR_TAPE, (int)fusion->tape->tag) != fusion->tape)
        return rewrite_operands(self, node);
    const FoldPart *part =
        &fusion->scan->fold.parts.items[part_with_meaning(&fusion->scan->fold, tape->tag)];
    Node *value = fold_field(ir, "after", part, fusion->index);
    if (node->operands[1] != fusion->position)
        value = ir_select(ir, ir_binary(ir, IR_LT, fusion->position, ir_integer(ir, 1)), value,
                          fold_field(ir, "before", part, fusion->index));
    return node->type == TYPE_BOOL ? ir_binary(ir, IR_NE, value, ir_integer(ir, 0)) : value;
}

static bool can_fuse(Rewrite *self, Node *element, Fusion *fusion)
{
    if (element->op != IR_ELEMENT || element->operands[0]->op != IR_TAPE)
        return false;
    fusion->tape = element->operands[0];
    fusion->position = unshifted(element->operands[1]);
    return fusion->position->free == fusion->index->free &&
           !(fusion->tape->free & ~fusion->index->free) &&
           rows_of(planner_of(self), fusion->tape, &fusion->rows) &&
           index_in_scan(self->ir, fusion) &&
           (fusion->scan = scan_of(self, fusion->rows.binder, fusion->rows.row));
}

/* Looks only at what the loop computes for each element, outside loops of its own. */
static bool find_fusion(Rewrite *self, Node *node, Fusion *fusion, GHashTable *seen)
{
    if (!node || !node->free || ir_binds_index(node) || !g_hash_table_add(seen, node))
        return false;
    return can_fuse(self, node, fusion) || find_fusion(self, node->operands[0], fusion, seen) ||
           find_fusion(self, node->operands[1], fusion, seen) ||
           find_fusion(self, node->operands[2], fusion, seen);
}

static bool add_scan_job(Rewrite *self, Node *index, Steps steps)
{
    Ir *ir = self->ir;
    Fusion fusion = {.index = index};
    bool is_found = false;
    EACH_ITEM (Step *, step, steps)
        for (int k = 0; k < 3 && !is_found; k++)
            is_found = find_fusion(self, (*step)->operands[k], &fusion, arena_map(ir->arena));
    if (!is_found)
        return false;
    Bindings bindings = {};
    bindings_set(&bindings, index, index_in_scan(ir, &fusion));
    rewrite_steps(rewrite_create(ir, fusing_rule, &fusion), steps);
    steps = rebound_steps(ir, steps, bindings, 1);
    rewrite_steps(unflattening_create(ir), steps);
    Job *job = add_job(self, *fusion.scan);
    job->is_last = true;
    take_steps(self, job, steps);
    return true;
}

static void add_loop_job(Rewrite *self, const Step *loop, Node *condition)
{
    Ir *ir = self->ir;
    Node *index = ir_index(ir, 0, loop->index->operands[0]);
    Steps steps = {};
    add_steps(ir, add_loop(ir, &steps, LOOP_PLAIN, nullptr, condition), loop->body);
    Bindings bindings = {};
    bindings_set(&bindings, loop->index, index);
    steps = rebound_steps(ir, steps, bindings, 1);
    if (!add_scan_job(self, index, steps))
        take_steps(self, add_job(self, (Job){JOB_MAP, nullptr, index, .is_last = true}), steps);
}

/* `once` gathers the statements outside loops. */
static void add_jobs_where(Rewrite *self, Steps steps, Node *condition, Steps *once)
{
    Ir *ir = self->ir;
    EACH_ITEM (Step *, item, steps) {
        Step *step = *item;
        Node *inner = step->text ? nullptr : ir_binary(ir, IR_AND, condition, step->condition);
        if (!step->text && !step->index)
            add_jobs_where(self, step->body, inner, once);
        else if (step->text || extent_of(step->index) < 0)
            add_steps(ir, add_loop(ir, once, LOOP_PLAIN, nullptr, condition), (Steps){item, 1});
        else if (extent_of(step->index) > 0)
            add_loop_job(self, step, inner);
    }
}

void add_step_jobs(Rewrite *finder, Steps steps)
{
    Steps once = {};
    add_jobs_where(finder, steps, ir_bool(finder->ir, true), &once);
    if (once.count)
        take_steps(
            finder,
            add_job(finder, (Job){JOB_ONCE, nullptr, counting(finder->ir, 0, 1), .is_last = true}),
            rebound_steps(finder->ir, once, (Bindings){}, 0));
}
