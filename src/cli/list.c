/* `modelc list`: the standard library in brief, or one of its entries in full. */
#include "cli/commands.h"
#include "cli/messages.h"

#include <stdio.h>
#include <string.h>

enum { NAME_WIDTH = 34 };

static const char *const headings[] = {[MODELC_ENTRY_MODEL] = "Models",
                                       [MODELC_ENTRY_NOISE] = "Noise, for --noise",
                                       [MODELC_ENTRY_MODULE] = "Modules, for `use`",
                                       [MODELC_ENTRY_COMPONENT] = "Components",
                                       [MODELC_ENTRY_TRANSFORM] = "Transforms",
                                       [MODELC_ENTRY_DISTRIBUTION] = "Distributions",
                                       [MODELC_ENTRY_FUNCTION] =
                                           "Functions, beside the language's own"};

static bool matches(const modelc_entry *entry, const char *wanted)
{
    return !wanted || strstr(entry->name, wanted) ||
           g_str_match_string(wanted, entry->summary, true);
}

static void print_row(const modelc_entry *entry)
{
    int room = NAME_WIDTH - (int)g_utf8_strlen(entry->signature, -1);
    printf("  %s%s%*s%s", entry->signature, room < 2 ? "\n  " : "", room < 2 ? NAME_WIDTH : room,
           "", entry->summary);
    if (entry->module)
        printf(" (use %s)", entry->module);
    putchar('\n');
}

static size_t print_matches(const modelc_entry *entries, size_t count, const char *wanted)
{
    size_t printed = 0;
    for (modelc_entry_kind kind = 0; kind < G_N_ELEMENTS(headings); kind++) {
        size_t before = printed;
        for (const modelc_entry *entry = entries; entry < entries + count; entry++) {
            if (entry->kind != kind || !matches(entry, wanted))
                continue;
            if (printed++ == before)
                printf("%s%s:\n", before ? "\n" : "", headings[kind]);
            print_row(entry);
        }
    }
    return printed;
}

/* As comments, so that all that is printed is still a model. */
static bool print_inputs(const modelc_entry *entry, char **message)
{
    modelc_model *model = modelc_model_compile(entry->text, entry->name, nullptr, message);
    if (!model)
        return false;
    size_t count;
    const modelc_variable *variables = modelc_model_variables(model, &count);
    printf("# %s\n#\n# Inputs (those with `=` are optional):\n", entry->name);
    for (size_t k = 0; k < count; k++)
        if (variables[k].kind == MODELC_DATA)
            printf("#   %s\n", variables[k].declaration);
    printf("# Parameters, for --fix and --start:");
    for (size_t k = 0; k < count; k++)
        if (variables[k].kind == MODELC_PARAMETER)
            printf(" %s", variables[k].name);
    printf("\n\n");
    modelc_model_free(model);
    return true;
}

static int print_entries(const modelc_library *library, const char *wanted, char **message)
{
    size_t count, printed = 0;
    const modelc_entry *entries = modelc_library_entries(library, &count);
    for (const modelc_entry *entry = entries; wanted && entry < entries + count; entry++) {
        if (strcmp(entry->name, wanted) != 0)
            continue;
        if (entry->kind == MODELC_ENTRY_MODEL && !print_inputs(entry, message))
            return EXIT_ERROR;
        printf("%s%s", printed++ ? "\n" : "", entry->text);
    }
    if (printed || print_matches(entries, count, wanted))
        return EXIT_FINISHED;
    return complain(EXIT_ERROR, "nothing standard matches `%s`; `modelc list` shows all", wanted);
}

static int run_list(const command_options *options)
{
    char *message = nullptr;
    modelc_library *library = modelc_library_open(&message);
    int status = EXIT_ERROR;
    if (library)
        status =
            print_entries(library, options->operands ? options->operands[0] : nullptr, &message);
    if (message)
        status = complain(EXIT_ERROR, "%s", message);
    modelc_error_free(message);
    modelc_library_free(library);
    return status;
}

const command_spec list_command = {
    .name = "list",
    .run = run_list,
    .brief = "List the standard models, distributions and functions",
    .operands = "[NAME]",
    .summary =
        "Lists the standard models, distributions and functions. With a NAME, it prints that\n"
        "one's inputs and source, which can be saved as a model of your own. With a part of\n"
        "a name or of a description, it lists what matches.",
    .most_operands = 1};
