#include "data/groups.h"

#include <math.h>
#include <string.h>

row_groups *groups_new(const data_table *table, char *const *by, GError **error)
{
    size_t count = table->labels->len;
    size_t *starts = checked_zeros(count + 1, sizeof *starts, table->path, error);
    if (!starts)
        return nullptr;
    row_groups *groups = g_new(row_groups, 1);
    *groups = (row_groups){table, by, count, starts, .shortest = SIZE_MAX, .is_sorted = true};
    for (size_t row = 0; row < table->row_count; row++) {
        starts[table->row_labels[row] + 1]++;
        groups->is_sorted &= row == 0 || table->row_labels[row] >= table->row_labels[row - 1];
    }
    for (size_t group = 0; group < count; group++) {
        groups->shortest = MIN(groups->shortest, starts[group + 1]);
        groups->longest = MAX(groups->longest, starts[group + 1]);
        starts[group + 1] += starts[group];
    }
    return groups;
}

static uint32_t group_of_written_label(const row_groups *groups, const data_table *table,
                                       const char *label)
{
    if (!table->is_csv || !strchr(label, '\''))
        return data_table_find_label(groups->table, label);
    g_auto(GStrv) cells = g_strsplit(label, LABEL_SEPARATOR, 0);
    for (char **cell = cells; *cell; cell++)
        if (label_has_apostrophe(*cell))
            memmove(*cell, *cell + 1, strlen(*cell));
    g_autofree char *plain = g_strjoinv(LABEL_SEPARATOR, cells);
    uint32_t group = data_table_find_label(groups->table, plain);
    return group != NO_LABEL ? group : data_table_find_label(groups->table, label);
}

/* For each of the table's labels, its group or NO_LABEL. */
static uint32_t *match_labels(const row_groups *groups, const data_table *table, GError **error)
{
    uint32_t *matches = checked_alloc(table->labels->len, sizeof *matches, table->path, error);
    for (uint32_t k = 0; matches && k < table->labels->len; k++)
        matches[k] = table == groups->table
                         ? k
                         : group_of_written_label(groups, table, table->labels->pdata[k]);
    return matches;
}

static char *show_group(const row_groups *groups, size_t group)
{
    return g_strdelimit(g_strdup(groups->table->labels->pdata[group]), LABEL_SEPARATOR, ',');
}

static size_t row_width(const data_array *rows)
{
    extents item = extents_after(&rows->shape, 1);
    return extents_count(&item);
}

static size_t group_length(const row_groups *groups, size_t group)
{
    return groups->row_starts[group + 1] - groups->row_starts[group];
}

static bool place_rows(const row_groups *groups, const data_table *table, const data_array *rows,
                       double *into, GError **error)
{
    g_autofree uint32_t *matches = match_labels(groups, table, error);
    g_autofree size_t *placed =
        matches ? checked_zeros(groups->count, sizeof(size_t), rows->origin, error) : nullptr;
    if (!placed)
        return false;
    size_t width = row_width(rows);
    for (size_t row = 0; row < table->row_count; row++) {
        uint32_t group = matches[table->row_labels[row]];
        if (group != NO_LABEL && placed[group]++ < group_length(groups, group))
            memcpy(into + (groups->row_starts[group] + placed[group] - 1) * width,
                   (double *)rows->values + row * width, width * sizeof(double));
    }
    for (size_t group = 0; group < groups->count; group++) {
        if (placed[group] == group_length(groups, group))
            continue;
        g_autofree char *label = show_group(groups, group);
        return FAIL(error, "the group `%s` has %zu row%s in %s, but %zu in %s", label,
                    placed[group], PLURAL(placed[group]), table->path, group_length(groups, group),
                    groups->table->path);
    }
    return true;
}

data_array *groups_sort_rows(const row_groups *groups, const data_table *table,
                             const data_array *rows, GError **error)
{
    extents shape = rows->shape;
    shape.axes[0] = groups->table->row_count;
    if (table == groups->table && groups->is_sorted) {
        data_array *same = data_array_new(rows->origin, MODELC_FLOAT64, &shape);
        same->values = rows->values;
        return same;
    }
    g_autoptr(data_array) sorted = data_array_of_doubles(rows->origin, &shape, error);
    return sorted && place_rows(groups, table, rows, sorted->values, error)
               ? g_steal_pointer(&sorted)
               : nullptr;
}

