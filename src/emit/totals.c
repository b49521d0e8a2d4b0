/* Who runs the loop of a reduction, and how its parts become one total. */
#include "emit/writer.h"

/* A whole device must not wait while each member runs all of a long loop. Integers and positions
 * meet as doubles. */
static bool is_shared_singly(const Writer *writer, const Scope *scope, Nodes mates)
{
    const Node *extent = mates.items[0]->operands[0]->operands[0];
    bool is_shared = spans_groups(writer->emission->layout) && writer->emission->model->is_double &&
                     !scope->is_divided && !is_vector(scope, mates.items[0]) &&
                     extent->op == IR_CONSTANT && extent->value.integer >= LONG_LOOP;
    EACH_ITEM (Node *, mate, mates)
        is_shared &= (*mate)->type == TYPE_REAL ||
                     ((*mate)->type == TYPE_INTEGER && (*mate)->op != IR_PRODUCT);
    return is_shared;
}

LoopKind kind_of_reduction(const Writer *writer, const Scope *scope, Nodes mates)
{
    enum { TURNS_A_MEETING = 32 };
    const Layout *layout = writer->emission->layout;
    const Node *node = mates.items[0];
    if (writer->has_no_team)
        return LOOP_PLAIN;
    if (!is_wide_reduction(node))
        return is_shared_singly(writer, scope, mates) ? LOOP_TEAM : LOOP_PLAIN;
    bool is_short = node->operands[0]->operands[0]->high <= TURNS_A_MEETING * layout->width;
    return spans_groups(layout) && is_short ? LOOP_LANES : LOOP_WIDE;
}

/* Warps meet once for all of a loop's sums. Returns the array that has them, in order. */
static const char *write_meeting(Writer *writer, Scope *scope, const Accumulator *accumulators,
                                 int count)
{
    GString *parts = arena_string(writer->arena);
    int sums = 0;
    for (int k = 0; k < count; k++)
        if (accumulators[k].node->op == IR_SUM)
            g_string_append_printf(parts, "%slanes_sum(%s)", sums++ ? ", " : "",
                                   accumulators[k].total);
    if (!sums)
        return nullptr;
    const char *array = new_name(writer, nullptr, "sums");
    write_line(scope, "real %s[] = {%s};", array, parts->str);
    write_line(scope, "team_sums(problem->team, %s, %d);", array, sums);
    return array;
}

void name_totals(Writer *writer, Scope *scope, const Accumulator *accumulators, int count,
                 LoopKind kind)
{
    static const char *const FUNCTIONS[] = {"sum", "product", "minimum", "maximum"};
    const Layout *layout = writer->emission->layout;
    const char *sums = kind == LOOP_WIDE && (layout->team > WARP || spans_groups(layout))
                           ? write_meeting(writer, scope, accumulators, count)
                           : nullptr;
    for (int k = 0, taken = 0; k < count; k++) {
        Node *node = accumulators[k].node;
        const char *total = accumulators[k].total;
        const char *name = accumulators[k].position ? accumulators[k].position : total;
        if (kind == LOOP_TEAM && accumulators[k].position) {
            write_line(scope, "%s = members_argmin(problem->team, %s(real)%s, %s);", name,
                       node->op == IR_ARGMAX ? "-" : "", total, name);
        } else if (kind == LOOP_TEAM) {
            write_line(scope, "%s = members_%s%s(problem->team, %s);", name,
                       node->type == TYPE_INTEGER ? "whole_" : "", FUNCTIONS[node->op - IR_SUM],
                       name);
        } else if (kind != LOOP_PLAIN) {
            const char *function = FUNCTIONS[node->op - IR_SUM];
            name = new_name(writer, node->hint, function);
            write_line(scope, "const real %s = %s;", name,
                       sums && node->op == IR_SUM ? TEXT("%s[%d]", sums, taken++)
                       : kind == LOOP_LANES ? TEXT("lanes_%s(%s)", function, total)
                                            : TEXT("team_%s(problem->team, %s)", function, total));
        }
        g_hash_table_insert(scope->names, node, (char *)name);
        g_hash_table_remove(writer->in_progress, node);
    }
}

void sum_in_blocks(Writer *writer, Scope *loop, Accumulator *accumulators, int count)
{
    enum { LONGEST_IN_ONE_BLOCK = 1 << 17, LONGEST_IN_ONE_LANE = 32 };
    const Node *extent = loop->index->operands[0];
    if (writer->emission->model->is_double || extent->op != IR_CONSTANT ||
        extent->value.integer <= (loop->is_abreast ? LONGEST_IN_ONE_LANE : LONGEST_IN_ONE_BLOCK))
        return;
    Scope *end = open_scope(writer, loop, nullptr);
    for (Accumulator *sum = accumulators; sum < accumulators + count; sum++) {
        if (sum->node->op != IR_SUM || (loop->is_abreast && !sum->is_vector))
            continue;
        const char *blocks = new_name(writer, sum->node->hint, "blocks");
        write_line(loop->parent, "reals %s = 0;", blocks);
        write_line(end, "end_block(&%s, &%s);", blocks, sum->total);
        sum->total = TEXT("(%s + %s)", blocks, sum->total);
    }
    close_scope(end, TEXT("if (ENDS_BLOCK(%s%s))", loop->counter, loop->is_abreast ? "" : "_turn"));
}
