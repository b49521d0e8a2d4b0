/* Reductions, `reduce` and `scan` in one form, whose elements can be joined in any grouping. */
#ifndef PLAN_FOLDS_H
#define PLAN_FOLDS_H

#include "model/model.h"

typedef struct {
    int number;  /* Of its field in a kernel's State. */
    int meaning; /* The tag of the node whose value it is, or -1. */
    /* All are reals, or all integers. `join` reads the fields of the states `a` and `b`. */
    Node *element, *neutral, *join;
} FoldPart;

typedef struct {
    LIST(FoldPart) parts;
    bool commutes;
} Fold;

/* Returns false, and leaves the fold as it is, if it has a part of that number. */
bool add_fold_part(Arena *arena, Fold *fold, const FoldPart *part);
/* The field of the kernel's variable `state`, which changes with the indices of `anchor`. */
Node *fold_field(Ir *ir, const char *state, const FoldPart *part, Node *anchor);
/* The anchor of `a` and `b`. */
Node *joining_index(Ir *ir);

/* Parts are numbered from `first`. A loop that is not known to be associative gives none. */
Fold fold_of(Model *model, Node *binder, int first);
/* associative.c: the same, for a loop. */
Fold fold_of_loop(Model *model, Node *loop, int first);

#endif
