/* From a model and a batch to the kernels that serve them. */
#ifndef API_COMPILE_H
#define API_COMPILE_H

#include "api/internal.h"
#include "model/evaluation.h"
#include "plan/plan.h"

typedef enum { TIER_SINGLE, TIER_DOUBLE, TIER_EXTENDED, TIER_COUNT } Tier;

typedef struct Standalone Standalone;

typedef struct {
    const modelc_model *model;
    const Device *device;
    const BoundBatch *batch;
    Purpose purpose;
    union {
        modelc_fit_options fit;
        modelc_sample_options sample;
        modelc_simulate_options simulate, evaluate;
    };
    /* What those have in common. */
    modelc_precision precision;
    const char *const *only;
    size_t only_count, chunk;
    unsigned team;

    Tier tier;
    bool has_next_pass;
    bool only_checks;     /* No kernel will run, so the host computes all that it can. */
    bool keeps_to_groups; /* No team may span work-groups. */
    int result_bytes;
    Standalone *standalone; /* If the program is for a file of its own. */
} Request;

/* `member` is the request's copy of `options`, which is null for the defaults. */
#define TAKE_OPTIONS(request, PURPOSE, member, options)                                            \
    do {                                                                                           \
        (request).purpose = PURPOSE;                                                               \
        (request).member = (options) ? *(options) : (typeof((request).member)){};                  \
        (request).precision = (request).member.precision;                                          \
        (request).only = (request).member.only;                                                    \
        (request).only_count = (request).member.only_count;                                        \
        (request).chunk = (request).member.chunk;                                                  \
        (request).team = (request).member.team;                                                    \
    } while (0)

/* It lives in the compilation's arena. */
typedef struct {
    KernelPlan plan;
    Results results;
    modelc_method method;
    const char *method_reason;
    const char *blocks; /* As modelc_job_report has them. */
} Compiled;

Compiled compile_fit(Arena *arena, Diagnostics *diagnostics, const Request *request);
Compiled compile_sampler(Arena *arena, Diagnostics *diagnostics, const Request *request);
Compiled compile_simulation(Arena *arena, Diagnostics *diagnostics, const Request *request);
Compiled compile_evaluation(Arena *arena, Diagnostics *diagnostics, const Request *request);

/* `reason` gets a clause that follows "because". */
modelc_method default_optimiser(Model *model, const char **reason);

/* The steps that they share. */
Model *lower_model(Arena *arena, Diagnostics *diagnostics, const Request *request);
/* Brings it into the form that solvers need. */
void settle_model(Model *model, const Request *request);
/* Both of those. */
Model *build_model(Arena *arena, Diagnostics *diagnostics, const Request *request);
Evaluation evaluation_of(Model *model, const Request *request);
bool check_problem(const Request *request, size_t problem, char **error);
void require_team_size(Diagnostics *diagnostics, unsigned team);
modelc_result describe_result(const Result *result);
/* Adds the model's lines to the routines' comments. Returns the line of each of its names. */
GHashTable *quote_model(Standalone *standalone, const Model *model, const Interface *interface);
Target target_of(const Device *device);
Summing summing_for(const Request *request);
/* `workload` comes with the teams for one problem in `problems`. */
Layout plan_layout(Model *model, const Interface *interface, const Request *request,
                   Workload workload);
/* As plan_abreast takes them. */
double problems_abreast(const Request *request);
const char *write_program(Model *model, const Interface *interface, const Stages *stages,
                          Layout *layout, const Request *request, const char *helpers,
                          const char *drivers);
KernelPlan plan_with(const Model *model, const Stages *stages, Results results);
Launch launch_of(const char *source, const char *name, const Layout *layout, int items);
void set_seed(Options *options, unsigned long long seed);

/* A simulation or an evaluation with a team for each problem. */
typedef struct {
    const char *kernel, *helpers, *drivers;
    int64_t longest_loop;
} TeamProgram;

KernelPlan plan_as_one_kernel(Model *model, const Request *request, Interface *interface,
                              Results results, TeamProgram program);

#endif
