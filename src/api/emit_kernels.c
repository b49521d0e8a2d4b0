/* Gives a plan's kernels plain arguments: an array for each input and result, in place of the
 * runtime's packed chunks. It knows no method, only runtime/kernels/contract.h and entry.cl. */
#include "api/emit.h"

#include <string.h>

#define TEXT(...) arena_printf(standalone->arena, __VA_ARGS__)

#define DESCRIBE_ARGUMENT(type, name) {#type, #name},
static const struct {
    const char *type, *name;
} CONTRACT[] = {EACH_ARGUMENT(DESCRIBE_ARGUMENT)};
static_assert(ARGUMENT_scratch + WORK_COUNT == ARGUMENT_options,
              "each kind of work is an argument");

/* The sizes are those that a host's rounding up to whole groups cannot exceed. */
static void add_work_arguments(Standalone *standalone, const KernelPlan *plan)
{
    for (Work work = 0; work < WORK_COUNT; work++) {
        const char *name = CONTRACT[ARGUMENT_scratch + work].name;
        modelc_argument argument = {
            TEXT("%s_memory", name), name,         "Work: only the kernels read and write it",
            MODELC_ARGUMENT_WORK,    MODELC_UINT8, .bytes_per_problem = plan->problem_bytes[work]};
        for (int k = 0; k < plan->launch_count; k++) {
            const Launch *launch = &plan->launches[k];
            size_t each = launch->work_bytes[work];
            argument.bytes = MAX(argument.bytes, each * (launch->most_groups ? launch->most_groups
                                                                             : launch->group - 1));
            if (!launch->most_groups)
                argument.bytes_per_problem = MAX(argument.bytes_per_problem, each * launch->items);
        }
        if (argument.bytes || argument.bytes_per_problem)
            PUSH(standalone->arena, standalone->arguments, argument);
    }
}

static void list_arguments(Standalone *standalone, const Compiled *compiled)
{
    const KernelPlan *plan = &compiled->plan;
    add_value_argument(standalone, "count", MODELC_INT32, "How many problems");
    add_input_arguments(standalone);
    add_result_arguments(standalone, compiled->results);
    add_table_arguments(standalone, plan, standalone->request.purpose == PURPOSE_FIT);
    add_work_arguments(standalone, plan);
    if (standalone->request.purpose == PURPOSE_SAMPLE) {
        add_value_argument(standalone, "seed", MODELC_UINT64, "Of the random numbers");
        add_value_argument(standalone, "first_problem", MODELC_UINT64,
                           "Problem k draws the random numbers of place first_problem + k");
    }
    if (plan->iterations) {
        add_value_argument(standalone, "first_iteration", MODELC_INT32, "Of this launch");
        add_value_argument(standalone, "end_iteration", MODELC_INT32, "One past its last");
    }
}

static void require_room_for_arguments(const Standalone *standalone, Diagnostics *diagnostics)
{
    enum { MOST_ARGUMENTS = 1024 / 8 }; /* OpenCL promises so many bytes for them. */
    if (standalone->arguments.count > MOST_ARGUMENTS)
        fail(diagnostics, (Span){}, "choose some results with `--only`",
             "the kernels would have %d arguments, but a device may allow only %d",
             standalone->arguments.count, MOST_ARGUMENTS);
}

static Words identifiers(const Standalone *standalone, modelc_argument_kind kind)
{
    Words words = {};
    EACH_ITEM (modelc_argument, argument, standalone->arguments)
        if (argument->kind == kind)
            PUSH(standalone->arena, words, argument->identifier);
    return words;
}

static const char *members(const Standalone *standalone, modelc_argument_kind kind)
{
    GString *text = arena_string(standalone->arena);
    EACH_ITEM (modelc_argument, argument, standalone->arguments)
        if (argument->kind == kind)
            g_string_append_printf(text, "    %s;\n",
                                   declare_argument(standalone->arena, argument));
    return text->str;
}

static const char *result_finder(const Standalone *standalone, Results results)
{
    GString *cases = arena_string(standalone->arena);
    Words arrays = identifiers(standalone, MODELC_ARGUMENT_RESULT);
    for (int k = 0; k < arrays.count; k++)
        g_string_append_printf(cases, "    %s return results->%s;\n",
                               k < arrays.count - 1
                                   ? TEXT("case %zu:", (size_t)results.items[k].bytes_before)
                                   : "default:",
                               arrays.items[k]);
    return TEXT(
        "\n/* A result goes by a constant, so nothing is left of this once it is inlined. */\n"
        "INLINE global void *result_array(ResultArrays results, ulong which)\n{\n"
        "    switch (which) {\n%s    }\n}\n\n"
        "#define RESULT_ARRAY(out, which) result_array((out)->results, which)\n",
        cases->str);
}

