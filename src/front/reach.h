/* Which of a model's names each statement reads, directly or through its functions. */
#ifndef FRONT_REACH_H
#define FRONT_REACH_H

#include "front/ast.h"

/* What a name matters to. */
enum {
    FEEDS_LIKELIHOOD = 1, /* Or an objective. */
    FEEDS_DENSITY = 2,    /* That, a prior, a bound or a constraint. */
    FEEDS_OUTPUT = 4,
    FEEDS_ANYTHING = 8 /* Also a start, a size or an assertion. */
};

typedef struct {
    Arena *arena;
    const Program *program;
    Symbols names; /* The data, parameters and values outside functions, in order. */
    /* By a symbol's id. */
    bool *is_name;
    unsigned *feeds;
    Symbols *parents;        /* What its value, or its priors and bounds, read. */
    GHashTable *definitions; /* The Symbols that each reads. */
} Reach;

Reach *reach_create(Arena *arena, const Program *program);
/* Each once. `expr` may be null. */
Symbols reach_reads(Reach *reach, Expr *expr);
/* The parameter that a statement is a prior of, or null. */
Symbol *prior_subject(const Statement *statement);
/* A `~` on data, a `target +=` or an objective. */
bool is_likelihood(const Statement *statement);
/* The names on the left of a `let` or an `output`. */
Symbols defined_names(Arena *arena, const Statement *let);

#endif
