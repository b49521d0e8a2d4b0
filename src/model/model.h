/* A model for one batch: parameters, factors, checks and outputs over the IR. Lowering fills it in,
 * and the passes declared below bring it into the form that solvers need. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "base/diagnostic.h"
#include "ir/evaluate.h"
#include "ir/rewrite.h"

enum { MAX_RANK = 8, MAX_EXTENT = 2000000000, MAX_PARAMETERS = 5000, MAX_ROWS = 100000 };
enum { MAX_SPREAD_PARAMETERS = 100000000 };
/* The most coordinates for a method that keeps a matrix over them. */
enum { MAX_IN_MATRIX = 500 };

/* What the compiler knows of one of the caller's arrays. Its position is its tag in the IR. */
typedef struct {
    const char *name, *origin;
    bool is_start;
    bool is_shared; /* Then the evaluator has its values. */
    bool is_ragged;
    bool is_integral; /* Every value is known to be a whole number. */
    bool may_miss;
    bool is_transposed; /* Of two axes: kernels have it column by column. */
    double labels;      /* If not 0, how many levels it numbers, though it is not shared. */
    int rank;
    int64_t shape[MAX_RANK]; /* If it is ragged, the first is that of the longest problem. */
    int64_t length;          /* Numbers a problem; if ragged, a row. */
    int64_t draws; /* If not 0, a problem has `length` numbers for each of so many draws. */
} Input;

/* An array's elements are written as one function of `index`, which runs over all of them in
 * row-major order. A scalar has no index. */
typedef struct {
    int rank;
    Node *extents[MAX_RANK];
    Node *size, *index;
    const char *names[MAX_RANK]; /* Of the sizes, where the model has one. */
} Shape;

/* A transformed parameter is a function of a hidden one, which is the next in the list. */
typedef enum { ROLE_FREE, ROLE_FIXED, ROLE_PROFILED, ROLE_TRANSFORMED } Role;

typedef enum { STRUCTURE_NONE, STRUCTURE_SIMPLEX, STRUCTURE_ORDERED } Structure;

typedef struct {
    const char *name;
    Span span;
    Shape shape;
    Node *lower, *upper; /* These may all be null. */
    Node *start, *given_start, *fixed;
    Node *step;
    Node *wrapped; /* Its canonical value, from the unwrapped parameters of its `wrap_group`. */
    Node *draw;    /* From its prior, in a simulation. */
    Structure structure;
    Node *encoded, *decoded; /* By `via`: functions of an IR_ARGUMENT. */
    Node *transformed;       /* Its value, from its hidden parameter. */
    Node *waves;             /* The IR_HARTLEY of it that its coordinates are, as in waves.h. */
    Node *stands_for;        /* Of a hidden one: the user's element that diagnostics follow. */
    bool is_hidden;
    bool has_own_start;  /* From a `start` clause, rather than from its prior or its transform. */
    bool is_drawn_alike; /* Its elements are independent, with one distribution. */
    int wrap_group;
    bool is_integer, has_prior;
    bool restricts_jointly; /* A simulation must draw all parameters again until it keeps its
                               bounds. */

    Role role;
    bool is_drawn_exactly; /* By a Gibbs sampler, so its coordinate is not stretched. */
    bool is_held;          /* By a spread sampler's trajectories, between which it is drawn. */
    int position;          /* Of its first coordinate. Profiled ones follow the solver's. */
} Parameter;

/* One element of a symmetric matrix over a factor's arguments. */
typedef struct {
    int first, second;
    Node *value;
} Weight;

typedef LIST(Weight) Weights;

typedef enum {
    FACTOR_LIKELIHOOD,
    FACTOR_PRIOR,
    FACTOR_TARGET,
    FACTOR_OBJECTIVE,
    FACTOR_JACOBIAN
} FactorKind;

/* log_density + offset, summed over `index` (which may be null) where `condition` holds. */
typedef struct {
    FactorKind kind;
    Span span;
    Node *index, *condition;
    Node *log_density, *offset;
    Nodes requirements; /* On data, else the problem is refused; on parameters, else -inf. */
    /* The variate, then the distribution's arguments. Those that read parameters are IR_ARGUMENT
     * nodes, and arrays are null. */
    Nodes arguments;
    Weights information, curvature;
    const char *distribution; /* Its name if it is the standard library's, else null. */
    /* Of a normal vector, for samplers: the IR_SUM of its whitened elements. It may be null. */
    Node *whitened;
    bool is_normal;
    bool is_square; /* A term of an objective that is a sum of squares. */
} Factor;

typedef struct {
    Span span;
    const char *message;
    Node *index, *condition, *holds;
} Check;

/* `slack` must not be negative, for any value of `index` (which may be null) where `condition`
 * holds. */
typedef struct {
    Span span;
    Node *index, *condition, *slack;
    bool is_strict; /* Which matters to whole numbers. */
} Constraint;

typedef struct {
    const char *name;
    Span span;
    Shape shape;
    Node *value;
    bool is_random;
} Output;

