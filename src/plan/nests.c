#include "plan/nests.h"

#include "ir/iterate.h"
#include "model/model.h"

enum { ROUNDS_OF_ITERATE = 10, UNKNOWN_EXTENT = 50 };

typedef struct {
    Arena *arena;
    NestVisitor visitor;
} Walk;

double rounds_of(const Node *index)
{
    const Node *extent = index->operands[0];
    return extent->op == IR_ROUNDS     ? ROUNDS_OF_ITERATE
           : extent->high < MAX_EXTENT ? (extent->low + extent->high) / 2
                                       : UNKNOWN_EXTENT;
}

double operation_cost(Op op)
{
    return op == IR_DIV || op == IR_SQRT                                 ? 4
           : op == IR_EXP || op == IR_LOG                                ? 16
           : op_table[op].traits & KINKED                                ? 1
           : op_table[op].signature == SIGNATURE_REAL || op == IR_EXTERN ? 60
                                                                         : 1;
}

static Nest *nest_in(Arena *arena, Nest *outer, const Node *index, bool is_wide)
{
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
    nest->lanes = is_wide ? index : outer->lanes;
    g_hash_table_insert(outer->inner[is_wide], (Node *)index, nest);
    return nest;
}

static bool runs_in_lanes(const Node *binder)
{
    return is_wide_reduction(binder) || (binder->op == IR_TAPE && is_array(binder));
}

static void visit(const Walk *walk, Nest *nest, Node *node)
{
    if (!node || is_known_to_host(node))
        return;
    while (nest->outer && !(node->free & nest->slot))
        nest = nest->outer;
    if (!g_hash_table_add(nest->seen, node) ||
        !walk->visitor.node(walk->visitor.context, nest, node))
        return;
    Nest *inside = ir_binds_index(node)
                       ? nest_in(walk->arena, nest, node->operands[0], runs_in_lanes(node))
                       : nest;
    /* The products in J'J are as cheap to compute as to load, and there are many more of them. */
    bool has_factors = node->op == IR_SUM && node->operands[1]->op == IR_MUL;
    for (int k = 0; k < 3; k++)
        if (k != 1 || !has_factors)
            visit(walk, inside, node->operands[k]);
    for (int k = 0; k < 2 && has_factors; k++)
        visit(walk, inside, node->operands[1]->operands[k]);
}

static void visit_steps(const Walk *walk, Nest *nest, Steps steps)
{
    EACH_ITEM (Step *, item, steps) {
        const Step *step = *item;
        Nest *inside = step->index ? nest_in(walk->arena, nest, step->index,
                                             step->kind == LOOP_WIDE || step->kind == LOOP_LANES)
                                   : nest;
        if (step->text && walk->visitor.statement)
            walk->visitor.statement(walk->visitor.context, nest);
        for (int k = 0; k < 3; k++)
            visit(walk, nest, step->operands[k]);
        visit(walk, inside, step->condition);
        visit_steps(walk, inside, step->body);
    }
}

void visit_nests(Arena *arena, Steps steps, NestVisitor visitor)
{
    visit_steps(&(Walk){arena, visitor}, nest_in(arena, nullptr, nullptr, false), steps);
}
