/* If a value's keys take far fewer values than the loops around it have rounds, it is computed once
 * for each of them. */
#include "plan/arrays.h"

#include "ir/iterate.h"
#include "plan/keys.h"

#include <string.h>

enum {
    MOST_STORED_KEYS = 3,
    LONGEST_ARRAY = 1 << 14,
    LONGEST_TAPE = 1 << 22,
    DEEPEST_ARRAYS = 3,
    /* In plain operations. */
    SCALAR_SLOWNESS = 6, /* Beside a lane of a vector. */
    LOAD_COST = 6,
    GATHER_COST = 24,
    ROUNDS_OF_ITERATE = 10,
    UNKNOWN_EXTENT = 50
};

/* The values with the same keys share a loop. */
typedef struct {
    Keys keys;
    Nodes values;
    Node *array;
} Group;

typedef struct {
    Ir *ir;
    const Layout *layout;
    KeyFinder keys;
    GHashTable *chosen; /* From each value or tape that is to be stored, to its group. */
    LIST(Group *) groups;
} Storing;

static double rounds_of(const Node *index)
{
    const Node *extent = index->operands[0];
    return extent->op == IR_ROUNDS     ? ROUNDS_OF_ITERATE
           : extent->high < MAX_EXTENT ? (extent->low + extent->high) / 2
                                       : UNKNOWN_EXTENT;
}

/* Of computing `node` again when the indices in `slots` have changed. */
static double cost_of(const Node *node, Slots slots, GHashTable *seen)
{
    if (!node || !(node->free & slots) || node->op == IR_INDEX ||
        !g_hash_table_add(seen, (Node *)node))
        return 0;
    if (is_known_to_host(node))
        return 1;
    Op op = node->op;
    double cost = op == IR_DIV || op == IR_SQRT                                 ? 4
                  : op == IR_EXP || op == IR_LOG                                ? 16
                  : op_table[op].traits & KINKED                                ? 1
                  : op_table[op].signature == SIGNATURE_REAL || op == IR_EXTERN ? 60
                                                                                : 1;
    Slots inside = slots | (ir_binds_index(node) ? SLOT(node->operands[0]->tag) : 0);
    for (int k = 0; k < 3; k++)
        cost += cost_of(node->operands[k], inside, seen);
    return ir_binds_index(node) ? cost * rounds_of(node->operands[0]) : cost;
}

/* Each member of a team fills its own array. */
static bool is_worth_storing(Storing *storing, Node *node, double evaluations)
{
    const Keys fewest = fewest_keys(&storing->keys, node), *keys = &fewest;
    double length = combinations(keys), saved = 1 - length * storing->layout->team / evaluations;
    if (keys->are_too_many || keys->count > MOST_STORED_KEYS || keys->reads_lanes ||
        !(saved > 0.3) || reads_any_state(node))
        return false;
    if (node->op == IR_TAPE)
        return node->operands[0]->operands[0] == node->operands[2] &&
               length * ir_constant_value(node->operands[2]) <= LONGEST_TAPE;
    if (node->type != TYPE_REAL || length > LONGEST_ARRAY)
        return false;
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    bool is_in_turn = keys->count == 1 && keys->items[0]->op == IR_INDEX;
    return saved * cost_of(node, node->free, seen) > (is_in_turn ? LOAD_COST : GATHER_COST);
}

static void choose(Storing *storing, Node *node)
{
    const Keys fewest = fewest_keys(&storing->keys, node), *keys = &fewest;
    Group *group = nullptr;
    EACH_ITEM (Group *, known, storing->groups)
        if (memcmp((*known)->keys.items, keys->items, sizeof keys->items) == 0)
            group = *known;
    if (!group) {
        group = NEW(storing->ir->arena, Group);
        group->keys = *keys;
        PUSH(storing->ir->arena, storing->groups, group);
    }
    if (g_hash_table_insert(storing->chosen, node, group) && node->op != IR_TAPE)
        PUSH(storing->ir->arena, group->values, node);
}

/* A loop, or the routine itself, as the emitter will nest them. */
typedef struct Nest {
    struct Nest *outer;
    Slots slot;
    double evaluations;
    bool has_lanes;
    GHashTable *seen, *inner[2]; /* Those are by index: reductions over one share a loop. */
} Nest;

static Nest *nest_in(Storing *storing, Nest *outer, const Node *index, bool is_wide)
{
    Arena *arena = storing->ir->arena;
    Nest *nest = outer ? g_hash_table_lookup(outer->inner[is_wide], index) : nullptr;
    if (nest)
        return nest;
    nest = NEW(arena, Nest);
    *nest = (Nest){
        outer, .evaluations = 1, .seen = arena_map(arena), {arena_map(arena), arena_map(arena)}};
    if (!outer)
        return nest;
    nest->slot = SLOT(index->tag);
    nest->evaluations = outer->evaluations * rounds_of(index);
    nest->has_lanes = is_wide || outer->has_lanes;
    g_hash_table_insert(outer->inner[is_wide], (Node *)index, nest);
    return nest;
}

/* An array is filled by vectors, which also pays beside a loop that has none, such as a recurrence.
 */
static double effort_in(const Storing *storing, const Nest *nest)
{
    return nest->evaluations *
           (storing->layout->width > 1 && !nest->has_lanes ? SCALAR_SLOWNESS : 1);
}

static bool runs_in_lanes(const Node *binder)
{
    return is_wide_reduction(binder) || (binder->op == IR_TAPE && is_array(binder));
}

