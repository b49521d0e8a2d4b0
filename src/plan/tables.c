#include "plan/tables.h"

#include "ir/candidates.h"
#include "ir/iterate.h"
#include "plan/keys.h"

#include <math.h>

enum { LARGEST_GRID = 1 << 22, LARGEST_TABLES = 1 << 28 };

/* Below this share of its elements, a loop pays for reading them through a list. */
static constexpr double SPARSE = 0.75;

typedef struct {
    Model *model;
    GHashTable *lists; /* From a count of a condition to the positions that it keeps. */
    bool takes_rows;
} Compaction;

/* The k-th position where `condition` holds, as a function of a new index k. Or `index` itself if
 * that is everywhere, or null if a list is not worth having. */
static Node *kept_positions(Model *model, Node *index, Node *condition)
{
    Ir *ir = model->ir;
    int64_t extent = index->operands[0]->value.integer, count = 0;
    double *positions = arena_try_alloc(model->arena, (size_t)extent, sizeof *positions);
    for (int64_t k = 0; k < extent && positions; k++) {
        evaluator_set_index(model->evaluator, index, k);
        if (evaluate(model->evaluator, condition).integer)
            positions[count++] = (double)k;
    }
    if (count == extent)
        return index;
    if (count == 0 || (double)count > SPARSE * (double)extent)
        return nullptr;
    Input list = {.name = "kept", .is_shared = true, .is_integral = true, .length = count};
    Node *position =
        ir_make(ir, IR_SHARED_INPUT, TYPE_INTEGER, model_add_input(model, list, positions),
                ir_index(ir, (int)index->tag, ir_integer(ir, count)), nullptr, nullptr);
    return ir_binary(ir, IR_CHECKED, position, index->operands[0]);
}

static Node *compact_rule(Rewrite *self, Node *original)
{
    Ir *ir = self->ir;
    Compaction *compaction = self->context;
    Node *node = rewrite_operands(self, original), *index = node->operands[0];
    bool is_taken = compaction->takes_rows
                        ? ir_is_reduction(node) && node->type == TYPE_REAL && !reads_any_state(node)
                        : is_wide_reduction(node);
    if (!is_taken || is_known_to_host(node) || index->operands[0]->op != IR_CONSTANT)
        return node;
    Node *shared = ir_bool(ir, true), *rest = shared;
    Nodes clauses = ir_clauses(ir, node->operands[2], IR_AND);
    EACH_ITEM (Node *, clause, clauses) {
        Node **part =
            is_known_to_host(*clause) && !((*clause)->free & ~index->free) ? &shared : &rest;
        *part = ir_binary(ir, IR_AND, *part, *clause);
    }
    /* A condition on the index alone costs less than so long a list. */
    if (shared->op == IR_CONSTANT || (!shared->reads && index->high >= LARGEST_GRID))
        return node;
    Node *key = ir_sum(ir, index, ir_real(ir, 1), shared);
    if (!g_hash_table_contains(compaction->lists, key))
        g_hash_table_insert(compaction->lists, key,
                            kept_positions(compaction->model, index, shared));
    Node *position = g_hash_table_lookup(compaction->lists, key);
    if (!position)
        return node;
    /* The list may have been made for a reduction that binds another slot. */
    Node *listed = ir_free_index(position, __builtin_ctzll(position->free));
    Node *own = ir_index(ir, (int)index->tag, listed->operands[0]);
    position = ir_substitute(ir, position, listed, own);
    return ir_ternary(ir, node->op, own, ir_substitute(ir, node->operands[1], index, position),
                      ir_substitute(ir, rest, index, position));
}

Rewrite *compacting_create(Model *model, bool takes_rows)
{
    Compaction *compaction = NEW(model->arena, Compaction);
    *compaction = (Compaction){model, arena_map(model->arena), takes_rows};
    return rewrite_create(model->ir, compact_rule, compaction);
}

typedef struct {
    Model *model;
    Stages *stages;
    int padding;
    GHashTable *copies; /* From an input's first element to its first element in a table. */
    double most_work;
    GHashTable *efforts;
    KeyFinder keys;
} Tabulation;

typedef struct {
    double rounds;
    bool is_too_much; /* It, or something that it is computed from. */
    bool is_slow;     /* Likewise: a function or a loop. */
    double elements;
} Effort;

static double counted_rounds(const Node *index)
{
    const Node *extent = index ? index->operands[0] : nullptr;
    return extent && extent->op == IR_CONSTANT ? index->high + 1 : 1;
}

