#include "data/sources.h"

#include "data/columns.h"
#include "data/number.h"

#include <string.h>

static bool exists(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS);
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

static input_binding *find_binding(const bound_data *bound, const char *name)
{
    for (size_t k = 0; k < bound->binding_count; k++)
        if (!strcmp(bound->bindings[k].variable->name, name))
            return &bound->bindings[k];
    return NULL;
}

static input_binding *find_target(const bound_data *bound, const char *name, bool wants_parameter,
                                  GError **error)
{
    input_binding *binding = find_binding(bound, name);
    if (binding && binding->array)
        return FAIL_NULL(error, "`%s` is given twice", name);
    if (binding && is_parameter(binding) == wants_parameter)
        return binding;
    if (binding && wants_parameter)
        return FAIL_NULL(error, "`%s` is not a parameter; give it as %s=... alone", name, name);
    if (binding)
        return FAIL_NULL(error, "`%s` is a parameter; hold it with --fix %s=..., or use --start",
                         name, name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t k = 0; k < bound->binding_count; k++)
        if (is_parameter(&bound->bindings[k]) == wants_parameter)
            g_string_append_printf(names, "%s`%s`", names->len ? ", " : "",
                                   bound->bindings[k].variable->name);
    return FAIL_NULL(error, "the model has no %s named `%s`; it has %s",
                     wants_parameter ? "parameter" : "data", name,
                     names->len ? names->str : "none");
}

/* "2.5" or "1,0,1" as doubles, or NULL for anything else. */
static GArray *parse_literal(const char *source)
{
    g_auto(GStrv) cells = g_strsplit(source, ",", 0);
    g_autoptr(GArray) values = g_array_new(false, false, sizeof(double));
    for (char **cell = cells; *cell; cell++) {
        double value;
        g_strstrip(*cell);
        if (!**cell || !number_parse(*cell, strlen(*cell), &value))
            return NULL;
        g_array_append_val(values, value);
    }
    return g_steal_pointer(&values);
}

static data_array *literal_array(const input_binding *binding, const char *argument,
                                 const GArray *values, GError **error)
{
    bool is_list = values->len > 1 || (binding->variable->rank == 1 && !is_parameter(binding));
    data_array *array = data_array_of_doubles(argument, &(extents){is_list, {values->len}}, error);
    if (array)
        memcpy(array->values, values->data, values->len * sizeof(double));
    return array;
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
    bool is_quantity = !data_table_find(table, names) && columns_hold(table, names, "");
    binding->table = table;
    binding->array =
        catalog_keep(bound->catalog, is_quantity ? columns_of_quantity(table, names, "", error)
                                                 : columns_named(table, names, error));
    return binding->array != NULL;
}

static bool bind_file(bound_data *bound, input_binding *binding, const char *path, const char *key,
                      GError **error)
{
    binding->format = format_of(path);
    binding->array = catalog_array(bound->catalog, path, key, error);
    return binding->array != NULL;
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
    if (!bound->main_table)
        bound->main_table = entry->table;
    return bind_columns(bound, binding, entry->table, column, error);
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
    g_autoptr(GArray) values = parse_literal(parts[1]);
    if (!values)
        return bind_path(bound, binding, parts[1], error);
    binding->array = catalog_keep(bound->catalog, literal_array(binding, argument, values, error));
    return binding->array != NULL;
}

static bool bind_from_folder(bound_data *bound, input_binding *binding, const char *folder,
                             GError **error)
{
    const char *name = binding->variable->name;
    g_autofree char *found = NULL;
    if (!catalog_find_in_folder(folder, name, &found, error) ||
        (found && !bind_file(bound, binding, found, name, error)))
        return false;
    /* A simulation's 1000×1 is a thousand problems, and not a lone column. */
    if (binding->format == FORMAT_NPY && folder_holds_results(folder))
        binding->format = FORMAT_NONE;
    return true;
}

