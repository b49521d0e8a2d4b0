/* Compiles a model for a kind of device, into a file that needs nothing else. */
#include "api/emit.h"

#include "front/lower.h"

#include <string.h>

enum { USUAL_PROBLEMS = 1000000, LONGEST_PREFIX = 64, LONGEST_QUOTED_LINE = 120 };

static const Device TARGETS[] = {
    /* What every OpenCL 1.2 GPU, and in practice every CPU, can do. */
    [MODELC_TARGET_PORTABLE] = {.info = {.is_gpu = true, .compute_units = 8},
                                .largest_group = 64,
                                .local_bytes = 16 << 10},
    [MODELC_TARGET_CPU] = {.info = {.compute_units = 8},
                           .vector_bytes = 64,
                           .largest_group = 256,
                           .local_bytes = 32 << 10},
    [MODELC_TARGET_GPU] = {.info = {.is_gpu = true, .compute_units = 64},
                           .largest_group = 256,
                           .local_bytes = 32 << 10},
    [MODELC_TARGET_NVIDIA] = {.info = {.is_gpu = true, .compute_units = 132},
                              .has_shuffle = true,
                              .largest_group = 1024,
                              .local_bytes = 48 << 10}};

/* Lines are counted on from the one before, since counting each from the top would be quadratic. */
typedef struct {
    int offset, line;
} Bookmark;

static const char *quote_line(Arena *arena, Span span, Bookmark *mark)
{
    *mark =
        (Bookmark){span.begin, mark->line + lines_between(span.source, mark->offset, span.begin)};
    const char *start = line_start(span.source->text, span.source->text + span.begin);
    start += strspn(start, " \t");
    const char *end = start + strcspn(start, "#\n");
    const char *line = as_comment(arena, start, MIN(end, start + LONGEST_QUOTED_LINE));
    return arena_printf(arena, "line %d: %s%s", mark->line, line,
                        end > start + LONGEST_QUOTED_LINE ? " ..." : "");
}

GHashTable *quote_model(Standalone *standalone, const Model *model, const Interface *interface)
{
    Arena *arena = standalone->arena;
    const Program *program = standalone->request.model->program;
    const Source *own = program->sources.items[0];
    standalone->model = model;
    Bookmark mark = {0, 1};
    GString *terms = arena_string(arena);
    GHashTable *quoted = arena_name_map(arena), *lines = arena_map(arena);
    EACH_ITEM (Factor, factor, model->factors) {
        const char *line =
            factor->span.source == own ? quote_line(arena, factor->span, &mark) : nullptr;
        if (line && g_hash_table_add(quoted, (char *)line))
            g_string_append_printf(terms, "\n *   %s", line);
    }
    EACH_ITEM (Routine, routine, interface->routines)
        if (routine->is_hot)
            routine->comment = arena_printf(arena, "%s%s", routine->comment, terms->str);
    EACH_ITEM (Symbol *, item, program->symbols)
        if ((*item)->span.source == own && (*item)->kind != SYMBOL_INDEX)
            g_hash_table_insert(lines, (char *)(*item)->name,
                                (char *)quote_line(arena, (*item)->span, &mark));
    return lines;
}

typedef struct {
    Standalone *standalone;
    const modelc_batch *given;
    const modelc_emit_options *options;
} Emitting;

static const char *checked_prefix(Arena *arena, Diagnostics *diagnostics, const char *prefix)
{
    if (!prefix || !*prefix)
        return "";
    CodeToken word = code_token(prefix);
    if (!g_ascii_isalpha(*prefix) || *word.end || strlen(prefix) > LONGEST_PREFIX)
        fail(diagnostics, (Span){}, nullptr,
             "a prefix starts with a letter, and has at most %d letters, digits and underscores",
             LONGEST_PREFIX);
    return arena_printf(arena, "%s%s", prefix, g_str_has_suffix(prefix, "_") ? "" : "_");
}

