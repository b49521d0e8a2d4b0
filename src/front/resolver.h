/* What the two halves of name resolution share. */
#ifndef FRONT_RESOLVER_H
#define FRONT_RESOLVER_H

#include "front/program.h"

/* By name. A user's definition hides a standard one, but not from the standard library. */
typedef struct {
    GHashTable *standard, *users;
} Definitions;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Program *program;
    GHashTable *globals; /* By name. */
    Definitions functions, distributions;
    Symbols locals;        /* Innermost last. */
    Statement *definition; /* The one being resolved, if any. */

} Resolver;

Symbol *symbol_create(Resolver *resolver, SymbolKind kind, const char *name, Span span);
Symbol *symbol_find(const Resolver *resolver, const char *name);

/* Makes indices of `i` or `i in n`, in scope until the caller drops them from `locals`. */
Symbols declare_indices(Resolver *resolver, Exprs items);
/* Makes an index of every unknown name that stands alone as a subscript in `expr`. */
void declare_free_indices(Resolver *resolver, Expr *expr, Symbols *indices);
void require_ranges(Resolver *resolver, Symbols indices);

/* `expr` may be NULL. */
void resolve_expr(Resolver *resolver, Expr *expr);
void resolve_distribution(Resolver *resolver, Expr *call);

/* Follows the model's own statements. */
void resolve_filter(Resolver *resolver, Expr *filter);

typedef void Visitor(Expr *expr, void *context);
/* Calls `visit` on `expr` and all its parts. */
void visit_parts(Expr *expr, Visitor *visit, void *context);

#endif
