/* What makes a gradient cost a few evaluations however many parameters there are. A sum or a loop
 * that many of them feed is cut out of the factors, and becomes variables that follow the
 * coordinates. Once those variables' derivatives (their adjoints) are complete, they are passed on
 * to what it reads. */
#ifndef MODEL_ADJOINTS_H
#define MODEL_ADJOINTS_H

#include "ir/derive.h"

typedef struct {
    Node *node;    /* A sum, or a loop's tape of part 0. */
    int64_t first; /* The position of its first variable. */
    bool is_done;
} CutOut;

typedef struct {
    Ir *ir;
    Derivation *derivation; /* By the coordinates and by what is cut out. */
    LIST(CutOut) cuts;
    int64_t count; /* Of positions, with the coordinates. */
} Adjoints;

Adjoints *adjoints_create(Ir *ir, int coordinates);
/* The next whose adjoints are complete once the earlier ones are passed on. No node at the end. */
CutOut next_cut(Adjoints *adjoints);

/* One part of a loop in one round: its adjoint is at `position`. */
typedef struct {
    Node *position;
    Terms terms;
} Link;

typedef LIST(Link) Links;

/* For each value of the loop's index, the links of the round that is as far from the end. */
Links links_in_reverse(Adjoints *adjoints, CutOut loop);

#endif
