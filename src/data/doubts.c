#include "data/doubts.h"

#include <math.h>
#include <string.h>

/* What is left of a label without letter case, Unicode form, padding and a final full stop. */
static char *fold_label(const char *label)
{
    g_autofree char *normal =
        g_str_is_ascii(label) ? nullptr : g_utf8_normalize(label, -1, G_NORMALIZE_NFKC);
    char *folded = normal ? g_utf8_casefold(normal, -1) : g_ascii_strdown(label, -1);
    if (g_str_has_suffix(g_strstrip(folded), "."))
        folded[strlen(folded) - 1] = 0;
    return folded;
}

typedef bool label_test(const void *owner, const char *label);

/* `owner` has the labels, and `origin` names it. */
static void add_twin_labels(const GPtrArray *labels, label_test *has_label, const void *owner,
                            const char *origin, GPtrArray *doubts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    for (size_t k = 0; k < labels->len; k++) {
        char *label = labels->pdata[k];
        g_autofree char *folded = fold_label(label);
        /* A twin of a label that is already folded finds it among the owner's. */
        if (!strcmp(folded, label))
            continue;
        const char *twin = has_label(owner, folded) ? folded : g_hash_table_lookup(seen, folded);
        if (twin) {
            char *message = g_strdup_printf(
                "%s: the labels `%s` and `%s` are spelt differently, so they are two groups",
                origin, twin, label);
            g_ptr_array_add(doubts, g_strdelimit(message, LABEL_SEPARATOR, ','));
            return;
        }
        g_hash_table_insert(seen, g_steal_pointer(&folded), label);
    }
}

static bool list_has_label(const void *list, const char *label)
{
    return !isnan(label_list_find(list, label));
}

void add_level_doubts(const label_list *levels, GPtrArray *doubts)
{
    add_twin_labels(levels->texts, list_has_label, levels, levels->size, doubts);
}

static bool table_has_label(const void *table, const char *label)
{
    return data_table_find_label(table, label) != NO_LABEL;
}

void add_table_doubts(const data_table *table, GPtrArray *doubts)
{
    if (table->labels)
        add_twin_labels(table->labels, table_has_label, table, table->path, doubts);
    if (table->column_count == 1 && table->blank_line)
        g_ptr_array_add(
            doubts,
            g_strdup_printf("%s, line %zu is empty and is skipped; write NA for a missing value",
                            table->path, table->blank_line));
    if (table->labels && data_table_ends_in_total(table))
        g_ptr_array_add(doubts,
                        g_strdup_printf("%s, %s %zu looks like a total, but is read as data",
                                        table->path, table->line_word, table->total_line));
}
