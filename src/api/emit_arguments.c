/* What a standalone file takes from its host. */
#include "api/emit.h"

#include "emit/writer.h"

#include <string.h>

#define FORMAT(...) arena_printf(standalone->arena, __VA_ARGS__)

enum {
    /* A device may have only 64 KB of constant memory, for all the models of a program. */
    MOST_CARRIED_BYTES = 16 << 10,
    MOST_TABLE_NUMBERS = 1 << 22
};

static bool is_taken(const Standalone *standalone, const char *identifier)
{
    EACH_ITEM (modelc_argument, argument, standalone->arguments)
        if (strcmp(argument->identifier, identifier) == 0)
            return true;
    return false;
}

/* The ending keeps a user's name clear of OpenCL's words, and of the library's. */
static const char *identifier_for(const Standalone *standalone, const char *name,
                                  const char *ending)
{
    char *stem = arena_own(standalone->arena, g_str_to_ascii(name, "C"), g_free);
    g_strcanon(stem, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '_');
    stem += strspn(stem, "_" G_CSET_DIGITS);
    const char *identifier = FORMAT("%s_%s", stem, ending);
    return *stem && !is_taken(standalone, identifier)
               ? identifier
               : FORMAT("%s%s%s%d", stem, *stem ? "_" : "", ending, standalone->arguments.count);
}

static void add_array(Standalone *standalone, modelc_argument argument, const size_t *shape)
{
    argument.bytes_per_problem = modelc_type_size(argument.type);
    for (size_t axis = 0; axis < argument.rank; axis++)
        argument.bytes_per_problem *= argument.shape[axis] = shape[axis];
    argument.name = FORMAT("%s", argument.name);
    PUSH(standalone->arena, standalone->arguments, argument);
}

void add_value_argument(Standalone *standalone, const char *identifier, modelc_type type,
                        const char *meaning)
{
    PUSH(standalone->arena, standalone->arguments,
         (modelc_argument){identifier, identifier, meaning, MODELC_ARGUMENT_VALUE, type,
                           .bytes = modelc_type_size(type)});
}

void add_input_arguments(Standalone *standalone)
{
    const Columns *columns = &standalone->request.batch->columns;
    for (const Column *column = columns->columns; column < columns->columns + columns->column_count;
         column++) {
        const modelc_input *input = &column->input;
        bool is_data = find_variable(standalone->request.model, input->name)->kind == MODELC_DATA;
        const char *role = is_data ? "data" : input->role == MODELC_START ? "start of" : "fixed";
        add_array(
            standalone,
            (modelc_argument){identifier_for(standalone, input->name, "in"), input->name,
                              FORMAT("Input: the %s %s", role, input->name), MODELC_ARGUMENT_INPUT,
                              sent_type(column, standalone->model->is_double), .rank = input->rank},
            input->shape);
    }
}

void add_result_arguments(Standalone *standalone, Results results)
{
    EACH_ITEM (Result, item, results) {
        modelc_result result = describe_result(item);
        bool is_draws = result.kind == MODELC_RESULT_DRAWS;
        add_array(standalone,
                  (modelc_argument){
                      identifier_for(standalone, result.name, "out"), result.name,
                      FORMAT("Result: %s%s", result.name, is_draws ? ", by chain and draw" : ""),
                      MODELC_ARGUMENT_RESULT, result.type, .rank = result.rank},
                  result.shape);
    }
}

static modelc_argument table_of(const char *identifier, modelc_type type, const void *values,
                                size_t count)
{
    return (modelc_argument){identifier,
                             identifier,
                             "Table: numbers that all problems share",
                             MODELC_ARGUMENT_TABLE,
                             type,
                             1,
                             {count},
                             .bytes = count * modelc_type_size(type),
                             .values = values};
}

void add_table_arguments(Standalone *standalone, const KernelPlan *plan, bool can_carry)
{
    if (plan->real_count + plan->integer_count > MOST_TABLE_NUMBERS)
        fail(standalone->model->diagnostics, (Span){},
             "leave the largest data out, so that they become inputs",
             "a file can hold at most %d numbers that all problems share", MOST_TABLE_NUMBERS);
    modelc_type real = plan->is_double ? MODELC_FLOAT64 : MODELC_FLOAT32;
    void *reals = NEW_ARRAY(standalone->arena, double, plan->real_count + 1);
    if (plan->real_count)
        modelc_convert(reals, real, plan->reals, MODELC_FLOAT64, plan->real_count);
    modelc_argument *tables = standalone->tables;
    tables[0] = table_of("shared_reals", real, reals, plan->real_count);
    tables[1] = table_of("shared_integers", MODELC_INT64, plan->integers, plan->integer_count);
    standalone->carries_tables =
        can_carry && tables[0].bytes + tables[1].bytes <= MOST_CARRIED_BYTES;
    for (int k = 0; k < 2; k++)
        if (tables[k].bytes && !standalone->carries_tables)
            PUSH(standalone->arena, standalone->arguments, tables[k]);
}

void bind_tables(const Standalone *standalone, Outline *outline)
{
    static const char *const TYPES[] = {"RealTable", "WholeTable"};
    for (int k = 0; k < 2; k++) {
        const modelc_argument *table = &standalone->tables[k];
        const char *element = k ? "long" : "real", *numbers = "";
        if (standalone->carries_tables && table->bytes)
            numbers = FORMAT(
                "\n/* Shared data, and what is computed from them and from indices alone. */\n%s",
                define_table(standalone->arena,
                             FORMAT("constant %s %s", element, table->identifier), table));
        outline_replace(outline, TYPES[k],
                        FORMAT("typedef %s %s *%s;\n%s",
                               standalone->carries_tables ? "constant" : "global const", element,
                               TYPES[k], numbers));
    }
}

const char *table_expression(const Standalone *standalone, int which)
{
    return standalone->tables[which].bytes ? standalone->tables[which].identifier : "0";
}

const char *find_inputs(const Standalone *standalone, const char *place)
{
    GString *text = arena_string(standalone->arena);
    const modelc_argument *argument = standalone->arguments.items;
    for (int tag = 0; tag < standalone->model->inputs.count; tag++) {
        const Input *input = &standalone->model->inputs.items[tag];
        if (input->is_shared)
            continue;
        while (argument->kind != MODELC_ARGUMENT_INPUT)
            argument++;
        const char *first = (argument++)->identifier;
        g_string_append_printf(
            text, "    problem->input.%s = %s;\n",
            spell_name(standalone->arena, input->name, "input", tag),
            place ? FORMAT("%s%s + at * %zu", place, first, (size_t)input->length) : first);
    }
    return text->str;
}
