/* Recovers the operator of a `reduce` or a `scan` from its loop, in which IR_OPERAND nodes mark the
 * element, and tries it on some numbers. One that fails to be associative keeps its plain loop, and
 * a start that is not neutral is joined only once, so the result never depends on the plan. */
#include "plan/folds.h"

#include "ir/iterate.h"

#include <math.h>
#include <string.h>

enum { TRIALS = 48 };

typedef struct {
    Node *round;
    Fold fold;
    GHashTable *known; /* Conditions, with the values that they have where an element is taken. */
    bool is_impure;    /* The operator reads more of a round than its element. */
} Recovery;

/* Conditions are kept as integers. */
static Node *read_part(Ir *ir, const char *state, const FoldPart *part, Type type)
{
    Node *field = fold_field(ir, state, part, joining_index(ir));
    return type == TYPE_BOOL ? ir_binary(ir, IR_NE, field, ir_integer(ir, 0)) : field;
}

static Node *recover_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    Recovery *recovery = self->context;
    Node *known = g_hash_table_lookup(recovery->known, node);
    if (known || !(node->free & recovery->round->free))
        return known ? known : node;
    FoldPart *parts = recovery->fold.parts.items;
    if (node->op == IR_STATE && node->operands[0] == recovery->round)
        return read_part(ir, "a", &parts[state_part(node)], node->type);
    Node *mark = node->op == IR_OPERAND ? node : node->operands[0];
    if (mark->op != IR_OPERAND || mark->operands[1] != recovery->round) {
        recovery->is_impure |= node == recovery->round;
        return rewrite_operands(self, node);
    }
    FoldPart *part = &parts[mark->tag];
    if (mark->tag == 0)
        return ir_binary(ir, IR_ADD, read_part(ir, "a", part, TYPE_REAL),
                         read_part(ir, "b", part, TYPE_REAL));
    /* An element of a narrower type than the state's must be widened before it is used. */
    Type type = part->join->type;
    if (node != ir_convert(ir, mark, type) || mark->type > type) {
        recovery->is_impure |= node == mark;
        return rewrite_operands(self, node);
    }
    part->element = ir_convert(ir, mark->operands[0], part->neutral->type);
    return read_part(ir, "b", part, type);
}

/* Follows the choices in part 0 to its mark. Returns where they take the element, or null. */
static Node *find_condition(Ir *ir, Recovery *recovery, Node *choice)
{
    Node *is_taken = ir_bool(ir, true);
    while (choice->op == IR_SELECT) {
        Node *condition = choice->operands[0];
        const Node *first = choice->operands[1];
        bool holds = first->op != IR_STATE && first->op != IR_CONSTANT;
        if (choice->operands[1 + holds]->op == IR_STATE) {
            g_hash_table_insert(recovery->known, condition, ir_bool(ir, holds));
            is_taken = ir_binary(ir, IR_AND, is_taken,
                                 holds ? condition : ir_unary(ir, IR_NOT, condition));
        }
        choice = choice->operands[2 - holds];
    }
    return choice->op == IR_OPERAND && !reads_state(is_taken, recovery->round->tag) ? is_taken
                                                                                    : nullptr;
}

/* The joins, with the parts of `a` and `b` replaced. */
static Node *replace_rule(Rewrite *self, Node *node)
{
    Node *replacement = g_hash_table_lookup(self->context, node);
    return replacement ? replacement : rewrite_operands(self, node);
}

static Node **joined(Ir *ir, const Fold *fold, Node *const *a, Node *const *b)
{
    GHashTable *replacements = arena_map(ir->arena);
    Node **results = NEW_ARRAY(ir->arena, Node *, fold->parts.count);
    for (int k = 0; k < fold->parts.count; k++) {
        const FoldPart *part = &fold->parts.items[k];
        g_hash_table_insert(replacements, read_part(ir, "a", part, TYPE_REAL), a[k]);
        g_hash_table_insert(replacements, read_part(ir, "b", part, TYPE_REAL), b[k]);
    }
    Rewrite *replacing = rewrite_create(ir, replace_rule, replacements);
    for (int k = 0; k < fold->parts.count; k++)
        results[k] = rewrite(replacing, fold->parts.items[k].join);
    return results;
}

static Node **state_fields(Ir *ir, const Fold *fold, const char *state)
{
    Node **fields = NEW_ARRAY(ir->arena, Node *, fold->parts.count);
    for (int k = 0; k < fold->parts.count; k++)
        fields[k] = read_part(ir, state, &fold->parts.items[k], TYPE_REAL);
    return fields;
}

