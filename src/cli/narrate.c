#include "cli/narrate.h"

#include "cli/aligned.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "data/arrange.h"
#include "data/doubts.h"

#include <inttypes.h>
#include <string.h>

static constexpr size_t SPREADSHEET_COLUMNS = 16384;

static void narrate_grid(const bound_data *bound)
{
    const problem_grid *grid = &bound->grid;
    fprintf(stderr, "%zu problem%s", grid->count, PLURAL(grid->count));
    if (grid->picked)
        fprintf(stderr, " in the mask, of %zu", grid->size);
    if (bound->wide_headers) {
        fprintf(stderr, ": the other columns of %s", grid->origin);
    } else if (bound->groups) {
        g_autofree char *by = g_strjoinv(", ", (char **)bound->groups->by);
        fprintf(stderr, ": the rows of %s by %s", grid->origin, by);
    } else if (grid->image) {
        fprintf(stderr, ": the %s voxels of %s", SHOW_EXTENTS(&grid->shape), grid->image->origin);
    } else if (grid->shape.rank > 1) {
        fprintf(stderr, ": the leading %s of %s", SHOW_EXTENTS(&grid->shape), grid->origin);
    } else if (grid->origin && strcmp(grid->origin, PROBLEMS_OPTION) != 0) {
        fprintf(stderr, ": the first axis of %s", grid->origin);
    }
    fputc('\n', stderr);
}

static void add_left_out(aligned_table *table, const bound_data *bound,
                         const modelc_variable *variable)
{
    g_autofree char *declared = show_declaration(variable);
    aligned_add(table, "%s", declared);
    aligned_add(table, "%s", bound->is_simulation ? "drawn" : "not given");
    aligned_add(table, "%s",
                !bound->is_simulation                ? ""
                : variable->kind == MODELC_PARAMETER ? "its prior"
                                                     : "its distribution");
}

static void add_binding(aligned_table *table, const bound_data *bound, const input_binding *binding)
{
    g_autofree char *declared = show_declaration(binding->variable);
    const char *role = binding->variable->kind != MODELC_PARAMETER ? ""
                       : binding->role == MODELC_START             ? "start "
                                                                   : "fix ";
    aligned_add(table, "%s%s", role, declared);
    const label_list *levels = labels_of_size(bound->levels, binding->variable->name);
    if (!binding->feed)
        aligned_add(table, "shared");
    else if (levels)
        aligned_add(table, "%u level%s", levels->texts->len, PLURAL(levels->texts->len));
    else if (binding->layout == MODELC_RAGGED)
        aligned_add(table, "%zu to %zu rows a problem", bound->groups->shortest,
                    bound->groups->longest);
    else
        aligned_add(table, "%s value%s%s", SHOW_EXTENTS(&binding->feed->item),
                    PLURAL(extents_count(&binding->feed->item)),
                    binding->layout == MODELC_PER_PROBLEM ? " a problem"
                    : bound->grid.origin                  ? ", shared"
                                                          : "");
    aligned_add(table, "%s", binding->array ? binding->array->origin : "the model's default");
}

void narrate_layout(const bound_data *bound)
{
    narrate_grid(bound);
    g_auto(aligned_table) table = aligned_table_of(3, 3);
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        if (is_left_out(bound, binding))
            add_left_out(&table, bound, binding->variable);
        else if (binding->array || binding->variable->kind == MODELC_DATA)
            add_binding(&table, bound, binding);
    }
    aligned_print(&table, "  ", stderr);
    for (size_t k = 0; k < bound->catalog->entries->len; k++) {
        const data_table *read = ((catalog_entry *)bound->catalog->entries->pdata[k])->table;
        if (read && read->has_title)
            fprintf(stderr, "  %s starts on line %zu, below a title\n", read->path,
                    read->first_line);
    }
}

static bool draws_no_observations(const bound_data *bound)
{
    bool has_observed = false;
    for (size_t k = 0; k < bound->binding_count; k++) {
        const input_binding *binding = &bound->bindings[k];
        if (binding->variable->is_observed && !binding->array)
            return false;
        has_observed |= binding->variable->is_observed;
    }
    return bound->is_simulation && has_observed;
}

