/* Orders a flow's jobs, gathers those that can share a kernel, and places the temporary arrays. */
#include "plan/flow_jobs.h"

#include "base/rounding.h"
#include "ir/expand.h"

#include <string.h>

enum {
    ALIGNMENT = 256,
    /* In evaluations of a node's element. What takes more is left to the device. */
    HOST_WORK_FOR_A_HOT_FLOW = 1 << 26,
    HOST_WORK_FOR_EACH_SHARED_NUMBER = 64,
    LEAST_HOST_WORK = 1 << 14
};

typedef LIST(Jobs) Kernels;

static bool folds(const Job *job)
{
    return job->fold.parts.count > 0;
}

static bool have_one_tiling(const Tiling *a, const Tiling *b)
{
    return a->rows == b->rows && a->tile_rows == b->tile_rows && a->tile_length == b->tile_length &&
           a->group == b->group && a->along == b->along && a->is_across == b->is_across &&
           a->is_staged == b->is_staged;
}

static bool can_share(const Planner *planner, const Job *a, const Job *b)
{
    if (a->transform || b->transform || a->index != b->index || a->row != b->row ||
        (planner->width > 1 && runs_in_vectors(a) != runs_in_vectors(b)))
        return false;
    if (folds(a) && folds(b))
        return a->kind == b->kind && have_one_tiling(&a->tiling, &b->tiling);
    return a->kind == b->kind || (a->kind != JOB_ONCE && b->kind != JOB_ONCE);
}

static void add_parts(Arena *arena, Fold *whole, const Fold *fold)
{
    EACH_ITEM (FoldPart, part, fold->parts) {
        bool is_known = false;
        EACH_ITEM (FoldPart, other, whole->parts)
            is_known |= other->number == part->number;
        if (!is_known)
            PUSH(arena, whole->parts, *part);
    }
}

static bool fits_in(const Planner *planner, Jobs kernel, const Job *job)
{
    Fold whole = {0};
    EACH_ITEM (Job *, other, kernel) {
        if ((*other)->level != job->level || !can_share(planner, *other, job))
            return false;
        add_parts(planner->ir->arena, &whole, &(*other)->fold);
    }
    int known = whole.parts.count;
    add_parts(planner->ir->arena, &whole, &job->fold);
    return !known || whole.parts.count == known || has_room_for(planner, &job->tiling, &whole);
}

/* A job that nothing waits for joins a pass that others need, or else the last of its kind. */
static void delay_last_jobs(const Planner *planner, Jobs jobs)
{
    EACH_ITEM (Job *, job, jobs) {
        int latest = (*job)->level;
        bool has_company = !(*job)->is_last;
        EACH_ITEM (Job *, other, jobs) {
            if (!can_share(planner, *job, *other))
                continue;
            has_company |= !(*other)->is_last && (*other)->level == (*job)->level;
            latest = (*other)->is_last ? MAX(latest, (*other)->level) : latest;
        }
        (*job)->level = has_company ? (*job)->level : latest;
    }
}

static Kernels gather_kernels(const Planner *planner, Jobs jobs)
{
    Arena *arena = planner->ir->arena;
    Kernels kernels = {0};
    delay_last_jobs(planner, jobs);
    for (int level = 0, left = jobs.count; left; level++) {
        EACH_ITEM (Job *, job, jobs) {
            if ((*job)->level != level)
                continue;
            int k = 0;
            while (k < kernels.count && !fits_in(planner, kernels.items[k], *job))
                k++;
            if (k == kernels.count)
                PUSH(arena, kernels, (Jobs){0});
            PUSH(arena, kernels.items[k], *job);
            left--;
        }
    }
    return kernels;
}

typedef LIST(Temporary *) Temporaries;

static int64_t end_of(const Temporary *temporary)
{
    int64_t bytes = temporary->length * temporary->element_bytes;
    return temporary->offset + ROUND_UP(bytes, ALIGNMENT);
}

/* In the first gap from `start`, among those that are still to be read. */
static void place(Temporary *temporary, int64_t start, Temporaries placed, const int *last_reader,
                  int kernel)
{
    temporary->offset = start;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        EACH_ITEM (Temporary *, other, placed)
            if (((*other)->is_kept || last_reader[(*other)->number] >= kernel) &&
                (*other)->offset < end_of(temporary) && temporary->offset < end_of(*other)) {
                temporary->offset = end_of(*other);
                has_moved = true;
            }
    }
}

