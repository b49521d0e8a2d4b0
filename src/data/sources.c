#include "data/sources.h"

#include "data/bind_images.h"
#include "data/headers.h"
#include "data/label_reader.h"
#include "data/levels.h"
#include "data/literals.h"
#include "data/wide.h"

#include <string.h>

static bool exists(const char *path)
{
    return !strcmp(path, STANDARD_INPUT) || g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Whether an argument is NAME=SOURCE, and not a path such as run=1/data.csv. */
static bool is_assignment(const char *argument)
{
    return argument[strcspn(argument, "=/")] == '=' && !exists(argument);
}

static bool is_parameter(const input_binding *binding)
{
    return binding->variable->kind == MODELC_PARAMETER;
}

static bool is_given(const input_binding *binding)
{
    return binding->array || binding->wide_table;
}

static input_binding *find_binding(const bound_data *bound, const char *name)
{
    for (size_t k = 0; k < bound->binding_count; k++)
        if (!strcmp(bound->bindings[k].variable->name, name))
            return &bound->bindings[k];
    return nullptr;
}

static input_binding *find_target(const bound_data *bound, const char *name, bool wants_parameter,
                                  GError **error)
{
    input_binding *binding = find_binding(bound, name);
    if (binding && is_given(binding))
        return FAIL_NULL(error, "`%s` is given twice", name);
    if (binding && is_parameter(binding) == wants_parameter)
        return binding;
    if (binding && wants_parameter)
        return FAIL_NULL(error, "`%s` is not a parameter; give it as %s=... alone", name, name);
    if (binding)
        return FAIL_NULL(error, "`%s` is a parameter; hold it with --fix %s=..., or use --start",
                         name, name);
    g_autoptr(GString) names = g_string_new(nullptr);
    for (size_t k = 0; k < bound->binding_count; k++)
        if (is_parameter(&bound->bindings[k]) == wants_parameter)
            g_string_append_printf(names, "%s`%s`", names->len ? ", " : "",
                                   bound->bindings[k].variable->name);
    return FAIL_NULL(error, "the model has no %s named `%s`; it has %s",
                     wants_parameter ? "parameter" : "data", name,
                     names->len ? names->str : "none");
}

/* Where FILE ends in FILE:COLUMN. Either part can hold colons. */
static size_t path_length(const char *source)
{
    if (exists(source))
        return strlen(source);
    for (const char *colon = source; (colon = strchr(colon, ':')); colon++) {
        g_autofree char *path = g_strndup(source, (size_t)(colon - source));
        if (exists(path))
            return strlen(path);
    }
    return strcspn(source, ":");
}

static bool bind_columns(bound_data *bound, input_binding *binding, const data_table *table,
                         const char *names, GError **error)
{
    if (!strcmp(names, WIDE_MARK)) {
        binding->wide_table = table;
        return !binding->variable->levels ||
               FAIL(error, "`%s` holds labels, which cannot come from a wide table",
                    binding->variable->name);
    }
    table_quantity quantity = binding_quantity(bound, binding, "");
    quantity.name = names;
    binding->table = table;
    if (binding->variable->levels)
        binding->array = labels_from_columns(bound->catalog, table, names, error);
    else if (!data_table_find(table, names) && columns_hold(table, &quantity))
        binding->array = catalog_keep(bound->catalog, columns_of_quantity(table, &quantity, error));
    else
        binding->array = catalog_keep(bound->catalog, columns_named(table, names, error));
    return binding->array != nullptr;
}

static bool bind_file(bound_data *bound, input_binding *binding, const char *path, const char *key,
                      GError **error)
{
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (!entry)
        return false;
    const char *size = binding->variable->levels;
    binding->format = entry->format;
    binding->array = size ? labels_from_file(bound->catalog, path, key, size, error)
                          : catalog_array(bound->catalog, path, key, error);
    g_autofree char *folder = g_path_get_dirname(path);
    return binding->array && (size || entry->table || entry->json ||
                              levels_match_folder(bound, binding, folder, error));
}

static bool bind_path(bound_data *bound, input_binding *binding, const char *source, GError **error)
{
    size_t length = path_length(source);
    if (!source[length])
        return bind_file(bound, binding, source, binding->variable->name, error);
    const char *column = source + length + 1;
    if (length == 0 && !bound->main_table)
        return FAIL(error, "%s=%s takes a column of the main table, but no table was given",
                    binding->variable->name, source);
    if (length == 0)
        return bind_columns(bound, binding, bound->main_table, column, error);

    g_autofree char *path = g_strndup(source, length);
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (!entry)
        return false;
    if (json_is_object(entry->json))
        return bind_file(bound, binding, path, column, error);
    if (!entry->table)
        return FAIL(error, "%s is not a table, so it has no column `%s`", path, column);
    return bind_columns(bound, binding, entry->table, column, error);
}

/* A lone word is more likely a mistyped path than a label, unless it is a number. */
static bool is_list_of_labels(const char *source, bool is_numbers)
{
    g_autofree char *path = g_strndup(source, path_length(source));
    return is_numbers || (*path && !exists(path) && strchr(path, ','));
}

static bool bind_assignment(bound_data *bound, const char *argument, bool wants_parameter,
                            modelc_role role, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(argument, "=", 2);
    if (g_strv_length(parts) < 2 || !*parts[0] || !*parts[1])
        return FAIL(error, "`%s` should be NAME=VALUE, NAME=FILE or NAME=FILE:COLUMN", argument);
    input_binding *binding = find_target(bound, parts[0], wants_parameter, error);
    if (!binding)
        return false;
    binding->role = role;
    bool is_array = binding->variable->rank == 1 && !is_parameter(binding);
    data_array *numbers = catalog_keep(bound->catalog, literal_array(parts[1], argument, is_array));
    if (!binding->variable->levels && numbers)
        binding->array = numbers;
    else if (binding->variable->levels && is_list_of_labels(parts[1], numbers != nullptr))
        binding->array =
            catalog_keep(bound->catalog, literal_labels(parts[1], argument, is_array, error));
    else
        return bind_path(bound, binding, parts[1], error);
    return binding->array != nullptr;
}

static bool bind_from_folder(bound_data *bound, input_binding *binding, const char *folder,
                             GError **error)
{
    const char *name = binding->variable->name;
    g_autofree char *found = nullptr;
    if (!catalog_find_in_folder(folder, name, &found, error) ||
        (found && !bind_file(bound, binding, found, name, error)))
        return false;
    /* A simulation's 1000×1 is a thousand problems, and not a lone column. */
    if (binding->format == FORMAT_NPY && folder_holds_results(folder))
        binding->format = FORMAT_NONE;
    return true;
}

/* Whether a header or key is at least `least` like the name of some other variable. */
static bool suits_another(const bound_data *bound, const char *given, const char *name,
                          header_likeness least)
{
    for (size_t k = 0; k < bound->binding_count; k++) {
        const modelc_variable *other = bound->bindings[k].variable;
        header_likeness likeness = header_compare(given, other->name);
        if (strcmp(other->name, name) != 0 && likeness >= least &&
            (other->kind == MODELC_DATA || likeness == HEADER_SAME))
            return true;
    }
    return false;
}

/* A column `T` need not be the `t` that has a default. */
static const table_column *find_column(const bound_data *bound, const data_table *table,
                                       const modelc_variable *variable)
{
    const table_column *column = data_table_match(table, variable->name);
    header_likeness likeness =
        column ? header_compare(column->name, variable->name) : HEADER_UNLIKE;
    bool is_doubtful =
        variable->is_optional && likeness == HEADER_ALIKE && g_utf8_strlen(variable->name, -1) == 1;
    return column && !is_doubtful && !column->is_taken &&
                   !suits_another(bound, column->name, variable->name, likeness)
               ? column
               : nullptr;
}

/* Binds a variable if the table, JSON object or folder at `path` has its name. */
static bool bind_by_name(bound_data *bound, input_binding *binding, const char *path,
                         GError **error)
{
    const char *name = binding->variable->name;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return bind_from_folder(bound, binding, path, error);
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (!entry)
        return false;
    if (!entry->table || binding->variable->kind != MODELC_DATA)
        return !json_object_get(entry->json, name) || bind_file(bound, binding, path, name, error);
    table_quantity quantity = binding_quantity(bound, binding, "");
    const table_column *column = find_column(bound, entry->table, binding->variable);
    if (columns_hold(entry->table, &quantity))
        return bind_columns(bound, binding, entry->table, name, error);
    return !column || bind_columns(bound, binding, entry->table, column->name, error);
}

static bool open_collection(bound_data *bound, const char *path, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return true;
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (entry && !entry->table && !json_is_object(entry->json))
        return FAIL(error, "%s holds one array; say which data it gives, as in NAME=%s", path,
                    path);
    if (entry && !bound->main_table)
        bound->main_table = entry->table;
    return entry != nullptr;
}

static bool bind_from_collections(bound_data *bound, input_binding *binding, const GPtrArray *paths,
                                  GError **error)
{
    const char *name = binding->variable->name;
    for (size_t k = 0; k < paths->len; k++) {
        input_binding offer = {.variable = binding->variable};
        if (!bind_by_name(bound, &offer, paths->pdata[k], error))
            return false;
        if (offer.array && binding->array)
            return FAIL(error, "both %s and %s could give `%s`; choose one, as in %s=%s",
                        binding->array->origin, offer.array->origin, name, name,
                        offer.array->origin);
        if (offer.array)
            *binding = offer;
    }
    return true;
}

static bool is_misspelt(const bound_data *bound, const char *given, const char *name)
{
    header_likeness likeness = header_compare(given, name);
    return likeness != HEADER_UNLIKE && !suits_another(bound, given, name, likeness + 1);
}

/* A column or key that was probably meant for the variable. */
static const char *find_misspelling(const bound_data *bound, const catalog_entry *entry,
                                    const char *name)
{
    for (size_t k = 0; entry->table && k < entry->table->column_count; k++) {
        const table_column *column = &entry->table->columns[k];
        if (!column->is_taken && is_misspelt(bound, column->name, name))
            return column->name;
    }
    for (void *at = json_object_iter(entry->json); at; at = json_object_iter_next(entry->json, at))
        if (is_misspelt(bound, json_object_iter_key(at), name))
            return json_object_iter_key(at);
    return nullptr;
}

/* A default must not quietly win over a column that differs only in spelling. */
static bool check_unbound(const bound_data *bound, const input_binding *binding,
                          const GPtrArray *paths, GError **error)
{
    const char *name = binding->variable->name;
    for (size_t k = 0; k < paths->len; k++) {
        const char *path = paths->pdata[k];
        const catalog_entry *entry = catalog_open(bound->catalog, path, nullptr);
        const char *given = entry ? find_misspelling(bound, entry, name) : nullptr;
        if (given)
            return FAIL(error,
                        "the model has `%s`, but %s has `%s`; if they are the same, add '%s=%s:%s'",
                        name, path, given, name, path, given);
    }
    if (binding->variable->is_optional || is_left_out(bound, binding))
        return true;
    if (!bound->main_table)
        return FAIL(error, "nothing gives the data `%s`; add %s=FILE or %s=VALUE", name, name,
                    name);
    g_autofree char *present = columns_describe(bound->main_table);
    return FAIL(error, "nothing gives the data `%s`; add %s=:COLUMN, %s=FILE or %s=VALUE. %s", name,
                name, name, name, present);
}

static bool bind_parameters(bound_data *bound, char *const *arguments, modelc_role role,
                            GError **error)
{
    for (; arguments && *arguments; arguments++)
        if (!bind_assignment(bound, *arguments, true, role, error))
            return false;
    return true;
}

static bool gives_labels(const bound_data *bound, const char *argument)
{
    g_autofree char *name = g_strndup(argument, strcspn(argument, "="));
    const input_binding *binding = find_binding(bound, name);
    return binding && binding->variable->levels;
}

/* Either the `level` data, or the other data and the sizes. */
static bool bind_data_of_kind(bound_data *bound, char *const *arguments,
                              const GPtrArray *collections, bool are_labels, GError **error)
{
    for (; arguments && *arguments; arguments++)
        if (is_assignment(*arguments) && gives_labels(bound, *arguments) == are_labels &&
            !bind_assignment(bound, *arguments, false, MODELC_VALUE, error))
            return false;
    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (is_given(binding) || is_parameter(binding) || !!binding->variable->levels != are_labels)
            continue;
        if (!bind_from_collections(bound, binding, collections, error) ||
            (!binding->array && !bind_affine(bound, binding, error)))
            return false;
        if (!binding->array && binding->variable->kind == MODELC_DATA &&
            !check_unbound(bound, binding, collections, error))
            return false;
    }
    return true;
}

