/* Expressions as a reader sees them: in the model's own notation, or as LaTeX. */
#ifndef FRONT_NOTATION_H
#define FRONT_NOTATION_H

#include "front/ast.h"

typedef struct {
    Arena *arena;
    bool is_latex;
} Notation;

/* LaTeX from these two is for math mode. */
const char *notate(Notation notation, const Expr *expr);
const char *notate_name(Notation notation, const char *name);
/* Anyone's text, with no character that means something to a terminal or to LaTeX. */
const char *notate_text(Notation notation, const char *text);

/* For formulas that the model does not hold. An operator of one operand has null for the second. */
Expr *formula_name(Arena *arena, const char *name);
Expr *formula_number(Arena *arena, double number);
Expr *formula_operator(Arena *arena, Op op, Expr *first, Expr *second);
Expr *formula_call(Arena *arena, const char *name, Expr *first, Expr *second);

#endif
