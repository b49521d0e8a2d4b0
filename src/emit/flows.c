/* Writes the kernels of a program's flows. */
#include "emit/writer.h"

#include "plan/flow.h"

#include <inttypes.h>

static void write_join(const Emission *emission, const FlowStep *step, GString *out)
{
    const char *name = step->name;
    g_string_append_printf(out,
                           "\ntypedef struct {\n%s} %s_state;\n"
                           "#define State %s_state\n#define FLOW_JOIN %s_join\n\n"
                           "INLINE State %s_join(const Problem *problem, global const uchar "
                           "*earlier, State a, State b)\n{\n%s}\n",
                           step->state, name, name, name, name,
                           write_serial_steps(emission, step->join).text);
}

/* Returns the bytes of tapes that its work-items need, for each instance. */
static int64_t write_kernel(const Emission *emission, const Flow *flow, const FlowStep *step,
                            GString *out)
{
    const Tiling *tiling = &step->tiling;
    if (step->state)
        write_join(emission, step, out);
    Body body = write_serial_steps(emission, step->steps);
    int64_t states = step->state ? tiling_states(tiling) : 0;
    const char *shared = states ? "State" : "char";
    g_string_append_printf(
        out,
        "\nFLOW_BODY void %s_body(FLOW_PARAMETERS, local %s *shared)\n{\n"
        "    enum { ROW_COUNT = %" PRId64 ", ROW_LENGTH = %" PRId64 ", TILE_ROWS = %" PRId64
        ", TILE_LENGTH = %" PRId64 " };\n"
        "    enum { TILE_ITEMS = %d, ALONG = %d, IS_ACROSS = %d };\n"
        "    const ulong OWN_TAPE_BYTES = %" PRId64 ";\n    OPEN_TILE;\n    OPEN_%s;\n%s}\n",
        step->name, shared, tiling->rows, tiling->length, tiling->tile_rows, tiling->tile_length,
        tiling->group, tiling->along, tiling->is_across, body.tape_bytes, flow->name, body.text);
    g_string_append_printf(out, "FLOW_KERNEL(%s, %d, %s, %" PRId64 ")\n%s", step->name,
                           tiling->group, shared, MAX(states, 1),
                           step->state ? "#undef State\n#undef FLOW_JOIN\n" : "");
    return body.tape_bytes * tiling->group * tiling_groups(tiling);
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