static Effort effort_of(const Tabulation *tabulation, Node *node)
{
    Effort *effort = g_hash_table_lookup(tabulation->efforts, node);
    if (effort)
        return *effort;
    effort = NEW(tabulation->model->arena, Effort);
    effort->rounds = 1;
    for (int k = 0; k < 3 && node->operands[k]; k++) {
        Effort part = effort_of(tabulation, node->operands[k]);
        effort->is_too_much |= part.is_too_much;
        effort->is_slow |= part.is_slow;
        if (node->operands[k]->free)
            effort->rounds = MAX(effort->rounds, part.rounds);
    }
    if (ir_binds_index(node))
        effort->rounds *= counted_rounds(node->operands[0]);
    effort->is_slow |= ir_binds_index(node) || op_table[node->op].signature == SIGNATURE_REAL;
    effort->elements = 1;
    for (Slots left = node->free; left; left &= left - 1)
        effort->elements *= counted_rounds(ir_free_index(node, __builtin_ctzll(left)));
    effort->is_too_much |= effort->rounds * effort->elements > tabulation->most_work;
    if (ir_is_reduction(node) && is_known_to_host(node) &&
        picks_one_of_many(node->operands[0], node->operands[1], node->operands[2]))
        *effort = (Effort){1, false, true, effort->elements};
    g_hash_table_insert(tabulation->efforts, node, effort);
    return *effort;
}

bool is_for_the_host(const Rewrite *tabulating, Node *node)
{
    const Tabulation *tabulation = tabulating->context;
    return is_known_to_host(node) &&
           (isinf(tabulation->most_work) || !effort_of(tabulation, node).is_too_much);
}

double rounds_within(const Rewrite *tabulating, Node *node)
{
    return effort_of(tabulating->context, node).rounds;
}

/* Returns where the new table starts. */
static int64_t reserve(Tabulation *tabulation, Type type, int64_t length, bool is_padded)
{
    GArray *table = type == TYPE_INTEGER ? tabulation->stages->integers : tabulation->stages->reals;
    int64_t start = table->len;
    if (start + length > LARGEST_TABLES)
        fail(tabulation->model->diagnostics, (Span){}, nullptr,
             "the data that all problems share, and what is computed from them, come to over %d "
             "numbers",
             LARGEST_TABLES);
    g_array_set_size(table, (guint)(start + length + (is_padded ? tabulation->padding : 0)));
    return start;
}

/* Evaluates `node` for every combination of `indices`, the first running fastest. */
static int64_t fill_table(Tabulation *tabulation, Node *node, Nodes indices, int64_t length)
{
    Evaluator *evaluator = tabulation->model->evaluator;
    int64_t start = reserve(tabulation, node->type, length, indices.count > 0);
    GArray *table =
        node->type == TYPE_INTEGER ? tabulation->stages->integers : tabulation->stages->reals;
    Number *numbers = &g_array_index(table, Number, start);
    for (int64_t at = 0; at < length; at++) {
        int64_t rest = at;
        EACH_ITEM (Node *, index, indices) {
            int64_t extent = (*index)->operands[0]->value.integer;
            evaluator_set_index(evaluator, *index, rest % extent);
            rest /= extent;
        }
        numbers[at] = node->type == TYPE_INTEGER ? evaluate(evaluator, node)
                                                 : (Number){.real = evaluate_real(evaluator, node)};
    }
    for (int64_t at = length; at < table->len - start; at++)
        numbers[at] = numbers[length - 1];
    return start;
}

static Node *table_read(Ir *ir, const Node *like, int64_t start, Node *offset)
{
    Node *read =
        ir_make(ir, IR_TABLE, MAX(like->type, TYPE_INTEGER), start, offset, nullptr, nullptr);
    if (like->type == TYPE_BOOL)
        return ir_binary(ir, IR_NE,
                         ir_make(ir, IR_TABLE, TYPE_REAL, start, offset, nullptr, nullptr),
                         ir_real(ir, 0));
    read->hint = like->hint;
    return read;
}

/* Null if an index has no constant extent, if only a loop knows the value, or if the table would be
 * much larger than the data. */
static Node *tabulate(Tabulation *tabulation, Node *node)
{
    Ir *ir = tabulation->model->ir;
    Nodes indices = {};
    Node *offset = ir_integer(ir, 0);
    int64_t length = 1;
    for (Slots left = node->free; left; left &= left - 1) {
        Node *index = ir_free_index(node, __builtin_ctzll(left)), *extent = index->operands[0];
        if (extent->op != IR_CONSTANT || extent->value.integer < 1 || reads_state(node, index->tag))
            return nullptr;
        offset =
            ir_binary(ir, IR_ADD, offset, ir_binary(ir, IR_MUL, ir_integer(ir, length), index));
        length *= extent->value.integer;
        if (length > LARGEST_GRID && (indices.count || !node->reads))
            return nullptr;
        PUSH(ir->arena, indices, index);
    }
    return table_read(ir, node, fill_table(tabulation, node, indices, length), offset);
}