static void place_temporaries(const Planner *planner, Kernels kernels, int64_t start)
{
    Arena *arena = planner->ir->arena;
    Flows *flows = planner->flows;
    int *last_reader = NEW_ARRAY(arena, int, flows->temporaries.count);
    for (int k = 0; k < kernels.count; k++)
        EACH_ITEM (Job *, job, kernels.items[k]) {
            EACH_ITEM (Temporary *, written, (*job)->writes)
                last_reader[(*written)->number] = k;
            EACH_ITEM (Temporary *, read, (*job)->reads)
                last_reader[(*read)->number] = k;
        }
    Temporaries placed = {0};
    for (int k = 0; k < kernels.count; k++)
        EACH_ITEM (Job *, job, kernels.items[k])
            EACH_ITEM (Temporary *, written, (*job)->writes) {
                place(*written, start, placed, last_reader, k);
                PUSH(arena, placed, *written);
                flows->bytes = MAX(flows->bytes, end_of(*written));
            }
}

static Flow flow_of(const Planner *planner, const char *name, Jobs jobs, int64_t start)
{
    Arena *arena = planner->ir->arena;
    Flow flow = {.name = name};
    Kernels kernels = gather_kernels(planner, jobs);
    place_temporaries(planner, kernels, start);
    EACH_ITEM (Jobs, kernel, kernels) {
        const Job *first = kernel->items[0];
        FlowStep step = first->transform ? (FlowStep){.transform = first->transform,
                                                      .input = first->reads.items[0],
                                                      .output = first->writes.items[0]}
                                         : kernel_of(planner, *kernel);
        step.name = arena_printf(arena, "flow_%s_%d", name, flow.steps.count);
        PUSH(arena, flow.steps, step);
    }
    return flow;
}

static double most_host_work(const Model *model, bool has_hot)
{
    double most = has_hot ? HOST_WORK_FOR_A_HOT_FLOW : LEAST_HOST_WORK;
    EACH_ITEM (Input, input, model->inputs)
        if (input->is_shared)
            most = MAX(most, (double)input->length * HOST_WORK_FOR_EACH_SHARED_NUMBER);
    return most;
}

Layout flow_layout(const Model *model, Target target)
{
    return choose_layout(model, &(Interface){0}, target, (Workload){1, MAX_EXTENT, .team = 1},
                         false);
}

void plan_flows(Model *model, Stages *stages, const Layout *layout, Target target, int instances,
                const FlowSource *sources, int count)
{
    Ir *ir = model->ir;
    Flows *flows = stages->flows = NEW(ir->arena, Flows);
    *flows = (Flows){.instances = instances, .is_gpu = target.is_gpu};
    bool has_hot = false;
    for (int k = 0; k < count; k++)
        has_hot |= sources[k].is_hot;
    Planner planner = {
        model,
        ir,
        flows,
        target,
        target.is_gpu ? 1 : layout->width,
        tabulating_create(model, stages, layout->width - 1, most_host_work(model, has_hot)),
        .keys = {ir, MAX_EXTENT, arena_map(ir->arena)}};
    Jobs *jobs = NEW_ARRAY(ir->arena, Jobs, count + 1);
    planner.preparing = has_hot ? job_finder_create(&planner, &jobs[count]) : NULL;
    Rewrite *finishing = finishing_for_flows_create(ir),
            *compacting = compacting_create(model, true);
    for (int k = 0; k < count; k++) {
        Steps steps = rewritten_steps(finishing, sources[k].steps);
        if (has_hot)
            rewrite_steps(compacting, steps);
        add_step_jobs(job_finder_create(&planner, &jobs[k]), steps);
        model_check_size(model, (Span){0});
    }
    Flow preparation = flow_of(&planner, "prepare", jobs[count], 0);
    int64_t kept_bytes = flows->bytes;
    for (int k = 0; k < count; k++) {
        Flow flow = flow_of(&planner, sources[k].name, jobs[k], kept_bytes);
        PUSH(ir->arena, flows->flows, flow);
    }
    PUSH(ir->arena, flows->flows, preparation);
    model_check_size(model, (Span){0});
}
