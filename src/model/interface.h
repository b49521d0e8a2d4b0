/* The generated interface: all that an optimiser sees of a model. docs/architecture.md lists it. */
#ifndef MODEL_INTERFACE_H
#define MODEL_INTERFACE_H

#include "model/results.h"

/* The first parameter of most routines. */
#define PROBLEM "const Problem *problem"

typedef struct {
    bool needs_cost_alone;
    bool errors_from_hessian;
    Summing summing;
} InterfaceChoice;

typedef struct {
    const char *name;
    int64_t value;
} Setting;

typedef struct {
    LIST(Routine) routines;
    LIST(Setting) settings; /* Macros for the solvers. */
    int triangles;          /* How many matrices over the coordinates the solver keeps. */
    int vectors;            /* And how many vectors in the same memory. */
    int64_t covariance_size;
    int64_t rows;           /* Of a sampler's draws. */
    int64_t ranked_rows;    /* The first so many need more than a mean and an sd. */
    int64_t running_length; /* Of the values that are summarised as they come. */
    int64_t *value_rows;    /* For WAIC: the first row that holds each parameter's values. */
    int64_t gradient_room;  /* The reals of local memory that model_gradient takes in each warp. */
    bool has_hessians, has_rows, has_parts, is_sliced;
} Interface;

/* Whether the cost has a gradient wherever it is finite. */
bool is_smooth(Model *model);
/* Whether some term is neither a distribution nor a square. */
bool is_written_by_hand(const Model *model);

/* Whether a Hessian for errors comes from differences of the cost. */
bool takes_differences(const Model *model);

Interface build_interface(Model *model, Results results, InterfaceChoice choice);
/* What every solver needs: whether the data can be used, and the coordinates' box and start. */
void add_problem_routines(Model *model, Interface *interface);
/* What it takes to find an optimum, which samplers start from. */
void add_optimiser_routines(Model *model, Interface *interface, Factors factors,
                            InterfaceChoice choice);
/* The body of a function that says whether coordinate `k` belongs to such a free parameter. */
Steps coordinate_test(Model *model, bool (*holds)(const Model *, const Parameter *));
void add_logarithm_test(Model *model, Interface *interface);
void interface_add(Model *model, Interface *interface, const char *comment, const char *header,
                   Steps steps, bool is_hot);
void interface_set(Arena *arena, Interface *interface, const char *name, int64_t value);

#endif
