#include "api/compile_flows.h"

#include "ir/expand.h"

#include <string.h>

enum {
    /* Below this, a flow's several kernels take longer to build than they save. */
    FEWEST_ELEMENTS = 1 << 19,
    FEW_PROBLEMS = 16
};

static FlowLaunch transform_launch(const FlowStep *step)
{
    Grid grid = hartley_grid(step->transform);
    FlowLaunch launch = {.transform = {(size_t)(step->input->length / grid_size(input_grid(grid))),
                                       .is_even = grid.is_even, .axes = GRID_AXES,
                                       .is_double = step->input->element_bytes == 8},
                         .input = (size_t)step->input->offset,
                         .output = (size_t)step->output->offset};
    for (int axis = 0; axis < GRID_AXES; axis++)
        launch.transform.lengths[axis] = (size_t)grid.extents[axis];
    return launch;
}

FlowPlan describe_flows(Arena *arena, const Flows *flows)
{
    LIST(FlowLaunch) launches = {};
    int *starts = NEW_ARRAY(arena, int, flows->flows.count + 1);
    for (int k = 0; k < flows->flows.count; k++) {
        EACH_ITEM (FlowStep, step, flows->flows.items[k].steps)
            PUSH(arena, launches,
                 step->transform ? transform_launch(step)
                                 : (FlowLaunch){step->name, (size_t)step->groups,
                                                .group = (size_t)step->group});
        starts[k + 1] = launches.count;
    }
    return (FlowPlan){nullptr,
                      launches.items,
                      starts,
                      flows->flows.count,
                      (size_t)flows->instances,
                      (size_t)(flows->bytes + flows->tape_bytes)};
}

/* A launch that runs the whole of one flow. Flows are built from the first launch's source. */
static Launch flow_launch(const char *source, const Flows *flows, int flow)
{
    return (Launch){source,          flows->flows.items[flow].name,
                    .items = 1,      .group = 1,
                    .is_flow = true, .flow = flow};
}

/* The longest single loop, and the most elements that loops within loops come to. */
typedef struct {
    double longest, most;
} Size;

static void measure(Ir *ir, Node *root, const Node *index, Size *size)
{
    Nodes nodes = root ? ir_collect(ir, root) : (Nodes){};
    if (index && index->operands[0]->op == IR_CONSTANT)
        size->longest = MAX(size->longest, index->high + 1);
    EACH_ITEM (Node *, item, nodes) {
        Node *node = *item;
        if (!ir_binds_index(node) || node->operands[0]->operands[0]->op != IR_CONSTANT)
            continue;
        double elements = node->operands[0]->high + 1;
        size->longest = MAX(size->longest, elements);
        EACH_SLOT (slot, node->free) {
            const Node *outer = ir_free_index(node, slot);
            elements *= outer->operands[0]->op == IR_CONSTANT ? outer->high + 1 : 1;
        }
        size->most = MAX(size->most, elements);
    }
}

Target flow_target(const Device *device)
{
    Target target = target_of(device);
    target.is_gpu |= g_strcmp0(g_getenv("MODELC_FLOW"), "groups") == 0;
    return target;
}

bool prefers_flow(const Model *model, const Request *request, Products products, Node *is_usable,
                  Target *target)
{
    const char *forced = g_getenv("MODELC_FLOW");
    *target = flow_target(request->device);
    if (model->is_spread || request->standalone || request->team || forced)
        return model->is_spread || (forced && strcmp(forced, "never") != 0 && !request->standalone);
    const BoundBatch *batch = request->batch;
    Size size = {};
    measure(model->ir, is_usable, nullptr, &size);
    EACH_ITEM (Product, product, products)
        measure(model->ir, product->value, product->index, &size);
    size_t draws = MAX(batch->draw_axes[0] * batch->draw_axes[1], 1);
    bool are_few = batch->count_before_masking * draws <= FEW_PROBLEMS;
    return !batch->columns.row_starts && draws <= MOST_INSTANCES &&
           MAX(size.longest, are_few ? size.most : 0) >= FEWEST_ELEMENTS;
}

KernelPlan plan_as_flows(Model *model, const Request *request, Target target, Interface *interface,
                         Results results, FlowProgram program)
{
    Layout layout = flow_layout(model, target);
    layout.state_bytes = program.opening ? sizeof(int64_t) : 0;
    Rewrite *unrolling = unrolling_create(model->ir);
    for (int k = 0; k < program.count; k++)
        rewrite_steps(unrolling, program.sources[k].steps);
    Stages stages = stage_routines(model, interface, &layout);
    plan_flows(model, &stages, &layout, target, program.instances, program.sources, program.count);
    const char *source = write_program(model, interface, &stages, &layout, request, program.helpers,
                                       program.drivers);
    KernelPlan plan = plan_with(model, &stages, results);
    plan.flows.source = source;
    if (program.opening)
        plan.launches[plan.launch_count++] = launch_of(source, program.opening, &layout, 1);
    for (int k = 0; k < program.count; k++)
        plan.launches[plan.launch_count++] = flow_launch(source, stages.flows, k);
    return plan;
}
