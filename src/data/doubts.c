#include "data/doubts.h"

#include <string.h>

/* What is left of a label without letter case, Unicode form, padding and a final full stop. */
static char *fold_label(const char *label)
{
    g_autofree char *normal =
        g_str_is_ascii(label) ? NULL : g_utf8_normalize(label, -1, G_NORMALIZE_NFKC);
    char *folded = normal ? g_utf8_casefold(normal, -1) : g_ascii_strdown(label, -1);
    if (g_str_has_suffix(g_strstrip(folded), "."))
        folded[strlen(folded) - 1] = 0;
    return folded;
}

static char *describe_twins(const data_table *table, const char *first, const char *second)
{
    char *message = g_strdup_printf(
        "%s: the labels `%s` and `%s` are spelt differently, so they are two groups", table->path,
        first, second);
    return g_strdelimit(message, LABEL_SEPARATOR, ',');
}

static char *find_twin_labels(const data_table *table)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t k = 0; k < table->labels->len; k++) {
        char *label = table->labels->pdata[k];
        g_autofree char *folded = fold_label(label);
        /* A twin of a label that is already folded finds it in the table. */
        if (!strcmp(folded, label))
            continue;
        const char *twin = data_table_find_label(table, folded) != NO_LABEL
                               ? folded
                               : g_hash_table_lookup(seen, folded);
        if (twin)
            return describe_twins(table, twin, label);
        g_hash_table_insert(seen, g_steal_pointer(&folded), label);
    }
    return NULL;
}

void add_table_doubts(const data_table *table, GPtrArray *doubts)
{
    char *twins = table->labels ? find_twin_labels(table) : NULL;
    if (twins)
        g_ptr_array_add(doubts, twins);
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
