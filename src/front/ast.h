/* A model as it is written. The parser builds it, resolve() links names to symbols, and after that
 * it never changes. */
#ifndef FRONT_AST_H
#define FRONT_AST_H

#include "model/model.h"

typedef struct Expr Expr;
typedef struct Statement Statement;
typedef struct Symbol Symbol;
typedef LIST(Expr *) Exprs;
typedef LIST(Statement *) Statements;
typedef LIST(Symbol *) Symbols;

typedef enum {
    EXPR_NUMBER,
    EXPR_NAME,
    EXPR_OPERATOR,  /* `op` on `items`; `if` is IR_SELECT. */
    EXPR_CALL,      /* name(items) */
    EXPR_REDUCTION, /* name(items: body where condition) */
    EXPR_ITERATE,   /* iterate(items[0] = items[1]: body until condition) */
    EXPR_SUBSCRIPT, /* body[items] */
    EXPR_TUPLE,
    EXPR_ARRAY,
    EXPR_RANGE /* name in body */
} ExprKind;

typedef enum {
    BUILTIN_NONE,
    BUILTIN_OPERATION, /* The row `op` of the operation table. */
    BUILTIN_REDUCTION, /* The reduction `op`. */
    BUILTIN_MEAN,
    BUILTIN_LOGSUMEXP,
    BUILTIN_POLYNOMIAL,
    BUILTIN_LOG_DENSITY,
    BUILTIN_DRAW,
    BUILTIN_RANDOM
} Builtin;

struct Expr {
    ExprKind kind;
    Span span;
    const char *name;
    Span name_span;
    double number;
    bool is_integer;
    Op op;
    Exprs items;
    Expr *body, *condition;
    int depth;

    Symbol *symbol;        /* Of a name or a range. */
    Statement *definition; /* Of the function or distribution called. */
    Builtin builtin;
    Symbols indices; /* That a reduction binds. */
};

typedef enum {
    STATEMENT_DATA,         /* data name[items] = value */
    STATEMENT_PARAM,        /* param name[items] clauses */
    STATEMENT_ARGUMENT,     /* name[items] clauses, in a function's or distribution's header */
    STATEMENT_LET,          /* let left = value */
    STATEMENT_OUTPUT,       /* output left = value */
    STATEMENT_SAMPLE,       /* left ~ value where condition */
    STATEMENT_TARGET,       /* target += value where condition */
    STATEMENT_JACOBIAN,     /* jacobian += value where condition */
    STATEMENT_WRAP,         /* wrap left = value */
    STATEMENT_MINIMIZE,     /* minimize value */
    STATEMENT_MAXIMIZE,     /* maximize value */
    STATEMENT_ASSERT,       /* assert value, "text" */
    STATEMENT_FUNCTION,     /* fn name(arguments) { body } */
    STATEMENT_DISTRIBUTION, /* distribution name(arguments) { body }; the variate comes first */
    STATEMENT_USE_MODULE,   /* use text */
    STATEMENT_USE_FILE,     /* use "text" */
    STATEMENT_RETURN,       /* return value */
    STATEMENT_FIELD         /* left = value, in a block */
} StatementKind;

typedef enum {
    FIELD_DERIVATIVE,
    FIELD_LOG_DENSITY,
    FIELD_OFFSET,
    FIELD_INFORMATION,
    FIELD_CURVATURE,
    FIELD_START,
    FIELD_DRAW,
    FIELD_COUNT
} Field;

typedef struct {
    Expr *limit;
    bool is_strict;
} Bound;

struct Statement {
    StatementKind kind;
    Span span;
    const char *name;
    Span name_span;
    const char *text;
    Exprs items;
    Expr *left, *value, *condition;

    bool is_integer;
    Bound lower, upper;
    Expr *prior, *start, *step;

    Statements arguments, body;

    Symbol *symbol;
    Symbols indices;             /* The statement holds for every value of these. */
    Field field;                 /* Which one a field is, */
    int field_arguments[2];      /* and the positions of the arguments that it names. */
    int first_local, last_local; /* The ids of a definition's own symbols: [first, last). */
};

typedef enum {
    SYMBOL_CONSTANT,
    SYMBOL_DATA,
    SYMBOL_SIZE,
    SYMBOL_PARAM,
    SYMBOL_VALUE, /* Of `let` or `output`, or an argument. */
    SYMBOL_INDEX,
    SYMBOL_STATE /* Of an `iterate`. */
} SymbolKind;

typedef enum { CONSTANT_PI, CONSTANT_INF, CONSTANT_EPSILON, CONSTANT_TINY } Constant;

/* An index alone in brackets: it is subscript `axis` of the array `array`. */
typedef struct {
    Expr *array;
    int axis;
    Span span;
} IndexUse;

struct Symbol {
    SymbolKind kind;
    const char *name;
    Span span;
    int id; /* For a constant, its Constant. */
    Statement *declaration;
    bool is_observed;
    Expr *range;
    LIST(IndexUse) uses;
};

/* A model with everything that it uses. */
typedef struct {
    LIST(const Source *) sources; /* The model's own first. */
    Statements statements;        /* Without the `use` statements, which have been spliced in. */
    Symbols symbols;              /* By id. */
    Statement *standard_normal;

    /* The caller's filter on observations, or NULL. It runs over the first `filter_rank` axes of
     * the data `filtered`, by `filter_indices` or, if there are none, without subscripts. */
    Expr *filter;
    Symbol *filtered;
    int filter_rank;
    Symbols filter_indices;
} Program;

/* A constant above this is a real, however it is written. */
#define LARGEST_WHOLE_CONSTANT 0x1p53

enum { MAX_NESTING = 1000, MAX_SOURCE_BYTES = 4 << 20 };

#endif