static Node *sorting_rule(Rewrite *self, Node *original)
{
    Node *node = rewrite_operands(self, original);
    Op op = node->op;
    bool commutes = op == IR_MIN || op == IR_MAX || op == IR_AND || op == IR_OR;
    return commutes && node->operands[0]->id > node->operands[1]->id
               ? ir_binary(self->ir, op, node->operands[1], node->operands[0])
               : node;
}

/* Only what the formulas show counts, since trials would miss how ties are broken. */
static bool commutes(Ir *ir, const Fold *fold)
{
    Node **swapped = joined(ir, fold, state_fields(ir, fold, "b"), state_fields(ir, fold, "a"));
    Rewrite *sorting = rewrite_create(ir, sorting_rule, nullptr);
    for (int k = 1; k < fold->parts.count; k++)
        if (rewrite(sorting, swapped[k]) != rewrite(sorting, fold->parts.items[k].join))
            return false;
    return true;
}

typedef struct {
    Evaluator *evaluator;
    int count;
    Node **joins; /* Of coordinates: the parts of `a`, then those of `b`. */
    double *operands;
    bool has_stand_in; /* For a number that only the kernel knows. */
} Trial;

static Node *stand_in_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    if (node->free || is_known_to_host(node) || !ir_is_number(node))
        return rewrite_operands(self, node);
    ((Trial *)self->context)->has_stand_in = true;
    return node->type == TYPE_REAL      ? ir_real(ir, 0.75)
           : node->type == TYPE_INTEGER ? ir_integer(ir, 7)
                                        : ir_bool(ir, true);
}

static Trial prepare_trial(Model *model, const Fold *fold)
{
    Ir *ir = model->ir;
    int count = fold->parts.count;
    Trial trial = {evaluator_create(ir->arena), count,
                   .operands = NEW_ARRAY(ir->arena, double, 2 * count)};
    trial.evaluator->inputs = model->evaluator->inputs;
    trial.evaluator->coordinates = trial.operands;
    Node **operands = NEW_ARRAY(ir->arena, Node *, 2 * count);
    for (int k = 0; k < 2 * count; k++) {
        operands[k] = ir_unary(ir, IR_COORDINATE, ir_integer(ir, k));
        if (fold->parts.items[k % count].neutral->type == TYPE_INTEGER)
            operands[k] = ir_unary(ir, IR_TO_INTEGER, operands[k]);
    }
    Fold known = {};
    Rewrite *standing_in = rewrite_create(ir, stand_in_rule, &trial);
    EACH_ITEM (FoldPart, part, fold->parts) {
        PUSH(ir->arena, known.parts, *part);
        known.parts.items[known.parts.count - 1].join = rewrite(standing_in, part->join);
    }
    trial.joins = joined(ir, &known, operands, operands + count);
    return trial;
}

static double *try_join(const Trial *trial, const double *a, const double *b)
{
    double *result = NEW_ARRAY(trial->evaluator->arena, double, trial->count);
    memcpy(trial->operands, a, sizeof *a * (size_t)trial->count);
    memcpy(trial->operands + trial->count, b, sizeof *b * (size_t)trial->count);
    evaluator_forget(trial->evaluator);
    for (int k = 1; k < trial->count; k++)
        result[k] = evaluate_real(trial->evaluator, trial->joins[k]);
    return result;
}

static bool agree(const Trial *trial, const double *a, const double *b, bool excuses_nan)
{
    for (int k = 1; k < trial->count; k++) {
        bool is_excused = excuses_nan && !(isfinite(a[k]) && isfinite(b[k]));
        double allowed = 1e-9 * (1 + fmin(fabs(a[k]), fabs(b[k])));
        if (!is_excused && a[k] != b[k] && !(fabs(a[k] - b[k]) <= allowed))
            return false;
    }
    return true;
}

/* Small whole numbers give ties, and the others both signs. None is 0, which as a count often marks
 * a state whose other parts mean nothing. */
static double *random_state(Arena *arena, GRand *random, Parts parts, bool is_small)
{
    double *state = NEW_ARRAY(arena, double, parts.count);
    for (int k = 1; k < parts.count; k++) {
        Type type = parts.items[k].start->type;
        double size = is_small            ? g_rand_int_range(random, 1, 4)
                      : type == TYPE_REAL ? g_rand_double_range(random, 0.1, 2)
                                          : g_rand_int_range(random, 1, 10000);
        bool is_heads = g_rand_boolean(random);
        state[k] = type == TYPE_BOOL ? is_heads : is_heads || is_small ? size : -size;
    }
    return state;
}

