/* Orders a flow's jobs, gathers them into passes and those into kernels, and places the temporary
 * arrays. */
#include "plan/flow_jobs.h"

#include "base/rounding.h"
#include "ir/expand.h"

enum {
    ALIGNMENT = 256,
    /* In evaluations of a node's element. What takes more is left to the device. */
    HOST_WORK_FOR_A_HOT_FLOW = 1 << 26,
    HOST_WORK_FOR_EACH_SHARED_NUMBER = 64,
    LEAST_HOST_WORK = 1 << 14
};

typedef LIST(Jobs) Passes;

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
    EACH_ITEM (FoldPart, part, fold->parts)
        add_fold_part(arena, whole, part);
}

static bool fits_in(const Planner *planner, Jobs pass, const Job *job)
{
    Fold whole = {};
    EACH_ITEM (Job *, other, pass) {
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

static bool reads_from(const Job *reader, const Job *writer)
{
    EACH_ITEM (Temporary *, read, reader->reads)
        EACH_ITEM (Temporary *, written, writer->writes)
            if (*read == *written)
                return true;
    return false;
}

/* How many levels follow a fold, if only its later passes and lone statements do. Else very many.
 */
static int levels_after(Jobs jobs, const Job *job)
{
    int most = 0;
    EACH_ITEM (Job *, item, jobs) {
        const Job *reader = *item;
        if (!reads_from(reader, job))
            continue;
        bool is_later_pass = reader->kind == JOB_FOLD &&
                             reader->fold.parts.items[0].number == job->fold.parts.items[0].number;
        int levels = reader->kind == JOB_ONCE ? 1
                     : is_later_pass          ? 1 + levels_after(jobs, reader)
                                              : jobs.count;
        most = MAX(most, levels);
    }
    return most;
}

static void delay(Jobs jobs, Job *job, int level)
{
    job->level = MAX(job->level, level);
    EACH_ITEM (Job *, reader, jobs)
        if (reads_from(*reader, job))
            delay(jobs, *reader, job->level + 1);
}

/* A fold that is wanted only at the end joins a later map, unless that makes the flow longer. */
static void delay_folds(const Planner *planner, Jobs jobs)
{
    int last = 0;
    EACH_ITEM (Job *, job, jobs)
        last = MAX(last, (*job)->level);
    EACH_ITEM (Job *, item, jobs) {
        Job *job = *item;
        if (job->kind != JOB_FOLD)
            continue;
        int latest = last - levels_after(jobs, job), level = job->level;
        EACH_ITEM (Job *, map, jobs)
            if ((*map)->kind == JOB_MAP && (*map)->level <= latest && can_share(planner, job, *map))
                level = MAX(level, (*map)->level);
        /* It may share a pass already, with a job that cannot wait. */
        EACH_ITEM (Job *, other, jobs)
            if ((*other)->level == job->level && can_share(planner, job, *other) &&
                ((*other)->kind != JOB_FOLD || last - levels_after(jobs, *other) < level))
                level = job->level;
        delay(jobs, job, level);
    }
}

static Passes gather_passes(const Planner *planner, Jobs jobs)
{
    Arena *arena = planner->ir->arena;
    Passes passes = {};
    delay_last_jobs(planner, jobs);
    delay_folds(planner, jobs);
    for (int level = 0, left = jobs.count; left; level++) {
        EACH_ITEM (Job *, job, jobs) {
            if ((*job)->level != level)
                continue;
            int k = 0;
            while (k < passes.count && !fits_in(planner, passes.items[k], *job))
                k++;
            if (k == passes.count)
                PUSH(arena, passes, (Jobs){});
            PUSH(arena, passes.items[k], *job);
            left--;
        }
    }
    return passes;
}

typedef LIST(Temporary *) Temporaries;

static int64_t end_of(const Temporary *temporary)
{
    int64_t bytes = temporary->length * temporary->element_bytes;
    return temporary->offset + ROUND_UP(bytes, ALIGNMENT);
}

/* In the first gap from `start`, among those that are still to be read. */
static void place(Temporary *temporary, int64_t start, Temporaries placed, const int *last_reader,
                  int level)
{
    temporary->offset = start;
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        EACH_ITEM (Temporary *, other, placed)
            if (((*other)->is_kept || last_reader[(*other)->number] >= level) &&
                (*other)->offset < end_of(temporary) && temporary->offset < end_of(*other)) {
                temporary->offset = end_of(*other);
                has_moved = true;
            }
    }
}

static void place_temporaries(const Planner *planner, Passes passes, int64_t start)
{
    Arena *arena = planner->ir->arena;
    Flows *flows = planner->flows;
    int *last_reader = NEW_ARRAY(arena, int, flows->temporaries.count);
    for (int k = 0; k < passes.count; k++)
        EACH_ITEM (Job *, job, passes.items[k]) {
            EACH_ITEM (Temporary *, written, (*job)->writes)
                last_reader[(*written)->number] = (*job)->level;
            EACH_ITEM (Temporary *, read, (*job)->reads)
                last_reader[(*read)->number] = (*job)->level;
        }
    Temporaries placed = {};
    for (int k = 0; k < passes.count; k++)
        EACH_ITEM (Job *, job, passes.items[k])
            EACH_ITEM (Temporary *, written, (*job)->writes) {
                place(*written, start, placed, last_reader, (*job)->level);
                PUSH(arena, placed, *written);
                flows->bytes = MAX(flows->bytes, end_of(*written));
            }
}

static FlowStep *add_step(Arena *arena, Flow *flow, FlowStep step)
{
    step.name = arena_printf(arena, "flow_%s_%d", flow->name, flow->steps.count);
    PUSH(arena, flow->steps, step);
    return &flow->steps.items[flow->steps.count - 1];
}

/* Smaller passes come first, so that they run while the larger ones do. */
static void add_pass(Arena *arena, FlowStep *step, FlowPass pass)
{
    PUSH(arena, step->passes, pass);
    FlowPass *at = &step->passes.items[step->passes.count - 1];
    for (; at > step->passes.items && tiling_groups(&at[-1].tiling) > tiling_groups(&pass.tiling);
         at--)
        at[0] = at[-1];
    *at = pass;
    step->groups += tiling_groups(&pass.tiling);
    step->group = MAX(step->group, pass.tiling.group);
}

/* Whether it neither takes local memory from other passes, nor wastes their larger groups. */
static bool can_share_kernel(const Planner *planner, Jobs jobs, Tiling tiling)
{
    enum { MOST_PARTS = 8 };
    Fold whole = {};
    EACH_ITEM (Job *, job, jobs)
        add_parts(planner->ir->arena, &whole, &(*job)->fold);
    bool fills_half = 2 * tiling.group > largest_group(planner);
    bool is_few = tiling_groups(&tiling) <= planner->target.compute_units;
    tiling.group = largest_group(planner);
    return !planner->target.is_gpu ||
           (!tiling.is_staged && (fills_half || is_few) && whole.parts.count <= MOST_PARTS &&
            (!whole.parts.count || has_room_for(planner, &tiling, &whole)));
}

/* The passes of one level are independent, so one launch serves most of them. */
static Flow flow_of(const Planner *planner, const char *name, Jobs jobs, int64_t start)
{
    Arena *arena = planner->ir->arena;
    Flow flow = {.name = name};
    Passes passes = gather_passes(planner, jobs);
    place_temporaries(planner, passes, start);
    int shared = 0, shared_level = -1;
    EACH_ITEM (Jobs, each, passes) {
        const Job *first = each->items[0];
        if (first->transform) {
            add_step(arena, &flow,
                     (FlowStep){.transform = first->transform,
                                .input = first->reads.items[0],
                                .output = first->writes.items[0]});
            continue;
        }
        FlowPass pass = pass_of(planner, *each);
        if (!can_share_kernel(planner, *each, pass.tiling)) {
            add_pass(arena, add_step(arena, &flow, (FlowStep){}), pass);
            continue;
        }
        if (!flow.steps.items || shared_level != first->level) {
            shared = flow.steps.count;
            shared_level = first->level;
            add_step(arena, &flow, (FlowStep){});
        }
        add_pass(arena, &flow.steps.items[shared], pass);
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
    return choose_layout(model, &(Interface){}, target, (Workload){1, MAX_EXTENT, .team = 1},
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
    planner.preparing = has_hot ? job_finder_create(&planner, &jobs[count]) : nullptr;
    Rewrite *finishing = finishing_for_flows_create(ir),
            *compacting = compacting_create(model, true);
    for (int k = 0; k < count; k++) {
        Steps steps = rewritten_steps(finishing, sources[k].steps);
        if (has_hot)
            rewrite_steps(compacting, steps);
        add_step_jobs(job_finder_create(&planner, &jobs[k]), steps);
        model_check_size(model, (Span){});
    }
    Flow preparation = flow_of(&planner, "prepare", jobs[count], 0);
    int64_t kept_bytes = flows->bytes;
    for (int k = 0; k < count; k++) {
        Flow flow = flow_of(&planner, sources[k].name, jobs[k], kept_bytes);
        PUSH(ir->arena, flows->flows, flow);
    }
    PUSH(ir->arena, flows->flows, preparation);
    model_check_size(model, (Span){});
}
