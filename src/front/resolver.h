/* What the parts of name resolution share. */
#ifndef FRONT_RESOLVER_H
#define FRONT_RESOLVER_H

#include "front/program.h"

/* By name. A user's definition hides a standard one, but not from the standard library. */
typedef struct {
    GHashTable *standard, *users;
} Definitions;

/* A `part` whose component is being written out. */
typedef struct Instance {
    const char *prefix; /* "first." */
    const Statement *component;
    int first_symbol, depth;
} Instance;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Program *program;
    GHashTable *globals; /* By name. */
    Definitions functions, distributions, transforms, components;
    Statements written; /* The model as it was read; the program gets it with its parts in full. */
    Statements local_definitions; /* Those inside functions and components, innermost last. */
    Instance instance;
    int copied;            /* How many statements and expressions the parts have so far. */
    Symbols locals;        /* Innermost last. */
    Statement *definition; /* The one being resolved, if any. */
} Resolver;

/* resolve.c */
/* The id from which symbols belong to the innermost definition or part. */
int first_in_scope(const Resolver *resolver);
/* The symbol that a new name would hide, if it must not. */
const Symbol *clashing_symbol(const Resolver *resolver, const char *name);
Symbol *declare(Resolver *resolver, SymbolKind kind, const char *name, Span span);
Symbol *symbol_create(Resolver *resolver, SymbolKind kind, const char *name, Span span);
Symbol *symbol_find(const Resolver *resolver, const char *name);
void resolve_statement(Resolver *resolver, Statement *statement);
void resolve_let(Resolver *resolver, Statement *let);
void resolve_axes(Resolver *resolver, Statement *declaration);
void refuse_clause(Resolver *resolver, const Expr *clause, const char *fix);
/* Refuses what only a parameter can be. */
void refuse_kind(Resolver *resolver, const Statement *declaration);
[[noreturn]] void report_second(Resolver *resolver, const char *name, Span span, Span first);

/* resolve_indices.c */
/* Makes indices of `i` or `i in n`, in scope until the caller drops them from `locals`. */
Symbols declare_indices(Resolver *resolver, Exprs items);
/* Makes an index of every unknown name that stands alone as a subscript in `expr`. */
void declare_free_indices(Resolver *resolver, Expr *expr, Symbols *indices);
void require_ranges(Resolver *resolver, Symbols indices);

/* resolve_expr.c: `expr` may be null. */
void resolve_expr(Resolver *resolver, Expr *expr);
void resolve_distribution(Resolver *resolver, Expr *call);

/* resolve_definitions.c */
void resolve_header(Resolver *resolver, Statement *definition);
void resolve_definition(Resolver *resolver, Statement *definition);
/* Turns the name of a function of `count` arguments into an EXPR_FUNCTION. */
void resolve_function_name(Resolver *resolver, Expr *name, int count);
/* Null if there is none. `kind` is that of the statement that defines it. */
Statement *find_definition(Resolver *resolver, StatementKind kind, const Expr *call);
void consider_definitions(Resolver *resolver, StatementKind kind, Suggestion *suggestion);
/* A call of a distribution, a transform or a component. */
void resolve_defined_call(Resolver *resolver, Expr *call, StatementKind kind);

/* resolve_parts.c */
void resolve_part(Resolver *resolver, Statement *part);

/* resolve_filter.c: follows the model's own statements. */
void resolve_filter(Resolver *resolver, Expr *filter);

#endif
