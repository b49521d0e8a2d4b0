/* If a value's keys take far fewer values than the loops around it have rounds, it is computed once
 * for each of them. */
#include "plan/arrays.h"

#include "ir/iterate.h"
#include "plan/keys.h"
#include "plan/nests.h"

#include <string.h>

enum {
    MOST_STORED_KEYS = 3,
    LONGEST_ARRAY = 1 << 14,
    LONGEST_TAPE = 1 << 22,
    DEEPEST_ARRAYS = 3,
    /* In plain operations. */
    SCALAR_SLOWNESS = 6, /* Beside a lane of a vector. */
    LOAD_COST = 6,
    GATHER_COST = 24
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
    bool fills_by_vectors;
    GHashTable *chosen; /* From each value or tape that is to be stored, to its group. */
    LIST(Group *) groups;
} Storing;

/* Of computing `node` again when the indices in `slots` have changed. */
static double cost_of(const Node *node, Slots slots, GHashTable *seen)
{
    if (!node || !(node->free & slots) || node->op == IR_INDEX ||
        !g_hash_table_add(seen, (Node *)node))
        return 0;
    if (is_known_to_host(node))
        return 1;
    double cost = operation_cost(node->op);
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

/* An array is filled by vectors, which also pays beside a loop that has none, such as a recurrence.
 */
static double effort_in(const Storing *storing, const Nest *nest)
{
    return nest->evaluations * (storing->fills_by_vectors && !nest->lanes ? SCALAR_SLOWNESS : 1);
}

static bool search(void *context, const Nest *nest, Node *node)
{
    Storing *storing = context;
    double evaluations = node->op == IR_TAPE ? nest->evaluations : effort_in(storing, nest);
    if (!node->free || !is_worth_storing(storing, node, evaluations))
        return true;
    choose(storing, node);
    return false;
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
        Storing storing = {ir,
                           layout,
                           {ir, LONGEST_ARRAY, arena_map(ir->arena)},
                           layout->width > 1 && !runs_abreast(layout, routine),
                           .chosen = arena_map(ir->arena)};
        visit_nests(ir->arena, routine->steps, (NestVisitor){search, .context = &storing});
        if (!storing.groups.count)
            return;
        rewrite_steps(rewrite_create(ir, store_rule, &storing), routine->steps);
    }
}