static void search(Storing *storing, Nest *nest, Node *node)
{
    if (!node || is_known_to_host(node))
        return;
    while (nest->outer && !(node->free & nest->slot))
        nest = nest->outer;
    if (!g_hash_table_add(nest->seen, node))
        return;
    if (node->free &&
        is_worth_storing(storing, node,
                         node->op == IR_TAPE ? nest->evaluations : effort_in(storing, nest))) {
        choose(storing, node);
        return;
    }
    Nest *inside = ir_binds_index(node)
                       ? nest_in(storing, nest, node->operands[0], runs_in_lanes(node))
                       : nest;
    /* The products in J'J are as cheap to compute as to load, and there are many more of them. */
    bool has_factors = node->op == IR_SUM && node->operands[1]->op == IR_MUL;
    for (int k = 0; k < 3; k++)
        if (k != 1 || !has_factors)
            search(storing, inside, node->operands[k]);
    for (int k = 0; k < 2 && has_factors; k++)
        search(storing, inside, node->operands[1]->operands[k]);
}

static void search_steps(Storing *storing, Nest *nest, Steps steps)
{
    EACH_ITEM (Step *, item, steps) {
        const Step *step = *item;
        Nest *inside = step->index ? nest_in(storing, nest, step->index,
                                             step->kind == LOOP_WIDE || step->kind == LOOP_LANES)
                                   : nest;
        for (int k = 0; k < 3; k++)
            search(storing, nest, step->operands[k]);
        search(storing, inside, step->condition);
        search_steps(storing, inside, step->body);
    }
}

static Node *read_array(Rewrite *self, Group *group, const Node *value)
{
    Ir *ir = self->ir;
    if (!group->array) {
        Node *position =
            ir_index(ir, SPARE_SLOT, ir_integer(ir, (int64_t)combinations(&group->keys)));
        Rewrite *placing = placing_create(ir, &group->keys, position);
        Nodes values = {};
        EACH_ITEM (Node *, each, group->values)
            PUSH(ir->arena, values, rewrite(placing, *each));
        group->array = ir_array(ir, position, values);
    }
    int part = 1;
    while (group->values.items[part - 1] != value)
        part++;
    Node *tape = loop_sibling(ir, group->array, IR_TAPE, part);
    tape->hint = value->hint ? value->hint : "stored";
    return ir_element(ir, tape, position_of(self, &group->keys));
}

/* One long loop that runs a short one for each position in turn. */
typedef struct {
    Ir *ir;
    Parts parts; /* Of the short one. */
    Node *round, *step, *first;
} Series;

static Node *read_series(void *context, const Node *state, Node *position)
{
    const Series *series = context;
    Ir *ir = series->ir;
    Node *own = ir_make(ir, IR_STATE, state->type, state->tag, series->round, nullptr, nullptr);
    if (position)
        return ir_earlier(ir, own, ir_binary(ir, IR_ADD, series->first, position));
    return ir_select(ir, ir_binary(ir, IR_EQ, series->step, ir_integer(ir, 0)),
                     series->parts.items[state_part(state)].start, own);
}

static Node *read_long_tape(Rewrite *self, const Keys *keys, Node *element)
{
    Ir *ir = self->ir;
    Node *tape = element->operands[0], *length = tape->operands[2];
    Node *room = ir_binary(ir, IR_MUL, ir_integer(ir, (int64_t)combinations(keys)), length);
    Node *round = ir_index(ir, SPARE_SLOT, room);
    Node *position = ir_binary(ir, IR_QUOTIENT, round, length);
    tape = rewrite(placing_create(ir, keys, position), tape);
    if (ir->is_too_large)
        return element;
    Series series = {ir, loop_parts(ir->arena, tape), round, ir_binary(ir, IR_MOD, round, length),
                     ir_binary(ir, IR_MUL, position, length)};
    Parts parts = {};
    EACH_ITEM (Part, part, series.parts)
        PUSH(ir->arena, parts,
             (Part){ir_convert(ir, ir_bool(ir, false), part->start->type),
                    in_round(ir, tape, part->next, series.step, read_series, &series)});
    Node *first = ir_binary(ir, IR_MUL, position_of(self, keys), length);
    return ir_element(ir, ir_loop(ir, IR_TAPE, round, parts, room, (int)tape->tag),
                      ir_binary(ir, IR_ADD, first, rewrite(self, element->operands[1])));
}

static Node *store_rule(Rewrite *self, Node *node)
{
    Storing *storing = self->context;
    Group *group = g_hash_table_lookup(storing->chosen, node);
    if (group)
        return read_array(self, group, node);
    group =
        node->op == IR_ELEMENT ? g_hash_table_lookup(storing->chosen, node->operands[0]) : nullptr;
    return group ? read_long_tape(self, &group->keys, node) : rewrite_operands(self, node);
}

void store_arrays(Ir *ir, Routine *routine, const Layout *layout)
{
    /* An array's own elements can read others that are worth storing. */
    for (int depth = 0; depth < DEEPEST_ARRAYS; depth++) {
        Storing storing = {
            ir, layout, {ir, LONGEST_ARRAY, arena_map(ir->arena)}, .chosen = arena_map(ir->arena)};
        search_steps(&storing, nest_in(&storing, nullptr, nullptr, false), routine->steps);
        if (!storing.groups.count)
            return;
        rewrite_steps(rewrite_create(ir, store_rule, &storing), routine->steps);
    }
}