static bool has_wide_table(char *const *arguments)
{
    for (; arguments && *arguments; arguments++)
        if (is_assignment(*arguments) && g_str_has_suffix(*arguments, ":" WIDE_MARK))
            return true;
    return false;
}

/* Makes the file of a NAME=FILE:COLUMN the main table, if it is one and there is none yet. */
static bool offer_main_table(bound_data *bound, const char *argument, GError **error)
{
    const char *source = strchr(argument, '=') + 1;
    g_autofree char *path = g_strndup(source, path_length(source));
    if (bound->main_table || !source[strlen(path)] || !exists(path))
        return true;
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (entry)
        bound->main_table = entry->table;
    return entry != nullptr;
}

static bool open_tables(bound_data *bound, const bind_request *request, GPtrArray *collections,
                        GError **error)
{
    if (has_wide_table(request->data) || has_wide_table(request->fix) ||
        has_wide_table(request->start)) {
        if (request->by)
            return FAIL(error,
                        "a wide table has a problem in each column, so --by cannot group it");
        bound->catalog->by = wide_label_columns;
    }
    for (char *const *argument = request->data; argument && *argument; argument++) {
        if (is_assignment(*argument))
            continue;
        if (!open_collection(bound, *argument, error))
            return false;
        g_ptr_array_add(collections, *argument);
    }
    for (char *const *argument = request->data; argument && *argument; argument++)
        if (is_assignment(*argument) && !offer_main_table(bound, *argument, error))
            return false;
    return true;
}

bool sources_collect(bound_data *bound, const bind_request *request, GError **error)
{
    g_autoptr(GPtrArray) collections = g_ptr_array_new();
    /* Labels come first, since they name the columns and order the files of other variables. */
    return open_tables(bound, request, collections, error) &&
           bind_data_of_kind(bound, request->data, collections, true, error) &&
           levels_number(bound, error) &&
           bind_data_of_kind(bound, request->data, collections, false, error) &&
           levels_give_sizes(bound, error) &&
           bind_parameters(bound, request->fix, MODELC_VALUE, error) &&
           bind_parameters(bound, request->start, MODELC_START, error) && wide_bind(bound, error);
}
