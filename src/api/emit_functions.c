/* The compiler's passes for a file of the model's functions alone. */
#include "api/emit.h"

#include "model/functions.h"

#include <string.h>

#define TEXT(...) arena_printf(standalone->arena, __VA_ARGS__)

static Routine opening_routine(const Standalone *standalone)
{
    GString *header =
        g_string_append(arena_string(standalone->arena), "void open_problem(Problem *problem");
    EACH_ITEM (modelc_argument, argument, standalone->arguments)
        g_string_append_printf(header, ", %s", declare_argument(standalone->arena, argument));
    return (Routine){
        "Comes first: notes one problem's inputs, and computes what depends on them alone.",
        g_string_append(header, ")")->str, .is_hot = false};
}

static const char *define_opening(const Standalone *standalone, Routine routine, bool has_tapes)
{
    return TEXT(
        "\n\n/* %s */\nINLINE %s\n{\n    problem->team.member = 0;\n    problem->table = %s;\n"
        "    problem->whole_table = %s;\n%s%s    model_prepare(problem);\n}\n",
        routine.comment, routine.header, table_expression(standalone, 0),
        table_expression(standalone, 1), has_tapes ? "    problem->tapes = tapes;\n" : "",
        find_inputs(standalone, nullptr));
}

/* As code that follows the file sees it. */
static modelc_function describe_function(const Standalone *standalone, const Routine *routine)
{
    const char *bracket = strchr(routine->header, '('), *start = strchr(routine->header, ' ') + 1;
    const char *name = text_between(standalone->arena, start, bracket);
    GString *text = arena_string(standalone->arena);
    for (CodeToken token = code_token(routine->header); token.kind; token = code_token(token.end)) {
        if (token.start == start || token_is(token, "Problem"))
            g_string_append(text, standalone->prefix);
        if (token_is(token, "real"))
            g_string_append(text, standalone->model->is_double ? "double" : "float");
        else
            g_string_append_len(text, token.start, token.end - token.start);
    }
    return (modelc_function){TEXT("%s%s", standalone->prefix, name), text->str, routine->comment};
}

static void list_functions(Standalone *standalone, Outline *outline, const Interface *interface,
                           Routine opening)
{
    LIST(modelc_function) functions = {};
    PUSH(standalone->arena, functions, describe_function(standalone, &opening));
    EACH_ITEM (Routine, routine, interface->routines)
        if (!strstr(routine->header, " model_"))
            PUSH(standalone->arena, functions, describe_function(standalone, routine));
    EACH_ITEM (modelc_function, function, functions)
        outline_find(outline, function->name + strlen(standalone->prefix))->is_kept = true;
    standalone->emission.functions = functions.items;
    standalone->emission.function_count = (size_t)functions.count;
}

static void list_parameters(Standalone *standalone)
{
    LIST(modelc_place) places = {};
    size_t first = 0;
    EACH_ITEM (Parameter, parameter, standalone->model->parameters) {
        if (!is_exposed(parameter))
            continue;
        modelc_place place = {TEXT("%s", parameter->name), first,
                              .rank = (size_t)parameter->shape.rank};
        for (size_t axis = 0; axis < place.rank; axis++)
            place.shape[axis] = (size_t)parameter->shape.extents[axis]->value.integer;
        first += (size_t)shape_length(&parameter->shape);
        PUSH(standalone->arena, places, place);
    }
    standalone->emission.parameters = places.items;
    standalone->emission.parameter_count = (size_t)places.count;
    standalone->emission.coordinate_count = (size_t)standalone->model->free_count;
}

void emit_functions(Standalone *standalone, Diagnostics *diagnostics, GString *out)
{
    Request *request = &standalone->request;
    request->team = 1;
    Model *model = lower_model(standalone->arena, diagnostics, request);
    start_from_given_values(model);
    settle_model(model, request);
    Interface interface = build_function_interface(model, summing_for(request));
    Layout layout = plan_layout(model, &interface, request, (Workload){.problems = 1});
    layout.cache_bytes = -1; /* A `Problem` then holds all that it needs. */
    Stages stages = stage_routines(model, &interface, &layout);
    const char *source =
        write_program(model, &interface, &stages, &layout, request, "algebra.cl gradient.cl", "");
    KernelPlan plan = plan_with(model, &stages, (Results){});
    add_input_arguments(standalone);
    add_table_arguments(standalone, &plan, true);
    if (layout.tape_bytes)
        PUSH(standalone->arena, standalone->arguments,
             (modelc_argument){"tapes", "tapes", "Work: this work-item's own, aligned to 8 bytes",
                               MODELC_ARGUMENT_WORK, MODELC_UINT8,
                               .bytes = (size_t)layout.tape_bytes});

    Outline outline = outline_program(model, source);
    bind_tables(standalone, &outline);
    Routine opening = opening_routine(standalone);
    outline_add(&outline, define_opening(standalone, opening, layout.tape_bytes > 0));
    list_functions(standalone, &outline, &interface, opening);
    list_parameters(standalone);
    outline_prune(&outline);
    write_program_part(model, &outline, standalone->prefix, true, out);
}
