#include "data/row_labels.h"

#include "data/text_index.h"

#include <string.h>

static constexpr uint32_t MOST_LABELS = UINT32_MAX - 1;
static constexpr size_t BATCH_ROWS = 64;

struct row_labeller {
    label_request request;
    GPtrArray *cells;    /* The label columns' `label`, in the request's order. */
    text_index *numbers; /* From each spelling of a label to 1 + its place. */

    size_t waiting;
    GString *texts; /* The waiting rows' labels, each with its NUL. */
    size_t starts[BATCH_ROWS];
    uint32_t hashes[BATCH_ROWS];
};

bool row_labels_begin(data_table *table, const label_request *request, GError **error)
{
    if (!request->columns || !*request->columns)
        return true;
    for (char *const *name = request->columns; *name; name++)
        if (!data_table_match(table, *name))
            return true;
    table->labels = g_ptr_array_new();
    table->labeller = g_new(row_labeller, 1);
    *table->labeller = (row_labeller){*request, g_ptr_array_new(), text_index_new(),
                                      .texts = g_string_new(nullptr)};
    for (char *const *name = request->columns; *name; name++) {
        table_column *column = (table_column *)data_table_match(table, *name);
        if (!data_table_check_unique(table, column, error))
            return false;
        if (!column->label)
            column->label = g_string_new(nullptr);
        g_ptr_array_add(table->labeller->cells, column->label);
    }
    return true;
}

uint32_t data_table_find_label(const data_table *table, const char *label)
{
    return text_index_find(table->labeller->numbers, label, text_hash(label)) - 1;
}

static bool check_label(const data_table *table, const char *label, size_t row, GError **error)
{
    const label_request *request = &table->labeller->request;
    for (char *const *name = request->columns; *name; name++) {
        size_t length = strcspn(label, LABEL_SEPARATOR);
        const char *fault = nullptr;
        if (length == 0 && !request->allows_empty)
            fault = "is empty, so the row belongs to no group";
        else if (!g_utf8_validate_len(label, length, nullptr) || (!name[1] && label[length]))
            fault = "is not UTF-8 text; save the file as UTF-8";
        if (fault)
            return FAIL(error, "%s, %s %zu: `%s` %s", table->path, table->line_word,
                        data_table_line(table, row), *name, fault);
        label += length + 1;
    }
    return table->labels->len < MOST_LABELS || FAIL(error, "%s has too many groups", table->path);
}

static uint32_t append_label(data_table *table, const char *label)
{
    g_ptr_array_add(table->labels,
                    text_index_add(table->labeller->numbers, label, table->labels->len + 1));
    return table->labels->len;
}

/* Takes a spelling that is new, and returns its label's number. */
static uint32_t add_spelling(data_table *table, const char *spelling)
{
    g_autofree char *label = g_str_is_ascii(spelling) ? nullptr : label_normalise(spelling);
    if (!label || !strcmp(label, spelling))
        return append_label(table, spelling);
    uint32_t number = data_table_find_label(table, label) + 1;
    number = number ? number : append_label(table, label);
    text_index_add(table->labeller->numbers, spelling, number);
    return number;
}

bool row_labels_flush(data_table *table, GError **error)
{
    row_labeller *labeller = table->labeller;
    text_index_prefetch(labeller->numbers, labeller->hashes, labeller->waiting);
    for (size_t k = 0; k < labeller->waiting; k++) {
        size_t row = table->row_count - labeller->waiting + k;
        const char *label = labeller->texts->str + labeller->starts[k];
        uint32_t number = text_index_find(labeller->numbers, label, labeller->hashes[k]);
        if (!number && !check_label(table, label, row, error))
            return false;
        table->row_labels[row] = (number ? number : add_spelling(table, label)) - 1;
    }
    labeller->waiting = 0;
    g_string_truncate(labeller->texts, 0);
    return true;
}

bool row_labels_add(data_table *table, GError **error)
{
    row_labeller *labeller = table->labeller;
    GString *texts = labeller->texts;
    size_t start = labeller->starts[labeller->waiting] = texts->len;
    for (size_t k = 0; k < labeller->cells->len; k++) {
        const GString *cell = labeller->cells->pdata[k];
        g_string_append_len(texts, cell->str, (gssize)cell->len);
        g_string_append_c(texts, k + 1 < labeller->cells->len ? *LABEL_SEPARATOR : '\0');
    }
    if (strlen(texts->str + start) + 1 != texts->len - start)
        return FAIL(error, "%s, %s %zu has a zero byte in its label", table->path, table->line_word,
                    table->line);
    labeller->hashes[labeller->waiting++] = text_hash(texts->str + start);
    return labeller->waiting < BATCH_ROWS || row_labels_flush(table, error);
}

void row_labels_free(row_labeller *labeller)
{
    g_ptr_array_unref(labeller->cells);
    text_index_free(labeller->numbers);
    g_string_free(labeller->texts, true);
    g_free(labeller);
}