/* Binds a variable if the table, JSON object or folder at `path` has its name. */
static bool bind_by_name(bound_data *bound, input_binding *binding, const char *path,
                         GError **error)
{
    const char *name = binding->variable->name;
    bool is_data = binding->variable->kind == MODELC_DATA;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return bind_from_folder(bound, binding, path, error);
    const catalog_entry *entry = catalog_open(bound->catalog, path, error);
    if (entry->table && is_data && columns_hold(entry->table, name, ""))
        return bind_columns(bound, binding, entry->table, name, error);
    const table_column *similar = entry->table ? data_table_match(entry->table, name) : NULL;
    if (similar && !binding->variable->is_optional && !find_binding(bound, similar->name))
        return bind_columns(bound, binding, entry->table, similar->name, error);
    return !json_object_get(entry->json, name) || bind_file(bound, binding, path, name, error);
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
    return entry != NULL;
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

/* Whether a column or key such as "TR (s)" was probably meant for the variable `tr`. */
static bool is_misspelt(const bound_data *bound, const char *given, const char *name)
{
    g_autofree char *bare = g_strndup(given, strcspn(given, "(["));
    return !g_ascii_strcasecmp(g_strstrip(bare), name) && !find_binding(bound, given);
}

static const char *find_misspelling(const bound_data *bound, const catalog_entry *entry,
                                    const char *name)
{
    for (size_t k = 0; entry->table && k < entry->table->column_count; k++)
        if (is_misspelt(bound, entry->table->columns[k].name, name))
            return entry->table->columns[k].name;
    for (void *at = json_object_iter(entry->json); at; at = json_object_iter_next(entry->json, at))
        if (is_misspelt(bound, json_object_iter_key(at), name))
            return json_object_iter_key(at);
    return NULL;
}

/* A default must not quietly win over a column that differs only in spelling. */
static bool check_unbound(const bound_data *bound, const input_binding *binding,
                          const GPtrArray *paths, GError **error)
{
    const char *name = binding->variable->name;
    for (size_t k = 0; k < paths->len; k++) {
        const char *path = paths->pdata[k];
        const catalog_entry *entry = catalog_open(bound->catalog, path, NULL);
        const char *given = entry ? find_misspelling(bound, entry, name) : NULL;
        if (given)
            return FAIL(error,
                        "the model has `%s`, but %s has `%s`; if they are the same, add '%s=%s:%s'",
                        name, path, given, name, path, given);
    }
    if (binding->variable->is_optional || is_drawn(bound, binding))
        return true;
    if (!bound->main_table)
        return FAIL(error, "nothing gives the data `%s`; add %s=FILE or %s=VALUE", name, name,
                    name);
    g_autofree char *present = columns_describe(bound->main_table);
    return FAIL(error, "nothing gives the data `%s`; add %s=:COLUMN or %s=FILE. %s", name, name,
                name, present);
}

static bool bind_parameters(bound_data *bound, char *const *arguments, modelc_role role,
                            GError **error)
{
    for (; arguments && *arguments; arguments++)
        if (!bind_assignment(bound, *arguments, true, role, error))
            return false;
    return true;
}

bool sources_collect(bound_data *bound, const bind_request *request, GError **error)
{
    g_autoptr(GPtrArray) collections = g_ptr_array_new();
    for (char *const *argument = request->data; argument && *argument; argument++) {
        if (is_assignment(*argument))
            continue;
        if (!open_collection(bound, *argument, error))
            return false;
        g_ptr_array_add(collections, *argument);
    }
    for (char *const *argument = request->data; argument && *argument; argument++)
        if (is_assignment(*argument) &&
            !bind_assignment(bound, *argument, false, MODELC_VALUE, error))
            return false;

    for (size_t k = 0; k < bound->binding_count; k++) {
        input_binding *binding = &bound->bindings[k];
        if (binding->array || is_parameter(binding))
            continue;
        if (!bind_from_collections(bound, binding, collections, error))
            return false;
        if (!binding->array && binding->variable->kind == MODELC_DATA &&
            !check_unbound(bound, binding, collections, error))
            return false;
    }
    return bind_parameters(bound, request->fix, MODELC_VALUE, error) &&
           bind_parameters(bound, request->start, MODELC_START, error);
}