/* Data that a simulation reports: drawn, or given for each problem. */
typedef struct {
    const char *name;
    Span span;
    Shape shape;
    Node *value;      /* NaN for an element that no statement draws. */
    Node *is_invalid; /* Where its distribution could give none. Null if it is not drawn. */
    bool is_integer;
} Datum;

/* The left of `~`, and its distribution's mean. Both are NaN where no statement applies. */
typedef struct {
    const char *name;
    Span span;
    Shape shape;
    Node *left, *mean;
} Prediction;

typedef enum { PURPOSE_FIT, PURPOSE_SAMPLE, PURPOSE_SIMULATE, PURPOSE_EVALUATE } Purpose;

typedef struct {
    Arena *arena;
    Diagnostics *diagnostics;
    Ir *ir;
    Evaluator *evaluator;
    LIST(Input) inputs;
    bool has_batch; /* Without one, sizes stay unknown, and lowering only looks for errors. */
    bool is_double;
    bool needs_no_data; /* Any may be absent. */
    bool is_spread;     /* Over the whole device, since no team could hold it. */
    Purpose purpose;
    GHashTable *meanings; /* If it is set, lowering puts each expression's Value there. */

    LIST(Parameter) parameters;
    LIST(Factor) factors;
    LIST(Check) checks;
    LIST(Check) early_checks; /* They can read parameters, and must hold at their first values. */
    LIST(Constraint) constraints;
    LIST(const char *) externs; /* The linked functions that are called, by tag. */
    const char *linked;         /* Their OpenCL C, or null. */
    bool has_numerical_slopes;  /* One of them is differentiated by differences. */
    LIST(Output) outputs;
    LIST(Datum) data;
    LIST(Datum) absent; /* Data that an evaluation was not given. IR_DRAWN reads them. */
    LIST(Prediction) predictions;
    int starts;         /* As its `starts` statement says, else 0. */
    int objective_sign; /* 1 for `minimize`, -1 for `maximize`, 0 for a statistical model. */

    Node *is_usable;    /* False gives `bad_data`. */
    Node *observations; /* How many are used, as a real. */
    int free_count, profiled_count;
    bool has_large_results; /* As contract.h counts them. */
    /* Every factor is normal and has the one profiled scale, so the cost is half a sum of squares
     * and the scale follows from it. */
    bool is_plain_least_squares;
} Model;

Model *model_create(Arena *arena, Diagnostics *diagnostics);
/* `values` are those of a shared input. Returns its tag. */
int model_add_input(Model *model, Input input, const double *values);
/* Reports an IR that has outgrown its limits. */
void model_check_size(Model *model, Span span);

/* The tag of its IR_PARAMETER nodes. */
int parameter_tag(const Model *model, const Parameter *parameter);
/* Null unless it is an IR_PARAMETER node. */
const Parameter *parameter_read_by(const Model *model, const Node *node);
/* That node, at the parameter's own index. */
Node *parameter_node(Model *model, const Parameter *parameter);
/* The same, or the value of a fixed or transformed one. */
Node *parameter_element(Model *model, const Parameter *parameter);
/* Whether a bound is null or infinite. */
bool is_endless(const Node *bound);
bool is_bounded(const Parameter *parameter);
/* Whether the value is the same for all problems and parameters. */
bool is_known_to_host(const Node *node);
/* The position of the element at the shape's index. */
Node *shape_offset(Ir *ir, const Shape *shape);
int64_t shape_length(const Shape *shape);
/* Rewrites every node of the factor but its index. */
Factor factor_rewrite(Rewrite *self, Factor factor);
/* A rewrite that puts in the values of fixed parameters. */
Rewrite *fixing_create(Model *model);
Node *constraint_holds(Ir *ir, const Constraint *constraint);
bool is_observed(const Factor *factor);
/* Whether it is the standard library's of that name. */
bool has_distribution(const Factor *factor, const char *name);
/* A scalar one, without its IR_ARGUMENT mark. */
Node *factor_argument(const Factor *factor, int k);
/* Adds a factor that is only `log_density`, or only the requirement `holds`, for each element. */
void add_parameter_factor(Model *model, const Parameter *parameter, FactorKind kind,
                          Node *log_density, Node *holds);

/* The passes, in order. */

/* Writes `via`, `simplex` and `ordered` parameters in terms of their hidden ones. */
void apply_transforms(Model *model);
/* Whether a fit has a closed form for it. */
bool is_noise_scale(Model *model, const Parameter *parameter);
/* Puts fixed parameters' values in. Leaves out the observations that are missing or filtered,
 * checks subscripts and assertions, and sets `is_usable` and `observations`. */
void settle_data(Model *model);
/* Splits an objective that is a sum of squares into a factor for each kind of square. */
void find_squares(Model *model);
/* Finds the scales to profile out, gives each free parameter its coordinates, and adds the factors
 * that those need. */
void assign_coordinates(Model *model);

#endif