/* For subscripts that only the kernel knows, of shared data or of a tape computed from them. */
static Node *read_whole_array(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    Tabulation *tabulation = self->context;
    Node *tape = node->op == IR_ELEMENT ? node->operands[0] : nullptr;
    int64_t length =
        tape ? tape->operands[2]->value.integer : tabulation->model->inputs.items[node->tag].length;
    Node *index = ir_index(ir, 0, ir_integer(ir, length));
    Node *element = tape ? ir_rebuild(ir, node, (Node *[]){tape, index, nullptr})
                         : ir_make(ir, node->op, node->type, node->tag, index, nullptr, nullptr);
    Node *copy = g_hash_table_lookup(tabulation->copies, element);
    if (!copy) {
        copy = table_read(ir, node, fill_table(tabulation, element, (Nodes){&index, 1}, length),
                          index);
        g_hash_table_insert(tabulation->copies, element, copy);
    }
    return ir_substitute(ir, copy, index, rewrite(self, node->operands[tape != nullptr]));
}

Node *rewrite_factors(Rewrite *self, Node *body)
{
    return body->op == IR_MUL ? rewrite_operands(self, body) : rewrite(self, body);
}

/* Whether it adds a plain subscript to an address that is looked up, as A[group[i], k] does. */
static bool steps_along_row(const Node *node)
{
    if (node->op != IR_ADD || node->type != TYPE_INTEGER)
        return false;
    const Node *a = node->operands[0], *b = node->operands[1];
    return (a->free && !a->reads) || (b->free && !b->reads) ||
           (a->op == IR_CONSTANT && steps_along_row(b));
}

/* A flow's kernels wait for memory, so a long table must save more than it costs to read. */
static Node *tabulate_for_flow(Rewrite *self, Node *node)
{
    enum { LONG_TABLE = 1 << 16 };
    Tabulation *tabulation = self->context;
    Effort effort = effort_of(tabulation, node);
    if (effort.elements < LONG_TABLE)
        return tabulate(tabulation, node);
    if ((!node->reads && !effort.is_slow) || steps_along_row(node))
        return nullptr;
    Keys keys = fewest_keys(&tabulation->keys, node);
    if (keys.are_too_many || keys.items[0] == node || 16 * combinations(&keys) > effort.elements ||
        reads_any_state(node))
        return tabulate(tabulation, node);
    Ir *ir = self->ir;
    Node *row = ir_index(ir, SPARE_SLOT, ir_integer(ir, (int64_t)combinations(&keys)));
    Node *read = tabulate(tabulation, rewrite(placing_create(ir, &keys, row), node));
    return read ? ir_substitute(ir, read, row, position_of(self, &keys)) : nullptr;
}

static Node *tabulate_rule(Rewrite *self, Node *node)
{
    /* Arithmetic on indices alone makes addresses, whose form shows which loads are contiguous. */
    bool is_address = node->type == TYPE_INTEGER && !node->reads && !ir_binds_index(node);
    Tabulation *tabulation = self->context;
    Node *read = nullptr;
    if (!is_address && node->op != IR_INDEX && ir_is_number(node) && is_for_the_host(self, node))
        read = isinf(tabulation->most_work) ? tabulate(tabulation, node)
                                            : tabulate_for_flow(self, node);
    if (read)
        return read;
    const Node *tape = node->op == IR_ELEMENT ? node->operands[0] : nullptr;
    if (node->op == IR_SHARED_INPUT || (tape && !tape->free && is_known_to_host(tape)))
        return read_whole_array(self, node);
    if (node->op != IR_SUM)
        return rewrite_operands(self, node);
    Node *operands[3] = {rewrite(self, node->operands[0]), rewrite_factors(self, node->operands[1]),
                         rewrite(self, node->operands[2])};
    return ir_rebuild(self->ir, node, operands);
}

Rewrite *tabulating_create(Model *model, Stages *stages, int padding, double most_work)
{
    Tabulation *tabulation = NEW(model->arena, Tabulation);
    *tabulation = (Tabulation){model,
                               stages,
                               padding,
                               arena_map(model->arena),
                               most_work,
                               arena_map(model->arena),
                               {model->ir, MAX_EXTENT, arena_map(model->arena)}};
    return rewrite_create(model->ir, tabulate_rule, tabulation);
}