static void take_options(Diagnostics *diagnostics, Request *request,
                         const modelc_emit_options *options)
{
    if (!modelc_target_name(options->target) || (options->fit && options->sample))
        fail(diagnostics, (Span){}, nullptr, "a file has one known target, and one method");
    request->device = &TARGETS[options->target];
    request->purpose = PURPOSE_SAMPLE;
    request->precision = options->precision;
    if (options->fit)
        TAKE_OPTIONS(*request, PURPOSE_FIT, fit, options->fit);
    else if (options->sample)
        TAKE_OPTIONS(*request, PURPOSE_SAMPLE, sample, options->sample);
    require_team_size(diagnostics, request->team);
}

/* The data that the batch lacks, with the shapes that its sizes give them. */
static Model *find_absent_data(Arena *arena, Diagnostics *diagnostics, const Request *request,
                               const modelc_batch *batch)
{
    BoundBatch bound = bind_batch(arena, diagnostics, request->model, batch);
    if (bound.columns.row_starts)
        fail(diagnostics, (Span){}, "pad the shorter ones with NaN",
             "the problems of a standalone file must all have one size");
    Model *model = model_for_batch(arena, diagnostics, &bound, request->purpose);
    model->needs_no_data = true;
    lower_program(request->model->program, model);
    return model;
}

static BoundBatch bind_with_absent(const Emitting *emitting, Diagnostics *diagnostics,
                                   const Model *lacking, modelc_type real, modelc_type whole)
{
    Arena *arena = emitting->standalone->arena;
    const modelc_batch *given = emitting->given;
    LIST(modelc_input) inputs = {};
    size_t problems = USUAL_PROBLEMS;
    for (size_t k = 0; k < given->input_count; k++) {
        PUSH(arena, inputs, given->inputs[k]);
        modelc_input *input = &inputs.items[k];
        if (input->layout == MODELC_RAGGED)
            input->shape[0] = given->row_starts[1];
        if (input->layout != MODELC_SHARED) {
            input->layout = MODELC_PER_PROBLEM;
            problems = MAX(given->problem_count, given->count_before_masking);
        }
    }
    EACH_ITEM (Datum, datum, lacking->absent) {
        modelc_input input = {datum->name, .layout = MODELC_PER_PROBLEM,
                              .type = datum->is_integer ? whole : real,
                              .rank = (size_t)datum->shape.rank};
        for (int axis = 0; axis < datum->shape.rank; axis++) {
            if (datum->shape.extents[axis]->op != IR_CONSTANT)
                fail(diagnostics, datum->span, "give the data that its size depends on",
                     "`%s` must have one size for all problems", datum->name);
            input.shape[axis] = (size_t)datum->shape.extents[axis]->value.integer;
        }
        PUSH(arena, inputs, input);
    }
    modelc_batch batch = {.count_before_masking = emitting->options->problems
                                                      ? emitting->options->problems
                                                      : MAX(problems, 1),
                          .inputs = inputs.items,
                          .input_count = (size_t)inputs.count};
    return bind_batch(arena, diagnostics, emitting->standalone->request.model, &batch);
}

static void settle_inputs(const Emitting *emitting, Diagnostics *diagnostics)
{
    Standalone *standalone = emitting->standalone;
    Request *request = &standalone->request;
    const Model *lacking =
        find_absent_data(standalone->arena, diagnostics, request, emitting->given);
    BoundBatch *batch = NEW(standalone->arena, BoundBatch);
    /* Data that are still to come are no reason for double precision. */
    *batch = bind_with_absent(emitting, diagnostics, lacking, MODELC_FLOAT32, MODELC_INT16);
    bool is_double = request->precision == MODELC_PRECISION_AUTO
                         ? needs_double(diagnostics, request->model, batch)
                         : request->precision == MODELC_PRECISION_DOUBLE;
    *batch = bind_with_absent(emitting, diagnostics, lacking,
                              is_double ? MODELC_FLOAT64 : MODELC_FLOAT32, MODELC_INT32);
    request->batch = batch;
    request->tier = is_double ? TIER_DOUBLE : TIER_SINGLE;
    request->result_bytes = is_double ? 8 : 4;
    standalone->emission.precision = is_double ? MODELC_PRECISION_DOUBLE : MODELC_PRECISION_SINGLE;
}