static bool report_varying(const row_groups *groups, size_t group, const data_table *table,
                           const char *origin, size_t row, double earlier, double value,
                           GError **error)
{
    g_autofree char *label = groups ? show_group(groups, group) : nullptr;
    g_autofree char *scope = groups
                                 ? g_strdup_printf("within the group `%s`", label)
                                 : g_strdup("within the table (--by would split it into groups)");
    return FAIL(error,
                "%s gives one value for a problem, but varies %s: %s %zu has %.15g, and an earlier "
                "one has %.15g",
                origin, scope, table->line_word, data_table_line(table, row), value, earlier);
}

static bool check_all_present(const row_groups *groups, const data_table *table,
                              const uint32_t *matches, bool is_optional, GError **error)
{
    g_autofree size_t *found = checked_zeros(groups->count, sizeof(size_t), table->path, error);
    if (!found)
        return false;
    size_t found_count = 0;
    for (size_t k = 0; k < table->labels->len; k++)
        if (matches[k] != NO_LABEL && !found[matches[k]]++)
            found_count++;
    if (found_count == groups->count || (is_optional && found_count > 0))
        return true;
    size_t group = 0;
    while (found[group])
        group++;
    g_autofree char *label = show_group(groups, group);
    return FAIL(error, "%s has the group `%s`, but %s has no row for it", groups->table->path,
                label, table->path);
}

size_t merge_constants(double *kept, const double *row, size_t width)
{
    size_t k = 0;
    for (; k < width && !islessgreater(kept[k], row[k]); k++)
        if (isnan(kept[k]))
            kept[k] = row[k];
    return k;
}

data_array *groups_constants(const row_groups *groups, const data_table *table,
                             const data_array *rows, bool is_optional, GError **error)
{
    g_autofree uint32_t *matches = groups ? match_labels(groups, table, error) : nullptr;
    if (groups && !(matches && check_all_present(groups, table, matches, is_optional, error)))
        return nullptr;
    extents shape = extents_after(&rows->shape, groups ? 0 : 1);
    if (groups)
        shape.axes[0] = groups->count;
    g_autoptr(data_array) constants = data_array_of_missing(rows->origin, &shape, error);
    size_t width = row_width(rows);
    for (size_t row = 0; constants && row < table->row_count; row++) {
        size_t group = groups ? matches[table->row_labels[row]] : 0;
        if (group == NO_LABEL)
            continue;
        double *kept = (double *)constants->values + group * width;
        const double *values = (double *)rows->values + row * width;
        size_t k = merge_constants(kept, values, width);
        if (k < width) {
            report_varying(groups, group, table, rows->origin, row, kept[k], values[k], error);
            return nullptr;
        }
    }
    return g_steal_pointer(&constants);
}

size_t *groups_picked_starts(const row_groups *groups, const problem_grid *grid, GError **error)
{
    size_t *starts = checked_zeros(grid->count + 1, sizeof(size_t), groups->table->path, error);
    for (size_t k = 0; starts && k < grid->count; k++)
        starts[k + 1] = starts[k] + group_length(groups, grid_position(grid, k));
    return starts;
}

data_array *groups_picked_rows(const row_groups *groups, const problem_grid *grid,
                               const data_array *sorted, GError **error)
{
    const size_t *starts = groups->row_starts;
    extents shape = sorted->shape;
    shape.axes[0] = 0;
    for (grid_run run = {}; grid_next_run(grid, &run);)
        shape.axes[0] += starts[run.end] - starts[run.start];
    data_array *picked = data_array_of_doubles(sorted->origin, &shape, error);
    size_t row_size = row_width(sorted) * sizeof(double), filled = 0;
    for (grid_run run = {}; picked && grid_next_run(grid, &run);) {
        size_t size = (starts[run.end] - starts[run.start]) * row_size;
        memcpy((char *)picked->values + filled,
               (char *)sorted->values + starts[run.start] * row_size, size);
        filled += size;
    }
    return picked;
}

void groups_free(row_groups *groups)
{
    g_free(groups->row_starts);
    g_free(groups);
}
