#include "plan/folds.h"

bool add_fold_part(Arena *arena, Fold *fold, const FoldPart *part)
{
    EACH_ITEM (FoldPart, known, fold->parts)
        if (known->number == part->number)
            return false;
    PUSH(arena, fold->parts, *part);
    return true;
}

Node *fold_field(Ir *ir, const char *state, const FoldPart *part, Node *anchor)
{
    return ir_variable(ir, arena_printf(ir->arena, "%s.p%d", state, part->number),
                       part->neutral->type, anchor);
}

Node *joining_index(Ir *ir)
{
    return ir_index(ir, SLOT_COUNT - 1, ir_integer(ir, 1));
}

static Node *operand(Ir *ir, const char *state, const FoldPart *part)
{
    return fold_field(ir, state, part, joining_index(ir));
}

/* The first of the best values wins, and a NaN is better than any number. */
static void add_position(Ir *ir, Fold *fold, const Node *reduction)
{
    Node *none = ir_integer(ir, INT64_MAX), *index = reduction->operands[0];
    PUSH(ir->arena, fold->parts,
         (FoldPart){fold->parts.items[0].number + 1, 0,
                    ir_select(ir, reduction->operands[2], index, none), none, nullptr});
    FoldPart *value = &fold->parts.items[0], *position = &fold->parts.items[1];
    Node *a = operand(ir, "a", value), *b = operand(ir, "b", value);
    Node *is_better = ir_binary(ir, IR_LT, reduction->op == IR_ARGMIN ? a : b,
                                reduction->op == IR_ARGMIN ? b : a);
    Node *is_earlier = ir_binary(ir, IR_LT, operand(ir, "a", position), operand(ir, "b", position));
    Node *a_is_nan = ir_is_nan(ir, a);
    Node *is_tied = ir_binary(ir, IR_OR, ir_binary(ir, IR_EQ, a, b),
                              ir_binary(ir, IR_AND, a_is_nan, ir_is_nan(ir, b)));
    Node *wins = ir_select(ir, is_tied, is_earlier, ir_binary(ir, IR_OR, is_better, a_is_nan));
    position->join = ir_select(ir, wins, operand(ir, "a", position), operand(ir, "b", position));
    value->meaning = -1;
}

static Fold fold_of_reduction(Ir *ir, const Node *reduction, int first)
{
    Node *body = reduction->operands[1], *neutral = ir_neutral(ir, reduction->op, body->type);
    FoldPart part = {first, 0, ir_select(ir, reduction->operands[2], body, neutral), neutral,
                     nullptr};
    part.join =
        ir_binary(ir, ir_combiner(reduction->op), operand(ir, "a", &part), operand(ir, "b", &part));
    Fold fold = {.commutes = true};
    PUSH(ir->arena, fold.parts, part);
    if (reduction->op == IR_ARGMIN || reduction->op == IR_ARGMAX)
        add_position(ir, &fold, reduction);
    return fold;
}

Fold fold_of(Model *model, Node *binder, int first)
{
    return ir_is_reduction(binder) ? fold_of_reduction(model->ir, binder, first)
                                   : fold_of_loop(model, binder, first);
}