/* No pass follows to settle what this one could not. */
static const char *status_writer(const Standalone *standalone)
{
    const Request *request = &standalone->request;
    bool is_trusted = request->tier != TIER_SINGLE || request->precision != MODELC_PRECISION_AUTO;
    return TEXT(
        "INLINE void put_status(const Output *out, ulong before, int length, int at, int value)\n"
        "{\n%s    PUT(uchar, value & ~STATUS_UNSETTLED);\n}\n",
        is_trusted ? ""
                   : "    /* Single precision could not tell that it is an optimum. */\n"
                     "    if (value >= STATUS_UNSETTLED && value <= (STATUS_UNSETTLED | "
                     "STATUS_AT_BOUND))\n"
                     "        value = STATUS_STALLED;\n");
}

static void replace_packing(const Standalone *standalone, Outline *outline, Results results)
{
    outline_replace(
        outline, "Chunk",
        TEXT("/* The kernels' arrays. */\ntypedef struct {\n    ulong first_problem;\n%s} Inputs;\n"
             "typedef const Inputs *Chunk;\n",
             members(standalone, MODELC_ARGUMENT_INPUT)));
    outline_replace(
        outline, "ResultArrays",
        TEXT("\n\ntypedef struct {\n%s} Results;\ntypedef const Results *ResultArrays;\n",
             members(standalone, MODELC_ARGUMENT_RESULT)));
    outline_replace(outline, "RESULT_ARRAY", TEXT("\n%s", result_finder(standalone, results)));
    outline_replace(outline, "POSITION", "#define POSITION(at) (chunk->first_problem + (at))\n");
    outline_replace(outline, "put_status", status_writer(standalone));
    outline_replace(
        outline, "model_open",
        TEXT("INLINE void model_open(Problem *problem, Chunk chunk, ulong at)\n{\n%s}\n",
             find_inputs(standalone, "chunk->")));
    bind_tables(standalone, outline);
}

/* The fields' names come from the definition that the kernels see. Each has four bytes. */
static void write_options(const Outline *outline, const Options *options, GString *out)
{
    const char *definition = outline_find(outline, "Options")->text, *field = (const char *)options;
    CodeToken type = {}, previous = code_token(strchr(definition, '{'));
    for (CodeToken token = next_code_token(previous.end); !token_is(token, "}");
         previous = token, token = next_code_token(token.end)) {
        if (token_is(previous, ";") || token_is(previous, "{"))
            type = token;
        if (!token_is(token, ";") && !token_is(token, ","))
            continue;
        union {
            int whole;
            float real;
        } value;
        memcpy(&value, field, sizeof value);
        field += sizeof value;
        char digits[G_ASCII_DTOSTR_BUF_SIZE];
        const char *text =
            token_is(type, "float")
                ? arena_printf(outline->arena, "%sf",
                               g_ascii_formatd(digits, sizeof digits, "%.8e", value.real))
                : arena_printf(outline->arena, "%d", value.whole);
        if (value.whole)
            g_string_append_printf(out, "    options.%s = %s;\n",
                                   text_between(outline->arena, previous.start, previous.end),
                                   text);
    }
    g_assert(field == (const char *)(options + 1));
}

static const char *work_expression(const Standalone *standalone, int number)
{
    EACH_ITEM (modelc_argument, argument, standalone->arguments)
        if (argument->kind == MODELC_ARGUMENT_WORK && argument->name == CONTRACT[number].name)
            return TEXT("(%s)%s", CONTRACT[number].type, argument->identifier);
    return "0";
}

static const char *declare(const Standalone *standalone, int number)
{
    const char *type = CONTRACT[number].type;
    return TEXT("%s%s%s", type, g_str_has_suffix(type, "*") ? "" : " ", CONTRACT[number].name);
}

/* Declares what the library's kernels have as arguments. */
static const char *kernel_opening(const Standalone *standalone, const Outline *outline,
                                  const KernelPlan *plan)
{
    Arena *arena = standalone->arena;
    bool is_random = standalone->request.purpose == PURPOSE_SAMPLE;
    Words inputs = {}, arrays = identifiers(standalone, MODELC_ARGUMENT_INPUT);
    PUSH(arena, inputs, is_random ? "first_problem" : "0");
    EACH_ITEM (const char *, array, arrays)
        PUSH(arena, inputs, *array);
    GString *out = arena_string(arena);
    g_string_append_printf(out,
                           "\n    const Inputs inputs = {%s};\n    const Results arrays = {%s};\n",
                           wrap_list(arena, inputs, 8),
                           wrap_list(arena, identifiers(standalone, MODELC_ARGUMENT_RESULT), 8));
    const char *const values[ARGUMENT_count] = {[ARGUMENT_chunk] = "&inputs",
                                                [ARGUMENT_results] = "&arrays",
                                                [ARGUMENT_table] = table_expression(standalone, 0),
                                                [ARGUMENT_whole_table] =
                                                    table_expression(standalone, 1),
                                                [ARGUMENT_options] = "{0}"};
    for (int k = 0; k < ARGUMENT_count; k++)
        g_string_append_printf(out, "    %s = %s;\n", declare(standalone, k),
                               values[k] ? values[k] : work_expression(standalone, k));
    Options options = plan->options;
    options.between_meetings = 0; /* The caller's launches may end anywhere. */
    if (is_random) {
        options.seed_low = options.seed_high = 0;
        g_string_append(out, "    options.seed_low = (uint)seed;\n"
                             "    options.seed_high = (uint)(seed >> 32);\n");
    }
    if (plan->iterations)
        g_string_append(out, "    options.first = first_iteration;\n"
                             "    options.last = end_iteration;\n");
    write_options(outline, &options, out);
    return out->str;
}

