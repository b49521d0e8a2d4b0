/* Writes the loops of reductions. Those over one index share a loop, unless one needs another. */
#include "emit/writer.h"

static bool can_share_loop(const Node *a, const Node *b)
{
    return ir_is_reduction(b) && a->operands[0] == b->operands[0] && a->free == b->free &&
           is_wide_reduction(a) == is_wide_reduction(b);
}

typedef struct {
    Writer *writer;
    Scope *scope;
    const Node *like;
    GHashTable *known;
} Waiting;

/* A reduction under `node` that must be finished before a loop like `like` can compute `node`. */
static Node *waits_for(Waiting *waiting, Node *node)
{
    void *blocker = nullptr;
    if (g_hash_table_lookup_extended(waiting->known, node, nullptr, &blocker))
        return blocker;
    for (int k = 0; k < op_table[node->op].operands && !blocker; k++) {
        Node *operand = node->operands[k];
        const Scope *home = operand->free ? waiting->scope : home_of(waiting->scope, operand);
        if (g_hash_table_contains(home->names, operand))
            continue;
        bool blocks = can_share_loop(waiting->like, operand) ||
                      g_hash_table_contains(waiting->writer->in_progress, operand);
        blocker = blocks ? operand : waits_for(waiting, operand);
    }
    g_hash_table_insert(waiting->known, node, blocker);
    return blocker;
}

Nodes loop_mates(Writer *writer, Scope *scope, const Node *reduction)
{
    g_autoptr(GHashTable) known = g_hash_table_new(nullptr, nullptr);
    Waiting waiting = {writer, scope, reduction, known};
    Nodes mates = {};
    EACH_ITEM (Node *, item, scope->reductions)
        if (can_share_loop(reduction, *item) && !g_hash_table_contains(scope->names, *item) &&
            !g_hash_table_contains(writer->in_progress, *item) && !waits_for(&waiting, *item))
            PUSH(writer->arena, mates, *item);
    return mates;
}

static Accumulator declare_accumulator(Writer *writer, Scope *scope, Node *node)
{
    bool has_lanes =
        !writer->has_no_team && is_wide_reduction(node) && writer->emission->layout->width > 1;
    Accumulator accumulator = {node, has_lanes || is_vector(scope, node),
                               .total = new_name(writer, node->hint, "total")};
    Node *neutral = ir_neutral(writer->ir, node->op, node->operands[1]->type);
    const char *whole = accumulator.is_vector ? "integers" : "long";
    write_line(scope, "%s %s = %s;",
               neutral->type == TYPE_REAL ? spell_type(neutral, accumulator.is_vector) : whole,
               accumulator.total, spell(writer, scope, neutral).text);
    if (node->op == IR_ARGMIN || node->op == IR_ARGMAX) {
        accumulator.position = new_name(writer, node->hint, "position");
        write_line(scope, "%s %s = -1;", whole, accumulator.position);
    }
    return accumulator;
}

static void write_element(Writer *writer, Scope *loop, Accumulator *accumulator)
{
    Node *node = accumulator->node, *index = node->operands[0], *condition = node->operands[2];
    if (is_vector(loop->parent, index->operands[0])) /* The loop runs as far as its longest lane. */
        condition = ir_binary(writer->ir, IR_AND,
                              ir_binary(writer->ir, IR_LT, index, index->operands[0]), condition);
    if (!ir_is_constant(condition, true))
        accumulator->condition = write_as(writer, loop, condition, accumulator->is_vector).text;
    accumulator->element = write_as(writer, loop, node->operands[1], accumulator->is_vector).text;
}

static void assign(Writer *writer, Scope *scope, const Accumulator *accumulator, const char *target,
                   Type type, const char *value)
{
    if (accumulator->is_vector && accumulator->condition)
        value =
            spell_choice(writer, TEXT("(%s)", accumulator->condition), true, type, value, target);
    write_line(scope, "%s = %s;", target, value);
}

static void accumulate(Writer *writer, Scope *scope, const Accumulator *accumulator)
{
    Op combiner = ir_combiner(accumulator->node->op);
    Type type = accumulator->node->operands[1]->type;
    const char *total = accumulator->total, *element = accumulator->element;
    if (accumulator->position) {
        const char *position = accumulator->position;
        const char *is_better = TEXT("(%s) %s %s", element, combiner == IR_MIN ? "<" : ">", total);
        if (accumulator->is_vector)
            is_better = TEXT("to_integers(%s)", is_better);
        assign(writer, scope, accumulator, position, TYPE_INTEGER,
               TEXT("((%s < 0) | (%s) ? (long)%s : %s)", position, is_better,
                    binder_of(scope, accumulator->node->operands[0]->tag)->counter, position));
    }
    if (combiner == IR_ADD && !(accumulator->is_vector && accumulator->condition))
        write_line(scope, "%s += %s;", total, element);
    else
        assign(writer, scope, accumulator, total, type,
               fill_in(writer->arena, op_table[combiner].spelling,
                       (const char *[]){total, TEXT("(%s)", element)}));
}

/* Scalars with one condition share an `if`. */
static void accumulate_all(Writer *writer, Scope *loop, const Accumulator *accumulators, int count)
{
    for (int first = 0, last; first < count; first = last) {
        const char *condition =
            accumulators[first].is_vector ? nullptr : accumulators[first].condition;
        Scope *scope = condition ? open_scope(writer, loop, nullptr) : loop;
        for (last = first; last < count && g_strcmp0(accumulators[last].condition,
                                                     accumulators[first].condition) == 0;
             last++)
            accumulate(writer, scope, &accumulators[last]);
        if (condition)
            close_scope(scope, TEXT("if (%s)", condition));
    }
}

void finish_loop(Writer *writer, Scope *loop, Nodes mates, LoopKind kind)
{
    Scope *scope = loop->parent;
    EACH_ITEM (Node *, mate, mates)
        g_hash_table_add(writer->in_progress, *mate);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    EACH_ITEM (Node *, mate, mates)
        for (int k = 1; k < 3; k++)
            find_reductions(writer, loop, (*mate)->operands[k], 0, seen);
    Accumulator *accumulators = NEW_ARRAY(writer->arena, Accumulator, mates.count);
    for (int k = 0; k < mates.count; k++)
        accumulators[k] = declare_accumulator(writer, scope, mates.items[k]);
    for (int k = 0; k < mates.count; k++)
        write_element(writer, loop, &accumulators[k]);
    accumulate_all(writer, loop, accumulators, mates.count);
    if (kind == LOOP_WIDE || (loop->is_abreast && mates.count && is_wide_reduction(mates.items[0])))
        sum_in_blocks(writer, loop, accumulators, mates.count);
    close_loop(writer, loop, kind);
    name_totals(writer, scope, accumulators, mates.count, kind);
}

const char *write_reduction(Writer *writer, Scope *scope, Node *node)
{
    while (!g_hash_table_contains(scope->names, node)) {
        Nodes mates = loop_mates(writer, scope, node);
        if (!mates.count)
            PUSH(writer->arena, mates, node);
        LoopKind kind = kind_of_reduction(writer, scope, mates);
        finish_loop(writer, open_loop(writer, scope, node->operands[0], kind), mates, kind);
    }
    return g_hash_table_lookup(scope->names, node);
}