void narrate_doubts(const bound_data *bound)
{
    const input_catalog *catalog = bound->catalog;
    g_autoptr(GPtrArray) doubts = g_ptr_array_new_with_free_func(g_free);
    for (size_t k = 0; k < catalog->entries->len; k++) {
        const catalog_entry *entry = catalog->entries->pdata[k];
        if (entry->table)
            add_table_doubts(entry->table, doubts);
    }
    for (size_t k = 0; bound->levels && k < bound->levels->len; k++)
        add_level_doubts(bound->levels->pdata[k], doubts);
    if (draws_no_observations(bound))
        g_ptr_array_add(doubts, g_strdup("the observed data are all given, so none are drawn; "
                                         "give the other data alone, as in NAME=FILE:COLUMN"));
    for (size_t k = 0; k < doubts->len; k++)
        print_warning("%s", (char *)doubts->pdata[k]);
}

void narrate_wide_table(const result_set *set, const char *path)
{
    size_t columns = 0;
    for (size_t k = 0; k < set->count; k++)
        columns += set->results[k].length;
    if (columns > SPREADSHEET_COLUMNS)
        print_warning("%s will have %zu columns of results; -o DIR/ writes each array "
                      "as a file, and --only NAME,... chooses among them",
                      path, columns);
}

void narrate_seed(const modelc_job_report *report, uint64_t seed)
{
    modelc_method sampler = report->method;
    if (sampler == MODELC_METHOD_AUTO)
        fputs("Simulating with", stderr);
    else
        fprintf(stderr, "Sampling with --method %s", modelc_method_name(sampler));
    fprintf(stderr, " --seed %" PRIu64 "\n", seed);
    if (report->method_reason)
        fprintf(stderr, "  chosen because %s\n", report->method_reason);
    g_auto(GStrv) blocks = g_strsplit(report->blocks ? report->blocks : "", "\n", -1);
    for (char **block = blocks; *block && **block; block++)
        fprintf(stderr, "  %s\n", *block);
}

size_t count_status(const modelc_job_report *report, const problem_grid *grid, unsigned code)
{
    size_t masked = code == MODELC_STATUS_NOT_RUN ? grid->size - grid->count : 0;
    return report->status_counts[code] + masked;
}

void narrate_outcome(const modelc_job_report *report, const problem_grid *grid,
                     const modelc_device_info *device, size_t device_count)
{
    const char *separator = "";
    for (unsigned code = 0; code < MODELC_STATUS_COUNT; code++) {
        size_t count = count_status(report, grid, code);
        if (count == 0)
            continue;
        fprintf(stderr, "%s%zu %s", separator, count, modelc_status_name(code));
        separator = ", ";
    }
    fprintf(stderr, " (%s precision", option_choice(OPTION_PRECISION, report->precision));
    if (report->redone)
        fprintf(stderr, ", %zu redone more precisely", report->redone);
    fprintf(stderr, ", %.2f s on %s", report->run_seconds, device->name);
    if (device_count > 1)
        fprintf(stderr, " and %zu more", device_count - 1);
    fputs(")\n", stderr);
    if (report->status_counts[MODELC_STATUS_NOT_MIXED])
        fprintf(stderr,
                "Do not trust summaries that are not_mixed. %s may help, "
                "or priors if the data leave a parameter free to run off.\n",
                report->method == MODELC_METHOD_RANDOM_WALK ? "Another step or more --draws"
                                                            : "More --warmup or --draws");
    if (report->status_counts[MODELC_STATUS_NOT_MIXED] &&
        (report->method == MODELC_METHOD_NUTS || report->method == MODELC_METHOD_HMC))
        fputs(
            "Against divergences, bring --target-acceptance nearer to 1, such as 0.95 or 0.99, or "
            "write a parameter with the prior normal(mu, tau) as mu + tau * z.\n",
            stderr);
}