static const char *rewrite_kernel(const Standalone *standalone, const Piece *kernel,
                                  const char *opening)
{
    Words declarations = {};
    EACH_ITEM (modelc_argument, argument, standalone->arguments)
        PUSH(standalone->arena, declarations, declare_argument(standalone->arena, argument));
    const char *text = kernel->text, *body = strchr(text, '{');
    const char *returned = strstr(text, "void");
    return TEXT("%s\nvoid %s%s(%s)\n{%s%s",
                g_strchomp((char *)text_between(standalone->arena, text, returned)),
                standalone->prefix, kernel->names.items[0],
                wrap_list(standalone->arena, declarations, 4), opening, body + 1);
}

/* Writes `names` in place of `macro`, and lays out the whole list that it starts. */
static const char *spell_out(Arena *arena, const char *text, const char *macro, Words names,
                             int indent)
{
    const char *start = strstr(text, macro);
    if (!start)
        return text;
    const char *rest = start + strlen(macro);
    Words all = {}, others = read_arguments(arena, &rest);
    for (int k = 0; k < names.count + others.count; k++)
        PUSH(arena, all, k < names.count ? names.items[k] : others.items[k - names.count]);
    return arena_printf(arena, "%s%s)%s", text_between(arena, text, start),
                        wrap_list(arena, all, indent),
                        spell_out(arena, rest, macro, names, indent));
}

static void spell_out_arguments(const Standalone *standalone, Outline *outline, const char *opening)
{
    Arena *arena = standalone->arena;
    Words declared = {}, passed = {};
    for (int k = 0; k < ARGUMENT_count; k++) {
        PUSH(arena, declared, declare(standalone, k));
        PUSH(arena, passed, CONTRACT[k].name);
    }
    EACH_ITEM (Piece, piece, outline->pieces) {
        if (piece->kind == PIECE_KERNEL)
            piece->text = rewrite_kernel(standalone, piece, opening);
        if (piece->kind != PIECE_KERNEL && piece->kind != PIECE_DECLARATION)
            continue;
        piece->text = spell_out(arena, piece->text, "EACH_ARGUMENT(DECLARE_ARGUMENT)", declared, 4);
        piece->text = spell_out(arena, piece->text, "EACH_ARGUMENT(PASS_ARGUMENT)", passed, 12);
    }
}

static bool is_first_use(const KernelPlan *plan, int number)
{
    for (int k = 0; k < number; k++)
        if (plan->launches[k].source == plan->launches[number].source)
            return false;
    return true;
}

static void list_kernels(Standalone *standalone, const KernelPlan *plan)
{
    modelc_kernel *kernels = NEW_ARRAY(standalone->arena, modelc_kernel, plan->launch_count);
    for (int k = 0; k < plan->launch_count; k++) {
        const Launch *launch = &plan->launches[k];
        kernels[k] = (modelc_kernel){TEXT("%s%s", standalone->prefix, launch->name), launch->items,
                                     launch->group, launch->most_groups,
                                     launch->is_iterated ? (unsigned)plan->iterations : 0};
    }
    standalone->emission.kernels = kernels;
    standalone->emission.kernel_count = (size_t)plan->launch_count;
}

void emit_kernels(Standalone *standalone, Diagnostics *diagnostics, GString *out)
{
    const Request *request = &standalone->request;
    Compiled compiled = (request->purpose == PURPOSE_FIT ? compile_fit : compile_sampler)(
        standalone->arena, diagnostics, request);
    const KernelPlan *plan = &compiled.plan;
    standalone->emission.method = compiled.method;
    list_arguments(standalone, &compiled);
    require_room_for_arguments(standalone, diagnostics);
    list_kernels(standalone, plan);
    /* Each of the plan's programs has settings of its own, so each becomes a part of the file. */
    for (int k = 0; k < plan->launch_count; k++) {
        if (!is_first_use(plan, k))
            continue;
        Outline outline = outline_program(standalone->model, plan->launches[k].source);
        replace_packing(standalone, &outline, compiled.results);
        spell_out_arguments(standalone, &outline, kernel_opening(standalone, &outline, plan));
        outline_prune(&outline);
        const char *prefix =
            k ? TEXT("%s%s_part_", standalone->prefix, plan->launches[k].name) : standalone->prefix;
        write_program_part(standalone->model, &outline, prefix, *prefix || plan->launch_count > 1,
                           out);
    }
}
