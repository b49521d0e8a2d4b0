/* What the parts of the flow planner share. Steps become jobs (flow_jobs.c), jobs that can share a
 * pass over memory are gathered (flow.c), and each pass is written as steps (flow_kernels.c).
 */
#ifndef PLAN_FLOW_JOBS_H
#define PLAN_FLOW_JOBS_H

#include "plan/flow.h"
#include "plan/folds.h"
#include "plan/keys.h"
#include "plan/tables.h"

/* A job's indices. Its own index has slot 0. */
enum { ROW_SLOT = SPARE_SLOT, PIECE_SLOT = ROW_SLOT - 1, LINE_SLOT = ROW_SLOT - 2 };

typedef enum {
    JOB_ONCE,      /* One work-item runs its steps. */
    JOB_MAP,       /* Its steps run for each `index`. */
    JOB_FOLD,      /* Each piece of each row is folded, into `totals`. */
    JOB_TRANSFORM, /* The Fourier transform of what it reads. */
    JOB_SCAN /* A map whose steps read a row's fold so far. `totals` are those up to each piece. */
} JobKind;

typedef struct {
    JobKind kind;
    Node *row, *index; /* Without rows, `row` has the extent 1. */
    Steps steps;
    Fold fold;
    const Node *transform;
    Temporary **totals; /* By part. A scan of one piece has none. */
    Tiling tiling;
    bool is_last; /* Nothing reads what it writes. */
    int level;    /* Above those of the jobs that it reads. */
    LIST(Temporary *) reads, writes;
} Job;

typedef LIST(Job *) Jobs;

typedef struct {
    Model *model;
    Ir *ir;
    Flows *flows;
    Target target;
    int width;
    Rewrite *tabulating;
    Rewrite *preparing; /* Plans what reads no parameter, if some flow is hot. */
    KeyFinder keys;
    int part_count; /* Of all folds so far. */
} Planner;

/* A binder as a function of the index of its rows. */
typedef struct {
    Keys keys;
    Node *row, *binder;
} Rows;

/* flow_jobs.c. The finder adds a job for each heavy value, and reads its result instead. */
Rewrite *job_finder_create(Planner *planner, Jobs *jobs);
Planner *planner_of(const Rewrite *self);
/* `self`, or the preparation's if that can compute it. */
Rewrite *finder_for(Rewrite *self, const Node *binder);
/* -1 if it is no constant. */
int64_t extent_of(const Node *index);
Node *counting(Ir *ir, int slot, int64_t extent);
Job *add_job(Rewrite *self, Job fields);
/* `node` as the job's kernel will compute it. */
Node *planned(Rewrite *self, Job *job, Node *node);
/* A job's reads come before its new temporaries, which take its level. */
void note_read(Rewrite *self, Job *job, Temporary *temporary);
Temporary *new_temporary(Rewrite *self, Job *job, Type type, int64_t length);
/* `like` is the value that it stands for, if any. */
Node *read_temporary(Ir *ir, const Temporary *temporary, Node *position, const Node *like);
const char *temporary_pointer(Arena *arena, const Temporary *temporary);
/* False if it is better left where it is read. */
bool rows_of(Planner *planner, Node *binder, Rows *rows);
Temporary *tape_of(Rewrite *self, Node *tape, Node *row);
Temporary *spectrum_of(Rewrite *self, Node *transform);
/* A job to copy and give steps to, or null if the loop is no scan. */
Job *scan_of(Rewrite *self, Node *tape, Node *row);
/* The number of parts, if none has it. */
int part_with_meaning(const Fold *fold, int64_t tag);
/* Where a row's piece has its total. */
Node *total_position(Ir *ir, const Tiling *tiling, Node *row, Node *piece);

/* flow_transforms.c */
/* Returns the spectrum. */
Temporary *add_transform_job(Rewrite *self, Node *transform);
/* `element` is of an IR_HARTLEY node. */
Node *read_transform(Rewrite *self, Node *element);

/* flow_steps.c */
void add_step_jobs(Rewrite *finder, Steps steps);
/* A copy with `bindings` applied, whose loops take the slots from `slot` on. */
Steps rebound_steps(Ir *ir, Steps steps, Bindings bindings, int slot);

/* hoisting.c. False if a value with free indices cannot be stored for each of its keys. */
bool find_rows(KeyFinder *finder, Node *node, Keys *keys);

/* flow_tiles.c */
Tiling map_tiling(const Planner *planner, int64_t length, double cost);
Tiling fold_tiling(const Planner *planner, const Job *job);
int largest_group(const Planner *planner);
/* Whether a kernel with this tiling has the local memory for a state of all those parts. */
bool has_room_for(const Planner *planner, const Tiling *tiling, const Fold *fold);

/* flow_kernels.c. The jobs have one level and one extent, and all but maps one tiling. */
FlowPass pass_of(const Planner *planner, Jobs jobs);
bool runs_in_vectors(const Job *job);

#endif