static bool is_associative(Model *model, const Fold *fold, Parts parts, bool *starts_neutral)
{
    Arena *arena = model->arena;
    Trial trial = prepare_trial(model, fold);
    double *start = NEW_ARRAY(arena, double, parts.count);
    *starts_neutral = !trial.has_stand_in;
    for (int k = 1; k < parts.count; k++) {
        const Node *given = parts.items[k].start;
        start[k] = given->op == IR_CONSTANT ? ir_constant_value(given) : NAN;
    }
    *starts_neutral &= agree(&trial, try_join(&trial, start, start), start, false);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int number = 0; number < TRIALS; number++) {
        const double *a = random_state(arena, random, parts, number % 2);
        const double *b = random_state(arena, random, parts, number % 2);
        const double *c = random_state(arena, random, parts, number % 2);
        if (!agree(&trial, try_join(&trial, try_join(&trial, a, b), c),
                   try_join(&trial, a, try_join(&trial, b, c)), true))
            return false;
        *starts_neutral &= agree(&trial, try_join(&trial, start, a), a, false) &&
                           agree(&trial, try_join(&trial, a, start), a, false);
    }
    return true;
}

/* Adds a part that says whether a state holds anything, and joins the start to element 0. */
static void allow_empty_states(Ir *ir, Fold *fold, Node *round, Node *is_taken)
{
    int count = fold->parts.count;
    Node **starts = NEW_ARRAY(ir->arena, Node *, count), *zero = ir_integer(ir, 0);
    Node **elements = NEW_ARRAY(ir->arena, Node *, count);
    for (int k = 0; k < count; k++) {
        starts[k] = fold->parts.items[k].neutral;
        elements[k] = fold->parts.items[k].element;
    }
    Node **firsts = joined(ir, fold, starts, elements),
         *is_first = ir_binary(ir, IR_EQ, round, zero);
    Node *is_full = ir_convert(ir, ir_binary(ir, IR_OR, is_first, is_taken), TYPE_INTEGER);
    FoldPart full = {fold->parts.items[0].number + count, -1, is_full, zero, nullptr};
    Node *has_a = read_part(ir, "a", &full, TYPE_BOOL),
         *has_b = read_part(ir, "b", &full, TYPE_BOOL);
    full.join = ir_convert(ir, ir_binary(ir, IR_OR, has_a, has_b), TYPE_INTEGER);
    for (int k = 0; k < count; k++) {
        FoldPart *part = &fold->parts.items[k];
        Node *first = ir_substitute(ir, ir_select(ir, is_taken, firsts[k], starts[k]), round, zero);
        part->element = ir_select(ir, is_first, first, elements[k]);
        part->neutral = ir_convert(ir, zero, starts[k]->type);
        Node *with_b = ir_select(ir, has_a, part->join, read_part(ir, "b", part, TYPE_REAL));
        part->join = ir_select(ir, has_b, with_b, read_part(ir, "a", part, TYPE_REAL));
    }
    PUSH(ir->arena, fold->parts, full);
}

Fold fold_of_loop(Model *model, Node *loop, int first)
{
    Ir *ir = model->ir;
    Parts parts = loop_parts(ir->arena, loop);
    Recovery recovery = {loop->operands[0], .known = arena_map(ir->arena)};
    Fold *fold = &recovery.fold;
    Node *is_taken = find_condition(ir, &recovery, parts.items[0].next);
    if (!is_taken)
        return (Fold){};
    for (int k = 0; k < parts.count; k++) {
        Node *start = ir_convert(ir, parts.items[k].start, TYPE_INTEGER);
        PUSH(ir->arena, fold->parts, (FoldPart){first + k, k, start, start, parts.items[k].next});
    }
    Rewrite *recovering = rewrite_create(ir, recover_rule, &recovery);
    Node **joins = NEW_ARRAY(ir->arena, Node *, parts.count);
    for (int k = 0; k < parts.count; k++)
        joins[k] = ir_convert(ir, rewrite(recovering, parts.items[k].next), TYPE_INTEGER);
    for (int k = 0; k < parts.count; k++) {
        fold->parts.items[k].join = joins[k];
        recovery.is_impure |= (joins[k]->free & ~joining_index(ir)->free) != 0;
    }
    bool starts_neutral;
    if (recovery.is_impure || ir->is_too_large ||
        !is_associative(model, fold, parts, &starts_neutral))
        return (Fold){};
    fold->commutes = commutes(ir, fold);
    for (int k = 0; k < parts.count && starts_neutral; k++) {
        FoldPart *part = &fold->parts.items[k];
        part->element = ir_select(ir, is_taken, part->element, part->neutral);
    }
    if (!starts_neutral)
        allow_empty_states(ir, fold, recovery.round, is_taken);
    if (joins[0]->op != IR_ADD)
        return *fold;
    /* Nothing can fail, so part 0 is not needed. */
    return (Fold){{fold->parts.items + 1, fold->parts.count - 1}, fold->commutes};
}
