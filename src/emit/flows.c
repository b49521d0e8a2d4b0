/* Writes the kernels of a program's flows. */
#include "emit/writer.h"

#include "plan/flow.h"

#include <inttypes.h>

static void write_join(const Emission *emission, const char *name, const FlowPass *pass,
                       GString *out)
{
    g_string_append_printf(out,
                           "\ntypedef struct {\n%s} %s_state;\n"
                           "#define State %s_state\n#define FLOW_JOIN %s_join\n\n"
                           "INLINE State %s_join(const Problem *problem, global const uchar "
                           "*earlier, State a, State b)\n{\n%s}\n",
                           pass->state, name, name, name, name,
                           write_serial_steps(emission, pass->join).text);
}

/* A kernel, while its passes are written. */
typedef struct {
    const Flow *flow;
    const FlowStep *step;
    GString *shared, *calls;
    int64_t first_group, tape_bytes;
} Writing;

static void write_pass(const Emission *emission, Writing *kernel, int number, GString *out)
{
    Arena *arena = emission->model->arena;
    const FlowPass *pass = &kernel->step->passes.items[number];
    const Tiling *tiling = &pass->tiling;
    const char *name = arena_printf(arena, "%s_%d", kernel->step->name, number);
    if (pass->state)
        write_join(emission, name, pass, out);
    Body body = write_serial_steps(emission, pass->steps);
    int64_t states = pass->state ? tiling_states(tiling, kernel->step->group) : 0;
    const char *shared = states ? arena_printf(arena, "%s_state", name) : "char";
    g_string_append_printf(
        out,
        "\nFLOW_BODY void %s(FLOW_PARAMETERS, local %s *shared)\n{\n"
        "    enum { ROW_COUNT = %" PRId64 ", ROW_LENGTH = %" PRId64 ", TILE_ROWS = %" PRId64
        ", TILE_LENGTH = %" PRId64 " };\n"
        "    enum { TILE_ITEMS = %d, ALONG = %d, IS_ACROSS = %d };\n"
        "    enum { FIRST_GROUP = %" PRId64 ", GROUP_ITEMS = %d };\n"
        "    const ulong OWN_TAPES_AT = %" PRId64 ", OWN_TAPE_BYTES = %" PRId64 ";\n"
        "    OPEN_TILE;\n    OPEN_%s;\n%s%s}\n%s",
        name, shared, tiling->rows, tiling->length, tiling->tile_rows, tiling->tile_length,
        tiling->group, tiling->along, tiling->is_across, kernel->first_group, kernel->step->group,
        kernel->tape_bytes, body.tape_bytes, kernel->flow->name, body.text,
        states ? "    CLOSE_TILE;\n" : "", pass->state ? "#undef State\n#undef FLOW_JOIN\n" : "");
    kernel->first_group += tiling_groups(tiling);
    kernel->tape_bytes += body.tape_bytes * kernel->step->group * tiling_groups(tiling);
    g_string_append_printf(kernel->shared, "        %s of_%d[%" PRId64 "];\n", shared, number,
                           MAX(states, 1));
    g_string_append(kernel->calls, number ? "    else " : "    ");
    if (number + 1 < kernel->step->passes.count)
        g_string_append_printf(kernel->calls, "if (get_group_id(0) < %" PRId64 ") ",
                               kernel->first_group);
    g_string_append_printf(kernel->calls, "%s(FLOW_ARGUMENTS, shared.of_%d);\n", name, number);
}

/* Returns the bytes of tapes that its work-items need, for each instance. */
static int64_t write_kernel(const Emission *emission, const Flow *flow, const FlowStep *step,
                            GString *out)
{
    Arena *arena = emission->model->arena;
    Writing kernel = {flow, step, arena_string(arena), .calls = arena_string(arena)};
    for (int k = 0; k < step->passes.count; k++)
        write_pass(emission, &kernel, k, out);
    g_string_append_printf(out,
                           "\nFLOW_KERNEL(%s, %d)\n{\n    local union {\n%s    } shared;\n%s}\n",
                           step->name, step->group, kernel.shared->str, kernel.calls->str);
    return kernel.tape_bytes;
}

void write_flows(const Emission *emission, GString *out)
{
    Flows *flows = emission->stages->flows;
    g_string_append_printf(out, "\n#define INSTANCES %d\n#define TEMPORARY_BYTES %" PRId64 "UL\n",
                           flows->instances, flows->bytes);
    EACH_ITEM (Temporary *, item, flows->temporaries)
        g_string_append_printf(out, "#define ARRAY_%d %s, %" PRId64 "UL, %" PRId64 "UL\n",
                               (*item)->number, (*item)->type == TYPE_REAL ? "real" : "long",
                               (*item)->offset, (*item)->length);
    EACH_ITEM (Flow, flow, flows->flows)
        EACH_ITEM (FlowStep, step, flow->steps) {
            int64_t tape_bytes = step->transform ? 0 : write_kernel(emission, flow, step, out);
            flows->tape_bytes = MAX(flows->tape_bytes, tape_bytes);
        }
}
