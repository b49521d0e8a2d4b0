/* The loops of a routine as the emitter will nest them, for estimates of what its values cost. */
#ifndef PLAN_NESTS_H
#define PLAN_NESTS_H

#include "ir/routine.h"

/* A loop, or the routine itself. */
typedef struct Nest {
    struct Nest *outer;
    Slots slot;
    double evaluations;
    const Node *lanes; /* The index, here or around it, whose elements fill a vector. Or null. */
    GHashTable *seen, *inner[2]; /* Those are by index: reductions over one share a loop. */
} Nest;

typedef struct {
    /* Returns whether to go on to the node's operands. */
    bool (*node)(void *context, const Nest *nest, Node *node);
    void (*statement)(void *context, const Nest *nest); /* May be null. */
    void *context;
} NestVisitor;

/* Visits each value that the kernel computes, once in each loop that computes it. */
void visit_nests(Arena *arena, Steps steps, NestVisitor visitor);
/* A guess, if the extent is not a constant. */
double rounds_of(const Node *index);
/* In plain operations, without its operands. */
double operation_cost(Op op);

#endif