static const char *host_tables(const Standalone *standalone)
{
    Arena *arena = standalone->arena;
    GString *text = arena_string(arena);
    EACH_ITEM (modelc_argument, table, standalone->arguments) {
        if (table->kind != MODELC_ARGUMENT_TABLE)
            continue;
        const char *type = table->type == MODELC_INT64 ? "int64_t" : device_type_name(table->type);
        g_string_append(text, define_table(arena,
                                           arena_printf(arena, "static const %s %s%s_values", type,
                                                        standalone->prefix, table->identifier),
                                           table));
    }
    return text->str;
}

static Words list_givens(Arena *arena, const Request *request)
{
    Words givens = {};
    EACH_ITEM (BoundInput, bound, request->batch->inputs) {
        const Input *input = &bound->input;
        if (!input->is_shared)
            continue;
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        g_ascii_formatd(number, sizeof number, "%.15g", bound->values[0]);
        PUSH(arena, givens,
             arena_printf(arena, "%s%s = %s", input->is_start ? "the start of " : "", input->name,
                          input->length == 1
                              ? number
                              : arena_printf(arena, "%zu shared values", (size_t)input->length)));
    }
    const Expr *filter = request->model->program->filter;
    if (filter)
        PUSH(arena, givens,
             arena_printf(arena, "only the observations where %s", filter->span.source->text));
    return givens;
}

static void emit(Diagnostics *diagnostics, void *context)
{
    const Emitting *emitting = context;
    const modelc_emit_options *options = emitting->options;
    Standalone *standalone = emitting->standalone;
    modelc_emission *emission = &standalone->emission;
    Arena *arena = standalone->arena;
    const char *prefix = standalone->prefix = checked_prefix(arena, diagnostics, options->prefix);
    take_options(diagnostics, &standalone->request, options);
    settle_inputs(emitting, diagnostics);
    GString *program = arena_string(arena), *file = arena_string(arena);
    (options->fit || options->sample ? emit_kernels : emit_functions)(standalone, diagnostics,
                                                                      program);

    emission->target = options->target;
    emission->build_options = BUILD_OPTIONS;
    emission->arguments = standalone->arguments.items;
    emission->argument_count = (size_t)standalone->arguments.count;
    const modelc_model *model = standalone->request.model;
    const char *linked = standalone->model->linked;
    LIST(modelc_source) sources = {};
    EACH_ITEM (modelc_source, source, model->sources)
        if (source == model->sources.items ||
            !(source->is_standard || (linked && strstr(linked, source->text))))
            PUSH(arena, sources, *source);
    write_preface(arena, emission, prefix, list_givens(arena, &standalone->request), sources.items,
                  (size_t)sources.count, file);
    const char *tables = host_tables(standalone);
    if (*tables)
        g_string_append_printf(file, "#ifndef %sHOST_TABLES\n%s\n#else\n\n%s\n#endif\n", prefix,
                               program->str, tables);
    else
        g_string_append(file, program->str);
    emission->source = file->str;
}

modelc_emission *modelc_emit(const modelc_model *model, const modelc_batch *batch,
                             const modelc_emit_options *options, char **error)
{
    Standalone *standalone = g_new0(Standalone, 1);
    standalone->arena = arena_create();
    standalone->request = (Request){model, .standalone = standalone};
    Emitting emitting = {standalone, batch, options ? options : &(modelc_emit_options){}};
    if (attempt(emit, &emitting, error))
        return &standalone->emission;
    modelc_emission_free(&standalone->emission);
    return nullptr;
}

void modelc_emission_free(modelc_emission *emission)
{
    if (emission)
        arena_destroy(((Standalone *)emission)->arena);
    g_free(emission);
}
