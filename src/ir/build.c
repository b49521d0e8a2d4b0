/* Builds nodes: types them, has them simplified, and merges equal ones. */
#include "ir/hartley.h"
#include "ir/ir.h"
#include "ir/rewrite.h"
#include "ir/simplify.h"

#include <math.h>
#include <string.h>

const OpInfo op_table[IR_OP_COUNT] = {
#define OPERATION(NAME, name, operands, signature, traits, spelling, ...)                          \
    {#NAME, name, operands, SIGNATURE_##signature, traits, spelling},
#define FORM(NAME, operands) {#NAME, nullptr, operands, SIGNATURE_FORM, 0, nullptr},
#include "ir/operations.def"
};

static guint hash_node(const void *key)
{
    const Node *node = key;
    uint64_t hash = (uint64_t)node->tag ^ ((uint64_t)node->op << 8 | node->type);
    for (int k = 0; k < 3; k++)
        hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15U + (uintptr_t)node->operands[k];
    return (guint)(hash ^ hash >> 32);
}

static gboolean equal_nodes(const void *first, const void *second)
{
    const Node *a = first, *b = second;
    return a->op == b->op && a->type == b->type && a->tag == b->tag &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

Ir *ir_create(Arena *arena)
{
    Ir *ir = NEW(arena, Ir);
    ir->arena = arena;
    ir->nodes = arena_own(arena, g_hash_table_new(hash_node, equal_nodes),
                          (GDestroyNotify)g_hash_table_unref);
    return ir;
}

/* The analyser cannot see that the table gives each operation its operands. */
// NOLINTBEGIN(clang-analyzer-core.NullDereference)
static void convert_operands(Ir *ir, Node *node, int first, Type at_least)
{
    Type type = at_least;
    for (int k = first; k < op_table[node->op].operands; k++)
        type = MAX(type, node->operands[k]->type);
    for (int k = first; k < op_table[node->op].operands; k++)
        node->operands[k] = ir_convert(ir, node->operands[k], type);
    node->type = type;
}

static void assign_form_type(Ir *ir, Node *node)
{
    if (node->op == IR_SELECT) {
        convert_operands(ir, node, 1, TYPE_BOOL);
    } else if (ir_is_reduction(node)) {
        Node **body = &node->operands[1];
        *body = ir_convert(ir, *body, TYPE_INTEGER);
        node->type = node->op == IR_ARGMIN || node->op == IR_ARGMAX ? TYPE_INTEGER : (*body)->type;
    } else if (ir_is_annotation(node)) {
        node->type = node->operands[0]->type;
    } else if (node->op == IR_TO_INTEGER || node->op == IR_CHECKED) {
        node->type = TYPE_INTEGER;
    }
}

static void assign_type(Ir *ir, Node *node)
{
    switch (op_table[node->op].signature) {
    case SIGNATURE_FORM:
        assign_form_type(ir, node);
        break;
    case SIGNATURE_REAL:
        convert_operands(ir, node, 0, TYPE_REAL);
        break;
    case SIGNATURE_NUMERIC:
        convert_operands(ir, node, 0, TYPE_INTEGER);
        break;
    case SIGNATURE_COMPARISON:
        convert_operands(ir, node, 0, TYPE_INTEGER);
        node->type = TYPE_BOOL;
        break;
    case SIGNATURE_LOGICAL:
        node->type = TYPE_BOOL;
        break;
    }
}

static unsigned own_reads(const Ir *ir, const Node *node)
{
    switch (node->op) {
    case IR_HARTLEY:
        return is_transformed_on_device(ir, node) ? READS_PROBLEM : READS_SHARED;
    case IR_STATE:
    case IR_EARLIER:
        return node->tag % 2 ? READS_PARAMETERS : 0;
    case IR_ITERATE:
    case IR_TAPE:
        return node->operands[2]->type == TYPE_INTEGER &&
                       node->operands[2]->low > IR_LONGEST_HOST_TAPE
                   ? READS_PROBLEM
                   : 0;
    case IR_TEMPORARY:
        return READS_PROBLEM | (node->tag % 2 ? READS_PARAMETERS : 0);
    case IR_SHARED_INPUT:
    case IR_TABLE:
        return READS_SHARED;
    case IR_SIZE:
    case IR_PROBLEM_INPUT:
    case IR_DRAWN:
    case IR_STORED:
    case IR_CACHED:
    case IR_VARIABLE:
    case IR_EXTERN: /* Only the kernel has linked functions, and lanes. */
    case IR_IS_LIVE:
        return READS_PROBLEM;
    case IR_PARAMETER:
    case IR_COORDINATE:
    case IR_KNOWN_COST:
    case IR_START_NUMBER:
    case IR_PENALTY:
    case IR_RANDOM: /* Like a parameter, it changes from draw to draw. */
        return READS_PARAMETERS;
    default:
        return 0;
    }
}

static void inherit(const Ir *ir, Node *node)
{
    node->reads = own_reads(ir, node);
    for (int k = 0; k < op_table[node->op].operands; k++) {
        node->reads |= node->operands[k]->reads;
        node->free |= node->operands[k]->free;
        node->depth = MAX(node->depth, node->operands[k]->depth + 1);
    }
    if (node->op == IR_INDEX)
        node->free |= SLOT(node->tag);
    if (ir_binds_index(node))
        node->free &= ~SLOT(node->operands[0]->tag);
    bound_range(node);
}

/* Constants come first in a product, and otherwise older nodes. */
static void order_operands(Node *node)
{
    Node *a = node->operands[0], *b = node->operands[1];
    bool a_is_constant = a->op == IR_CONSTANT, b_is_constant = b->op == IR_CONSTANT;
    if (a_is_constant == b_is_constant ? b->id < a->id : b_is_constant) {
        node->operands[0] = b;
        node->operands[1] = a;
    }
}

// NOLINTEND(clang-analyzer-core.NullDereference)

static Node *rebind_lowest_slot(Ir *ir, const Node *reduction)
{
    Node *index = reduction->operands[0];
    int slot = ir_lowest_slot_outside(reduction->free);
    if (slot == index->tag)
        return nullptr;
    Node *renamed = ir_index(ir, slot, index->operands[0]);
    return ir_make(ir, reduction->op, reduction->type, reduction->tag, renamed,
                   ir_substitute(ir, reduction->operands[1], index, renamed),
                   ir_substitute(ir, reduction->operands[2], index, renamed));
}

Node *ir_make(Ir *ir, Op op, Type type, int64_t tag, Node *a, Node *b, Node *c)
{
    Node node = {.op = op, .type = type, .tag = tag, .operands = {a, b, c}};
    assign_type(ir, &node);
    if (op_table[op].traits & COMMUTES)
        order_operands(&node);
    Node *found = g_hash_table_lookup(ir->nodes, &node);
    if (found)
        return found;

    inherit(ir, &node);
    ir->is_too_large |= ir->count >= IR_MAX_NODES || node.depth > IR_MAX_DEPTH;
    if (ir->is_too_large && op != IR_CONSTANT && op != IR_INDEX)
        return ir_make(ir, IR_CONSTANT, node.type, 0, nullptr, nullptr, nullptr);
    found = simplify(ir, &node);
    if (!found && ir_binds_index(&node))
        found = rebind_lowest_slot(ir, &node);
    if (found)
        return found;

    Node *added = NEW(ir->arena, Node);
    *added = node;
    added->id = ir->count++;
    g_hash_table_add(ir->nodes, added);
    return added;
}

Node *ir_real(Ir *ir, double value)
{
    return ir_make(ir, IR_CONSTANT, TYPE_REAL, (Number){.real = value}.integer, nullptr, nullptr,
                   nullptr);
}

Node *ir_integer(Ir *ir, int64_t value)
{
    return ir_make(ir, IR_CONSTANT, TYPE_INTEGER, value, nullptr, nullptr, nullptr);
}

Node *ir_bool(Ir *ir, bool value)
{
    return ir_make(ir, IR_CONSTANT, TYPE_BOOL, value, nullptr, nullptr, nullptr);
}

Node *ir_unary(Ir *ir, Op op, Node *a)
{
    return ir_ternary(ir, op, a, nullptr, nullptr);
}

Node *ir_binary(Ir *ir, Op op, Node *a, Node *b)
{
    return ir_ternary(ir, op, a, b, nullptr);
}

Node *ir_ternary(Ir *ir, Op op, Node *a, Node *b, Node *c)
{
    return ir_make(ir, op, TYPE_REAL, 0, a, b, c);
}

Node *ir_select(Ir *ir, Node *condition, Node *if_true, Node *if_false)
{
    return ir_ternary(ir, IR_SELECT, condition, if_true, if_false);
}

Node *ir_index(Ir *ir, int slot, Node *extent)
{
    return ir_make(ir, IR_INDEX, TYPE_INTEGER, slot, extent, nullptr, nullptr);
}

static Node *pick_between(Ir *ir, Node *const *items, int first, int last, Node *index)
{
    if (last - first == 1)
        return items[first];
    int middle = (first + last) / 2;
    return ir_select(ir, ir_binary(ir, IR_LT, index, ir_integer(ir, middle)),
                     pick_between(ir, items, first, middle, index),
                     pick_between(ir, items, middle, last, index));
}

Node *ir_pick(Ir *ir, Node *const *items, int count, Node *index)
{
    return index->op == IR_CONSTANT ? items[CLAMP(index->value.integer, 0, count - 1)]
                                    : pick_between(ir, items, 0, count, index);
}

Node *ir_pair(Ir *ir, Node *first, Node *second)
{
    return ir_make(ir, IR_PAIR, TYPE_BOOL, 0, first, second, nullptr);
}

Node *ir_variable(Ir *ir, const char *text, Type type, Node *anchor)
{
    return ir_make(ir, IR_VARIABLE, type, g_quark_from_string(text), anchor, nullptr, nullptr);
}

Node *ir_convert(Ir *ir, Node *node, Type type)
{
    if (node->type >= type)
        return node;
    if (node->type == TYPE_INTEGER)
        return ir_unary(ir, IR_TO_REAL, node);
    return ir_select(ir, node, ir_convert(ir, ir_integer(ir, 1), type), ir_integer(ir, 0));
}

Node *ir_rebuild(Ir *ir, Node *node, Node *const *operands)
{
    if (memcmp(operands, node->operands, sizeof node->operands) == 0)
        return node;
    Node *rebuilt =
        ir_make(ir, node->op, node->type, node->tag, operands[0], operands[1], operands[2]);
    if (!rebuilt->hint)
        rebuilt->hint = node->hint;
    return rebuilt;
}

Node *ir_sum(Ir *ir, Node *index, Node *body, Node *condition)
{
    return index ? ir_ternary(ir, IR_SUM, index, body, condition)
                 : ir_select(ir, condition, body, ir_integer(ir, 0));
}

Node *ir_any(Ir *ir, Node *index, Node *condition)
{
    return ir_binary(ir, IR_LT, ir_real(ir, 0), ir_sum(ir, index, ir_real(ir, 1), condition));
}

Node *ir_is_nan(Ir *ir, Node *node)
{
    return ir_binary(ir, IR_NE, node, node);
}

Node *ir_is_finite(Ir *ir, Node *node)
{
    if (node->type != TYPE_REAL || node->op == IR_TO_REAL)
        return ir_bool(ir, true);
    return ir_binary(ir, IR_LT, ir_unary(ir, IR_ABS, node), ir_real(ir, INFINITY));
}

Node *ir_is_not_finite(Ir *ir, Node *node)
{
    return ir_unary(ir, IR_NOT, ir_is_finite(ir, node));
}

Number neutral_value(Op reduction, Type type)
{
    Op combiner = ir_combiner(reduction);
    bool is_real = type == TYPE_REAL;
    if (combiner == IR_ADD || combiner == IR_MUL)
        return is_real ? (Number){.real = combiner == IR_MUL}
                       : (Number){.integer = combiner == IR_MUL};
    int sign = combiner == IR_MIN ? 1 : -1;
    return is_real ? (Number){.real = sign * (double)INFINITY}
                   : (Number){.integer = sign * INT64_MAX};
}

Node *ir_neutral(Ir *ir, Op reduction, Type type)
{
    return ir_make(ir, IR_CONSTANT, MAX(type, TYPE_INTEGER), neutral_value(reduction, type).integer,
                   nullptr, nullptr, nullptr);
}

Op ir_combiner(Op reduction)
{
    static const Op combiners[] = {IR_ADD, IR_MUL, IR_MIN, IR_MAX, IR_MIN, IR_MAX};
    return combiners[reduction - IR_SUM];
}

double ir_constant_value(const Node *node)
{
    return node->type == TYPE_REAL ? node->value.real : (double)node->value.integer;
}

bool ir_reads_parameters(const Node *node)
{
    return node && (node->reads & READS_PARAMETERS);
}

bool ir_is_constant(const Node *node, double value)
{
    return node->op == IR_CONSTANT && ir_constant_value(node) == value;
}

bool ir_is_reduction(const Node *node)
{
    return node->op >= IR_SUM && node->op <= IR_ARGMAX;
}

bool ir_binds_index(const Node *node)
{
    return ir_is_reduction(node) || ir_is_loop(node) || node->op == IR_HARTLEY;
}

bool ir_is_loop(const Node *node)
{
    return node->op == IR_ITERATE || node->op == IR_TAPE;
}

bool ir_is_state(const Node *node)
{
    return node->op == IR_STATE || node->op == IR_EARLIER;
}

bool ir_is_number(const Node *node)
{
    return node->op != IR_PAIR && node->op != IR_TAPE && node->op != IR_HARTLEY;
}

bool ir_is_annotation(const Node *node)
{
    return node->op >= IR_NEEDING && node->op <= IR_SLOPE;
}

int ir_lowest_slot_outside(Slots taken)
{
    return __builtin_ctzll(~taken);
}
