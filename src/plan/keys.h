/* A value's keys are the subscripts through which it depends on the loops around it, such as
 * `group[i]` or `i - k`. It can be computed once for each combination of them. */
#ifndef PLAN_KEYS_H
#define PLAN_KEYS_H

#include "ir/derive.h"
#include "ir/iterate.h"
#include "ir/rewrite.h"

enum { MOST_KEYS = 16, SPARE_SLOT = FIRST_DERIVATIVE_SLOT - 1 };

typedef struct {
    Node *items[MOST_KEYS]; /* In order of age. The first runs fastest. */
    int count;
    bool are_too_many, reads_lanes;
} Keys;

typedef struct {
    Ir *ir;
    double widest; /* The most values that a subscript can take, and be a key. */
    GHashTable *known;
} KeyFinder;

double range_of_key(const Node *key);
const Keys *keys_of(KeyFinder *finder, Node *node);
/* Several subscripts of one index, such as `t` and `t - 1`, take no more values than it does. */
Keys fewest_keys(KeyFinder *finder, Node *node);
double combinations(const Keys *keys);

/* Puts in the values that the keys have at `position` of an array over them. */
Rewrite *placing_create(Ir *ir, const Keys *keys, Node *position);
/* The position at which the keys, once rewritten, have their own values. */
Node *position_of(Rewrite *self, const Keys *keys);

#endif
