/* What the parts of lowering share. */
#ifndef FRONT_LOWERING_H
#define FRONT_LOWERING_H

#include "front/lower.h"
#include "front/value.h"
#include "ir/iterate.h"

typedef struct {
    const Program *program;
    Model *model;
    Ir *ir;
    Arena *arena;
    Diagnostics *diagnostics;

    Value **values;            /* By symbol id. */
    const char **size_origins; /* By symbol id: the input that settled a size. */
    Value *filter;             /* Which observations are kept, or null. */
    Slots open;                /* The indices in scope. */
    Node *indices[SLOT_COUNT]; /* Those, by slot. */
    Node *is_reached;          /* The conditions of the `if`s around what is being lowered. */
    const Symbol *probed;      /* A recurrence whose form is being found from its first element. */
    int random_uses, wrap_groups;
    bool reads_start_number;
    int derivative_order; /* How many more times a declared derivative can be needed. */
    int depth, steps;
} Lowering;

/* lower_expr.c */
Value *lower(Lowering *lowering, const Expr *expr);
Node *lower_scalar(Lowering *lowering, const Expr *expr);
/* A call's arguments, or the parts of a tuple or an array. */
Value **lower_items(Lowering *lowering, const Expr *expr);
Node *require_scalar(Lowering *lowering, const Value *value, const Expr *expr);
/* A null condition is true. */
Node *lower_condition(Lowering *lowering, const Expr *expr);
void bind_scalar(Lowering *lowering, const Symbol *symbol, Node *node);
void bind_pattern(Lowering *lowering, const Expr *pattern, Value *value);
/* An array of `items`, or null if they differ in shape. */
Value *list_values(Lowering *lowering, Value **items, int count, Node *extent, Span span);
void lower_let(Lowering *lowering, const Statement *let);

/* lower_indices.c. Indices stay open until the caller restores `open`. */
/* `what` names it in the complaint. */
Node *lower_whole(Lowering *lowering, const Expr *expr, const char *what);
Node *lower_extent(Lowering *lowering, const Expr *expr);
Node *index_extent(Lowering *lowering, const Symbol *index);
Node *open_index(Lowering *lowering, Node *extent, Span span);
/* Sets the shape's size and index from its extents. */
void open_shape(Lowering *lowering, Shape *shape, Span span);
Node *shape_subscript(Ir *ir, const Shape *shape, int axis);
/* The sum of `element` along the last axis, in the row that the shape's index is in. */
Node *row_total(Ir *ir, const Shape *shape, Node *element);
/* One index for every combination of `indices`, which it binds. */
Shape open_domain(Lowering *lowering, Symbols indices);
/* The shape of an array, and its element at the shape's index. */
Value *open_array(Lowering *lowering, Value *array, Shape *shape, Span span);
/* A scalar stands for every element. */
Node *element_of(Lowering *lowering, Value *value, const Shape *shape, const Expr *expr);
Value *lower_subscript(Lowering *lowering, const Expr *expr);
Value *lower_reduction(Lowering *lowering, const Expr *expr);

/* host_data.c */
void keep_on_host(Lowering *lowering, Node *node);
/* Keeps what a reduction reads, if it picks the elements of one of many cells. */
void note_binning(Lowering *lowering, const Node *index, Node *body, Node *condition);

/* lower_calls.c */
Value *lower_call(Lowering *lowering, const Expr *call);
/* Inlines `call->definition` on these values of `call->items`. */
Value *apply_function(Lowering *lowering, const Expr *call, Value **values);
/* For a part or a transform, whose names stay bound. */
void bind_call(Lowering *lowering, const Expr *call, Statements arguments);

/* A derivative may call its own function, so each call saves the definition's local values. */
typedef struct {
    const Statement *definition;
    Value **saved;
    Span caller;
} Frame;

Frame enter_call(Lowering *lowering, const Expr *call);
void leave_call(Lowering *lowering, Frame frame);
void bind_argument(Lowering *lowering, const Statement *argument, Value *value, Span span);
void lower_lets(Lowering *lowering, const Statement *definition);

/* lower_circulant.c */
Value *lower_circulant_sqrt(Lowering *lowering, const Expr *call);

/* lower_extern.c */
Value *lower_extern(Lowering *lowering, const Expr *expr);

