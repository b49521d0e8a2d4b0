#include "emit/writer.h"

#include "base/embedded.h"
#include "plan/flow.h"

#include <inttypes.h>

#define ALWAYS "contract.h lanes.cl elementary.cl team.cl entry.cl"

static void append_files(Arena *arena, GString *out, const char *names)
{
    char **files = arena_own(arena, g_strsplit(names, " ", -1), (GDestroyNotify)g_strfreev);
    for (; *files; files++)
        g_string_append_printf(out, "\n%s",
                               embedded_text(arena_printf(arena, "runtime/kernels/%s", *files)));
}

static void append_settings(GString *out, const Setting *settings, int count)
{
    for (int k = 0; k < count; k++)
        g_string_append_printf(out, "#define %s %" PRId64 "\n", settings[k].name,
                               settings[k].value);
}

static GString *open_program(Arena *arena, bool is_double, const Layout *layout)
{
    GString *out = g_string_append(arena_string(arena), PROGRAM_OPENING);
    const Setting planned[] = {{"DOUBLE", is_double},
                               {"WIDTH", layout->width},
                               {"TEAM", layout->team},
                               {"GROUP", layout->group},
                               {"IS_NVIDIA", layout->is_nvidia},
                               {"USES_SHUFFLE", layout->uses_shuffle},
                               {"USES_SCRATCH", layout->scratch_bytes > 0},
                               {"SCRATCH_BYTES", layout->scratch_bytes},
                               {"STATE_BYTES", layout->state_bytes}};
    append_settings(out, planned, G_N_ELEMENTS(planned));
    return out;
}

const char *emit_summaries(Arena *arena, bool is_double, int team, int local_draws)
{
    GString *out =
        open_program(arena, is_double, &(Layout){.width = 1, .team = team, .group = team});
    append_settings(out, &(Setting){"LOCAL_DRAWS", local_draws}, 1);
    append_files(arena, out, ALWAYS " summarise.cl");
    return out->str;
}

static void append_problem_type(Arena *arena, GString *out, const Emission *emission)
{
    g_string_append(out, "\n/* The model. */\n\ntypedef struct {\n");
    EACH_ITEM (Node *, cached, emission->stages->cached)
        g_string_append_printf(out, "    reals %s[TURNS(%" PRId64 ", WIDTH)];\n",
                               spell_name(arena, (*cached)->hint, "cached", (*cached)->tag),
                               (*cached)->operands[0]->operands[0]->value.integer);
    g_string_append(out, "    char unused;\n} Cache;\n\ntypedef struct {\n    Team team;\n"
                         "    RealTable table;\n    WholeTable whole_table;\n"
                         "    Cache *cache;\n    global uchar *tapes;\n    uint2 key;\n    int "
                         "rows, draw;\n    struct {\n");
    for (int tag = 0; tag < emission->model->inputs.count; tag++)
        if (!emission->model->inputs.items[tag].is_shared)
            g_string_append_printf(
                out, "        global const %s *%s;\n", emission->input_types[tag],
                spell_name(arena, emission->model->inputs.items[tag].name, "input", tag));
    g_string_append(out, "        char unused;\n    } input;\n");
    EACH_ITEM (Node *, stored, emission->stages->stored)
        g_string_append_printf(out, "    %s %s;\n", spell_type(*stored, false),
                               spell_name(arena, (*stored)->hint, "stored", (*stored)->tag));
    if (emission->model->constraints.count)
        g_string_append(out, "    const real *penalty;\n");
    g_string_append(out, "} Problem;\n");
}

static void append_opening(Arena *arena, GString *out, const Emission *emission)
{
    g_string_append(out, "\n/* Finds the problem's inputs in its chunk. */\n"
                         "INLINE void model_open(Problem *problem, Chunk chunk, ulong at)\n{\n");
    int section = 0;
    bool has_rows = false;
    for (int tag = 0; tag < emission->model->inputs.count; tag++) {
        const Input *input = &emission->model->inputs.items[tag];
        if (input->is_shared)
            continue;
        if (input->is_ragged && !has_rows)
            g_string_append(
                out, "    global const ulong *row = SECTION(chunk, ulong, SECTION_ROWS) + at;\n"
                     "    problem->rows = (int)(row[1] - row[0]);\n");
        has_rows |= input->is_ragged;
        const char *first = input->is_ragged ? "row[0]"
                            : input->draws   ? "(at * DRAWS + problem->draw)"
                                             : "at";
        g_string_append_printf(
            out,
            "    problem->input.%s = SECTION(chunk, %s, SECTION_INPUTS + %d) + %s * %" PRId64 ";\n",
            spell_name(arena, input->name, "input", tag), emission->input_types[tag], section++,
            first, input->length);
    }
    g_string_append(out, "}\n");
}

static bool uses_tiles(const Interface *interface)
{
    EACH_ITEM (Routine, routine, interface->routines)
        EACH_ITEM (Step *, step, routine->steps)
            if ((*step)->kind == LOOP_ROWS)
                return true;
    return false;
}

const char *emit_program(const Emission *emission)
{
    Arena *arena = emission->model->arena;
    GString *out = open_program(arena, emission->model->is_double, emission->layout);
    /* First, so that none of our macros can reach it. */
    if (emission->model->linked)
        g_string_prepend(out, arena_printf(arena, "#define real %s\n%s#undef real\n\n",
                                           emission->model->is_double ? "double" : "float",
                                           emission->model->linked));
    append_settings(out, &(Setting){"RESULTS_ARE_DOUBLE", emission->result_bytes == 8}, 1);
    append_settings(out, emission->interface->settings.items, emission->interface->settings.count);
    const Layout *layout = emission->layout;
    append_files(arena, out,
                 spans_groups(layout) ? ALWAYS " wide_team.cl device_team.cl output.cl"
                 : layout->uses_shuffle && layout->team > WARP ? ALWAYS " wide_team.cl output.cl"
                                                               : ALWAYS " output.cl");
    append_files(arena, out, emission->helpers);
    if (uses_tiles(emission->interface))
        append_files(arena, out, "tiles.cl");
    else
        append_settings(out, &(Setting){"TILE_ROOM", 0}, 1);
    append_problem_type(arena, out, emission);
    append_opening(arena, out, emission);
    write_routine(emission, &emission->stages->prepare, out);
    EACH_ITEM (Routine, routine, emission->interface->routines)
        write_routine(emission, routine, out);
    append_settings(out, &(Setting){"TAPE_BYTES", emission->layout->tape_bytes}, 1);
    append_files(arena, out, emission->drivers);
    if (emission->stages->flows) {
        append_settings(out, &(Setting){"FLOWS_HAVE_GROUPS", emission->stages->flows->is_gpu}, 1);
        append_files(arena, out, "flow.cl");
        write_flows(emission, out);
    }
    return out->str;
}
