#include "data/labels.h"

#include "data/number.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

label_list *label_list_new(const char *size)
{
    label_list *list = g_new(label_list, 1);
    *list = (label_list){size, g_ptr_array_new_with_free_func(g_free),
                         g_hash_table_new(g_str_hash, g_str_equal)};
    return list;
}

char *label_normalise(const char *spelling)
{
    g_autofree char *valid = g_utf8_make_valid(spelling, -1);
    g_autofree char *composed = g_utf8_normalize(valid, -1, G_NORMALIZE_NFC);
    g_autoptr(GString) label = g_string_new(composed);
    g_string_replace(label, "\u00a0", " ", 0);
    return g_strdup(g_strstrip(label->str));
}

bool label_needs_apostrophe(const char *cell)
{
    const char *rest = cell + strspn(cell, "'");
    double number;
    return *rest && strchr("=+-@\t\r", *rest) &&
           !(number_parse(cell, strlen(cell), &number) && isfinite(number));
}

bool label_has_apostrophe(const char *cell)
{
    return *cell == '\'' && label_needs_apostrophe(cell + 1);
}

double label_list_find(const label_list *list, const char *text)
{
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(list->places, text));
    return number ? (double)(number - 1) : NAN;
}

double label_list_add(label_list *list, const char *spelling)
{
    double place = label_list_find(list, spelling), value;
    if (!isnan(place))
        return place;
    g_autofree char *text = label_normalise(spelling);
    if (number_parse(text, strlen(text), &value) && isnan(value))
        return NAN;
    place = label_list_find(list, text);
    if (!isnan(place))
        return place;
    g_hash_table_insert(list->places, text, GSIZE_TO_POINTER(list->texts->len + 1));
    g_ptr_array_add(list->texts, g_steal_pointer(&text));
    return list->texts->len - 1;
}

bool label_check_number(double value, const char *origin, GError **error)
{
    return !(fabs(value) >= ldexp(1, DBL_MANT_DIG)) ||
           FAIL(error, "%s holds %.17g, which is too large for a label; give it as text", origin,
                value);
}

double label_list_add_number(label_list *list, double value, bool is_single)
{
    char text[NUMBER_TEXT_SIZE + 1];
    *number_format(text, value == 0 ? 0 : value, is_single && value != floor(value)) = 0;
    return label_list_add(list, text);
}

typedef struct {
    char *text;
    double value;
    size_t length;
} sort_key;

/* Whole numbers too long for a double still come in order: by length, and then by text. */
static int compare_keys(const void *left, const void *right)
{
    const sort_key *a = left, *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return strcmp(a->text, b->text);
}

bool label_list_sort(label_list *list)
{
    size_t count = list->texts->len;
    sort_key *keys = g_new(sort_key, count + 1);
    bool are_numbers = true;
    for (size_t k = 0; k < count; k++) {
        keys[k] = (sort_key){list->texts->pdata[k], 0, strlen(list->texts->pdata[k])};
        are_numbers &= number_parse_as_typed(keys[k].text, keys[k].length, &keys[k].value);
    }
    for (size_t k = 0; !are_numbers && k < count; k++)
        keys[k] = (sort_key){.text = keys[k].text};
    qsort(keys, count, sizeof *keys, compare_keys);
    for (size_t k = 0; k < count; k++) {
        list->texts->pdata[k] = keys[k].text;
        g_hash_table_insert(list->places, keys[k].text, GSIZE_TO_POINTER(k + 1));
    }
    g_free(keys);
    return are_numbers;
}

void label_list_free(label_list *list)
{
    g_hash_table_unref(list->places);
    g_ptr_array_unref(list->texts);
    g_free(list);
}

const label_list *labels_of_size(const GPtrArray *levels, const char *size)
{
    for (size_t k = 0; levels && size && k < levels->len; k++)
        if (!strcmp(((label_list *)levels->pdata[k])->size, size))
            return levels->pdata[k];
    return nullptr;
}

axis_labels labels_of_axes(const GPtrArray *levels, const char *const *axes, size_t rank)
{
    axis_labels labels = {};
    for (size_t axis = 0; axis < rank; axis++) {
        labels.of[axis] = labels_of_size(levels, axes[axis]);
        labels.rank = labels.of[axis] ? rank : labels.rank;
    }
    return labels;
}