/* lower_distributions.c */
typedef struct {
    Factor factor;
    Node *lower, *upper, *start; /* Of the variate; each may be null. */
    Nodes support;               /* What the variate must satisfy, if it is data. */
} Density;

Density lower_density(Lowering *lowering, const Expr *call, Value *variate, const Expr *written,
                      bool marks_arguments);
void refuse_impossible(Lowering *lowering, const Expr *call, const Factor *factor);
/* Null if the distribution declares none. */
Value *lower_mean(Lowering *lowering, const Expr *call, Value *variate, const Expr *written);
/* NaN if an argument is not allowed. */
Value *lower_draw(Lowering *lowering, const Expr *call);
Node *lower_log_density(Lowering *lowering, const Expr *call);

/* lower_iterate.c */
Node *lower_random(Lowering *lowering);
Value *lower_iterate(Lowering *lowering, const Expr *expr);
/* Returns the next state, and sets the condition on this one that ends the loop. */
typedef Value *RoundRule(Lowering *lowering, Value *state, Node **done, const void *context);
Value *lower_rounds(Lowering *lowering, Value *start, Span span, RoundRule *rule,
                    const void *context);
/* The same in steps, for a round that is open. `done` is left null by a counted loop's rule. */
Parts lower_parts(Lowering *lowering, Value *start, Node *round, Span span, RoundRule *rule,
                  const void *context, Node **done);
/* The numbers that make up `value`, which has the form of `like`. */
Nodes flatten(Lowering *lowering, const Value *like, Value *value, Span span);
Value *unflatten(Lowering *lowering, const Value *like, Node **numbers, Span span);
/* An optimiser would take any point of such a loop for a stationary one. */
void refuse_slopeless_rounds(Lowering *lowering, const Factor *factor);

/* lower_recurrences.c */
Value *lower_recurrence(Lowering *lowering, const Statement *let);
/* `reduce`, `scan` and `exclusive_scan`. */
Value *lower_scan(Lowering *lowering, const Expr *expr);

/* lower_constraints.c */
void lower_require(Lowering *lowering, const Statement *require);
/* What `via`, `simplex` and `ordered` need. It moves `parameter`. */
void lower_transform(Lowering *lowering, const Statement *param, Parameter *parameter);

/* lower_starts.c */
void lower_starts(Lowering *lowering, const Statement *starts);
Node *lower_start_number(Lowering *lowering);
/* After the last statement. */
void settle_start_number(Lowering *lowering);

/* lower.c */
Lowering lowering_for(const Program *program, Model *model);
/* A condition, which may be null, on data alone. `what` names it in the complaint. */
Node *lower_guard(Lowering *lowering, const Expr *expr, const char *what);
/* `node` may be null. */
void refuse_random(Lowering *lowering, Node *node, Span span);

/* lower_parameters.c */
void lower_param(Lowering *lowering, const Statement *param);
void add_prior(Lowering *lowering, Parameter *parameter, const Expr *call, Value *variate,
               Density density);
/* The parameter that `left` is, or is an element of. Else null. */
Parameter *parameter_named(Lowering *lowering, const Expr *left);

/* lower_wraps.c. A sampler tries every combination of signs among them. */
enum { MOST_WRAPPED_TOGETHER = 6 };
void lower_wrap(Lowering *lowering, const Statement *wrap);

/* lower_draws.c */
void draw_parameter(Lowering *lowering, Parameter *parameter, const Expr *call, const Factor *prior,
                    bool is_whole);
/* Those without a prior are uniform between their bounds. */
void draw_flat_parameters(Lowering *lowering);
void draw_data(Lowering *lowering, const Statement *sample, Value *variate, Node *index,
               Node *condition);
void refuse_undrawable(Lowering *lowering, const Statement *statement, Node *term);

/* lower_predictions.c. It closes the statement's indices. */
void lower_prediction(Lowering *lowering, const Statement *sample, const Value *variate);

/* lower_inputs.c */
void lower_data(Lowering *lowering, const Statement *data);
/* Declares the parameter, with its shape left open. */
Parameter *declare_parameter(Lowering *lowering, const Statement *param);

/* lower_filter.c */
bool has_filtered_axes(Lowering *lowering, const Statement *data);
/* Spoils the values of the data, so it comes last. */
Value *lower_filter(Lowering *lowering);
void require_filtered_factor(const Program *program, Model *model);

#endif
