/* How a model's routines run on a device: who computes what, when, and where it is kept. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "model/interface.h"

enum { WARP = 32, LARGEST_TEAM = 256 /* Within one work-group. */ };

/* Functions are long chains of arithmetic, so a CPU does well to run two vectors of doubles at
 * once. */
enum { BUSY_WIDTH = 8 };

/* What the planner needs to know of a device. */
typedef struct {
    bool is_gpu;
    bool has_shuffle; /* NVIDIA's exchange of registers within a warp. */
    int vector_bytes;
    int compute_units;
    int largest_group;
    int local_bytes;
    double memory_bytes;
} Target;

typedef struct {
    int width;            /* Observations that a work-item takes at a time. */
    int abreast;          /* If not 0, the problems that a work-item takes: see abreast.h. */
    int team;             /* Work-items a problem. */
    int group;            /* Work-items a work-group. */
    int problems_at_once; /* If teams span groups: the most that a launch has room for. */
    bool is_nvidia, uses_shuffle;
    int64_t state_bytes;   /* Room for what a work-item keeps between launches. */
    int64_t scratch_bytes; /* For each work-item's matrices; 0 if they are private. */
    int64_t cache_bytes;   /* The most that a work-item may keep of its observations. */
    int64_t most_private_tape_bytes, tape_bytes; /* For recurrences; the second is global memory. */
    const char *const *routines_abreast;         /* Their names, which end in null. */
    bool caches_loads;                           /* Even plain loads are worth keeping. */
} Layout;

bool runs_abreast(const Layout *layout, const Routine *routine);
/* Whether a team is several work-groups, as in runtime/kernels/device_team.cl. */
bool spans_groups(const Layout *layout);

typedef struct {
    double problems;     /* Before masking. */
    double observations; /* In the longest loop of a typical problem. */
    int team;            /* If the caller chose one. */
    bool is_uneven;      /* Problems take very different numbers of evaluations. */
    double repeated;     /* The work, in observations, that each member does for each evaluation. */
    int teams_a_problem; /* If not 0, they may span work-groups. */
    int groups;          /* For each team, if the caller chose a number. */
    double elements;     /* To share out, apart from observations. */
    bool factorises;     /* Each member factors the curvature after each evaluation. */
} Workload;

/* The reals in a CPU's vector. */
int native_width(const Model *model, Target target);
Layout choose_layout(const Model *model, const Interface *interface, Target target,
                     Workload workload, bool is_extended);
/* A team shares out the elements to draw, of which there are `workload.observations`. */
Layout simulation_layout(const Model *model, Target target, Workload workload);

typedef struct {
    int team;        /* Work-items that summarise one row of draws. */
    int local_draws; /* The room for them in local memory, or 0 if they are sorted in global. */
} SummaryLayout;

SummaryLayout summary_layout(Target target, int draws, int real_bytes);

typedef enum { STAGE_RUN, STAGE_PROBLEM, STAGE_EVALUATION, STAGE_COUNT } Stage;

/* The outermost one that can compute it. */
Stage stage_of(const Node *node);

typedef struct Flows Flows;

/* What is computed before the solver starts. */
typedef struct {
    GArray *reals, *integers; /* The run's tables, of double and of int64_t. */
    Nodes stored;             /* Once a problem: IR_STORED nodes, by tag. */
    Nodes cached;             /* Once for each of its observations: IR_CACHED nodes, by tag. */
    Routine prepare;          /* Computes those two. */
    Flows *flows;             /* If the program has any: see flow.h. */
} Stages;

/* Rewrites the routines to read what is staged. They must not be differentiated afterwards. */
Stages stage_routines(Model *model, Interface *interface, const Layout *layout);

#endif
