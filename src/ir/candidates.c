/* An element can count only if the parts of its condition that read no outer index allow it, and if
 * each `key[p] == wanted` holds. Those that pass the first test are sorted by a hash of their keys.
 */
#include "ir/candidates.h"

#include "ir/rewrite.h"

enum { MOST_KEYS = 4, DEEPEST_LOGIC = 12, FEW_CELLS = 32 };

struct Candidates {
    Slots own;
    int key_count;
    const Node *keys[MOST_KEYS], *wanted[MOST_KEYS];
    uint64_t bucket_count;
    int32_t *starts, *positions;
};

/* A condition in arithmetic is such a choice, and where it fails it adds nothing to a sum. */
static const Node *condition_of_terms(const Node *body)
{
    while (body->op == IR_TO_REAL)
        body = body->operands[0];
    if (body->type == TYPE_BOOL)
        return body;
    return body->op == IR_SELECT && ir_is_constant(body->operands[2], 0) ? body->operands[0]
                                                                         : nullptr;
}

/* Which operand of the condition is a key, or -1. */
static int key_side(const Node *condition, Slots own)
{
    for (int side = 0; side < 2 && condition->op == IR_EQ; side++) {
        Slots outer = condition->operands[!side]->free;
        if (condition->operands[side]->free == own && outer && !(outer & own))
            return side;
    }
    return -1;
}

/* Among how many cells the condition picks. */
static double cells_of(const Node *condition, Slots own, int depth)
{
    if (condition->op == IR_AND && depth < DEEPEST_LOGIC)
        return cells_of(condition->operands[0], own, depth + 1) *
               cells_of(condition->operands[1], own, depth + 1);
    int side = key_side(condition, own);
    if (side < 0 || !condition->operands[side]->reads)
        return 1;
    double cells = 1;
    Node *wanted = condition->operands[!side];
    EACH_SLOT (slot, wanted->free)
        cells *= ir_free_index(wanted, slot)->high + 1;
    return cells;
}

bool picks_one_of_many(const Node *index, const Node *body, const Node *condition)
{
    const Node *of_terms = condition_of_terms(body);
    Slots own = SLOT(index->tag);
    return !((body->reads | condition->reads) & READS_PARAMETERS) &&
           cells_of(condition, own, 0) * (of_terms ? cells_of(of_terms, own, 0) : 1) > FEW_CELLS;
}

static void find_keys(Candidates *self, const Node *condition, int depth)
{
    if (condition->op == IR_AND && depth < DEEPEST_LOGIC) {
        find_keys(self, condition->operands[0], depth + 1);
        find_keys(self, condition->operands[1], depth + 1);
    }
    int side = key_side(condition, self->own);
    if (side >= 0 && self->key_count < MOST_KEYS) {
        self->keys[self->key_count] = condition->operands[side];
        self->wanted[self->key_count++] = condition->operands[!side];
    }
}

/* False only if no outer indices can make the condition hold. */
static bool can_hold(Evaluator *evaluator, const Candidates *self, const Node *condition, int depth)
{
    if (!(condition->free & ~self->own))
        return evaluate(evaluator, condition).integer != 0;
    return condition->op != IR_AND || depth == DEEPEST_LOGIC ||
           (can_hold(evaluator, self, condition->operands[0], depth + 1) &&
            can_hold(evaluator, self, condition->operands[1], depth + 1));
}

static uint64_t bucket_of(Evaluator *evaluator, const Candidates *self, const Node *const *values)
{
    uint64_t hash = 0;
    for (int k = 0; k < self->key_count; k++) {
        Number value = evaluate(evaluator, values[k]);
        if (values[k]->type == TYPE_REAL && value.real == 0) /* Of either sign. */
            value.integer = 0;
        hash ^= (uint64_t)value.integer;
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
    }
    return (hash >> 32) % self->bucket_count;
}

/* `buckets` has -1 for an element that cannot count. */
static bool sort_by_bucket(Arena *arena, Candidates *self, const int32_t *buckets, int32_t extent,
                           size_t count)
{
    self->starts = arena_try_alloc(arena, self->bucket_count + 1, sizeof *self->starts);
    self->positions = arena_try_alloc(arena, count + 1, sizeof *self->positions);
    if (!self->starts || !self->positions)
        return false;
    memset(self->starts, 0, (self->bucket_count + 1) * sizeof *self->starts);
    for (int32_t k = 0; k < extent; k++)
        if (buckets[k] >= 0)
            self->starts[buckets[k]]++;
    for (uint64_t bucket = 1; bucket <= self->bucket_count; bucket++)
        self->starts[bucket] += self->starts[bucket - 1];
    for (int32_t k = extent; k-- > 0;)
        if (buckets[k] >= 0)
            self->positions[--self->starts[buckets[k]]] = k;
    return true;
}

Candidates *candidates_create(Evaluator *evaluator, const Node *reduction)
{
    const Node *index = reduction->operands[0], *condition = reduction->operands[2];
    const Node *of_terms =
        reduction->op == IR_SUM ? condition_of_terms(reduction->operands[1]) : nullptr;
    if (condition->op == IR_CONSTANT && !of_terms)
        return nullptr;
    int32_t extent = (int32_t)index->operands[0]->value.integer;
    Candidates *self = NEW(evaluator->arena, Candidates);
    self->own = SLOT(index->tag);
    find_keys(self, condition, 0);
    if (of_terms)
        find_keys(self, of_terms, 0);
    self->bucket_count = self->key_count ? (uint64_t)extent : 1;

    int32_t *buckets = g_try_new(int32_t, extent);
    size_t count = 0;
    for (int32_t k = 0; k < extent && buckets; k++) {
        evaluator_set_index(evaluator, index, k);
        bool can_count = can_hold(evaluator, self, condition, 0) &&
                         (!of_terms || can_hold(evaluator, self, of_terms, 0));
        buckets[k] = can_count ? (int32_t)bucket_of(evaluator, self, self->keys) : -1;
        count += can_count;
    }
    bool helps = buckets && (self->key_count || count < (size_t)extent) &&
                 sort_by_bucket(evaluator->arena, self, buckets, extent, count);
    g_free(buckets);
    return helps ? self : nullptr;
}

const int32_t *candidates_find(Evaluator *evaluator, const Candidates *candidates, int64_t *count)
{
    const int32_t *start =
        candidates->starts + bucket_of(evaluator, candidates, candidates->wanted);
    *count = start[1] - start[0];
    return candidates->positions + start[0];
}
