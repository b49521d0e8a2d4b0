/* A flow spreads pure dataflow over the whole device, as several fused kernels with planned
 * temporary arrays. It runs for many instances at once, such as problems or chains. */
#ifndef PLAN_FLOW_H
#define PLAN_FLOW_H

#include "ir/hartley.h"
#include "plan/plan.h"

/* The rounds of each outermost loop are independent, and the outermost steps depend on each other
 * only through nodes. Statements outside loops run once, in order. Loops that hold nothing but
 * stores (add_store) run in vectors on a CPU, and the others one element at a time.
 *
 * Each kernel opens with the macro OPEN_<name>, which a driver file defines. It sees the usual
 * arguments of a kernel and `instance`, may return, and must use FLOW_PROBLEM from flow.cl. */
typedef struct {
    const char *name;
    Steps steps;
    bool is_hot; /* It runs often, so what reads no parameter is kept from before. */
} FlowSource;

/* Instance `k` has its elements from byte `offset * instances + k * length * element_bytes`. */
typedef struct {
    int number, element_bytes;
    Type type;
    int64_t length, offset;
    int level;    /* Of the job that writes it. */
    bool is_kept; /* The preparation writes it, for all later runs. */
} Temporary;

/* How a kernel's work-groups share out `rows` times `length` elements. */
typedef struct {
    int64_t rows, length;
    int64_t tile_rows, tile_length; /* What one group takes. */
    int group, along;               /* Its work-items; and how many of them share a row. */
    bool is_across;                 /* Neighbours, or lanes, take neighbouring rows. */
    bool is_staged;                 /* Elements pass through local memory, to be joined in order. */
} Tiling;

/* One pass over some elements. */
typedef struct {
    Tiling tiling;
    const char *state; /* The fields of what it folds, or null. */
    Steps join, steps;
} FlowPass;

/* A kernel, whose passes each take a range of its work-groups. Or else the Fourier transform of
 * `input` into `output`. */
typedef struct {
    const char *name;
    LIST(FlowPass) passes;
    int64_t groups;
    int group; /* The largest of its passes'. */
    const Node *transform;
    const Temporary *input, *output;
} FlowStep;

typedef struct {
    const char *name;
    LIST(FlowStep) steps;
} Flow;

struct Flows {
    LIST(Flow) flows; /* Those of the sources in order, then the preparation. */
    LIST(Temporary *) temporaries;
    int instances;      /* For each problem. */
    bool is_gpu;        /* Else each work-group is one work-item. */
    int64_t bytes;      /* Of temporaries, for each instance. */
    int64_t tape_bytes; /* That follow those. Writing the kernels sets it. */
};

/* For a program that has flows. Only its width matters to them. */
Layout flow_layout(const Model *model, Target target);
/* Follows stage_routines, whose tables it adds to, and sets `stages->flows`. */
void plan_flows(Model *model, Stages *stages, const Layout *layout, Target target, int instances,
                const FlowSource *sources, int count);

int64_t tiling_pieces(const Tiling *tiling);
int64_t tiling_groups(const Tiling *tiling);
/* How many states a work-group of `group` work-items keeps in local memory. */
int64_t tiling_states(const Tiling *tiling, int group);

/* Turns each long reduction that has free indices into an element of a closed array over its keys,
 * which all its readings share. */
Rewrite *hoisting_create(Ir *ir);

#endif
