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
    EXPR_RANGE,    /* name in body */
    EXPR_FUNCTION, /* A function's name as an argument: `definition` takes `items`. */
    EXPR_EXTERN    /* The linked function `name`, on `items`. */
} ExprKind;

typedef enum {
    BUILTIN_NONE,
    BUILTIN_OPERATION, /* The row `op` of the operation table. */
    BUILTIN_REDUCTION, /* The reduction `op`. */
    BUILTIN_MEAN,
    BUILTIN_LOGSUMEXP,
    BUILTIN_POLYNOMIAL,
    BUILTIN_CIRCULANT_SQRT,
    BUILTIN_LOG_DENSITY,
    BUILTIN_DRAW,
    BUILTIN_RANDOM,
    BUILTIN_REDUCE, /* These three take an operator and a neutral value before their indices. */
    BUILTIN_SCAN,
    BUILTIN_EXCLUSIVE_SCAN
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
    STATEMENT_CALLBACK,     /* name(arguments), in a function's header */
    STATEMENT_LET,          /* let left = value */
    STATEMENT_OUTPUT,       /* output left = value */
    STATEMENT_SAMPLE,       /* left ~ value where condition */
    STATEMENT_TARGET,       /* target += value where condition */
    STATEMENT_JACOBIAN,     /* jacobian += value where condition */
    STATEMENT_WRAP,         /* wrap left = value */
    STATEMENT_MINIMIZE,     /* minimize value */
    STATEMENT_MAXIMIZE,     /* maximize value */
    STATEMENT_ASSERT,       /* assert value, "text" */
    STATEMENT_STARTS,       /* starts value */
    STATEMENT_REQUIRE,      /* require value where condition */
    STATEMENT_COMPONENT,    /* component name(arguments) { body } */
    STATEMENT_PART,         /* part name = value; resolved, `arguments` are the component's */
    STATEMENT_TRANSFORM,    /* transform name(arguments) { body }, of two functions */
    STATEMENT_FUNCTION,     /* fn name(arguments) { body } */
    STATEMENT_DISTRIBUTION, /* distribution name(arguments) { body } or = value; the variate comes
                               first */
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
    FIELD_MEAN,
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
    Structure structure;
    Expr *levels; /* The size that counts the labels of `level` data. */
    Bound lower, upper;
    Expr *prior, *start, *step, *via;

    Statements arguments, body;

    Symbol *symbol;
    bool is_recurrence;          /* A `let` that reads its own earlier elements. */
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
    SYMBOL_STATE, /* Of an `iterate`, or the earlier elements of a recurrence. */
    SYMBOL_PART
} SymbolKind;

typedef enum {
    CONSTANT_PI,
    CONSTANT_INF,
    CONSTANT_EPSILON,
    CONSTANT_TINY,
    CONSTANT_START_NUMBER
} Constant;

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
    bool stays_on_host; /* Of data: see host_data.c. */
    Expr *range;
    LIST(IndexUse) uses;
};

/* A model with everything that it uses. */
typedef struct {
    LIST(const Source *) sources; /* The model's own first. */
    Statements statements;        /* Without the `use` statements, which have been spliced in. */
    Symbols symbols;              /* By id. */
    Statement *standard_normal;
    const struct Linked *linked; /* OpenCL C for `extern fn`, or null. */

    /* The caller's filter on observations, or null. It runs over the first `filter_rank` axes of
     * the data `filtered`, by `filter_indices` or, if there are none, without subscripts. */
    Expr *filter;
    Symbol *filtered;
    int filter_rank;
    Symbols filter_indices;
} Program;

typedef void Visitor(Expr *expr, void *context);
/* Calls `visit` on `expr` and all its parts. */
void visit_parts(Expr *expr, Visitor *visit, void *context);
bool mentions(Expr *expr, const Symbol *symbol);
/* `y` of `y[i]`, or else the expression itself. */
const Expr *unsubscripted(const Expr *expr);
/* The size along an axis as it is written: `n` of `y[n]` or of `z[j in n]`. */
const Expr *written_axis(const Statement *declaration, int axis);
/* The name of the size along an axis of an array, where the model has one. Else null. */
const char *axis_name(const Symbol *array, int axis);
/* Whether two sizes are written alike, in names that stand for the same things. */
bool is_same_size(const Expr *a, const Expr *b);

/* A constant above this is a real, however it is written. */
static constexpr double LARGEST_WHOLE_CONSTANT = 0x1p53;

enum { MAX_NESTING = 1000, MAX_SOURCE_BYTES = 4 << 20 };

#endif
