/* Random expressions as plain trees, which can be computed in C, built as IR, or written in the
 * model language. They are finite everywhere, and their subscripts are in range. */
#ifndef TESTS_FORMULA_H
#define TESTS_FORMULA_H

#include "tests/unit/workbench.h"

enum { MOST_LOOPS = 3 };

/* IR_SHARED_INPUT reads any array. A reduction's parts are its extent, body and condition. */
typedef struct Formula {
    Op op;
    Type type;
    double number; /* A constant's value, an array, or how deep an index is nested. */
    struct Formula *parts[3];
} Formula;

/* A real that can use the indices of `loops` enclosing loops, each below LENGTH. */
Formula *formula_random(Workbench *bench, int depth, int loops);
/* A reduction of reals, with no loop around it. */
Formula *formula_random_reduction(Workbench *bench, int depth);

typedef struct {
    const Point *point;
    int indices[MOST_LOOPS];
    double margin;  /* How near any real came to a jump or a kink, short of an exact tie. */
    double largest; /* Among the reals on the way. */
} Reckoning;

Reckoning reckoning_at(const Point *point);
double formula_value(const Formula *formula, Reckoning *reckoning);

/* `indices` has room for MOST_LOOPS, and holds those of the enclosing loops. */
Node *formula_build(Workbench *bench, const Formula *formula, Node **indices);
/* Arrays are named `shared`, `own`, `positions` and `t`, and indices i0, i1, ... */
const char *formula_text(Workbench *bench, const Formula *formula);

#endif
