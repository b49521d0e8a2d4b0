/* Cells of text, printed in aligned columns. */
#ifndef CLI_ALIGNED_H
#define CLI_ALIGNED_H

#include <glib.h>
#include <stdio.h>

typedef struct {
    GPtrArray *cells; /* Row after row. */
    size_t column_count;
    size_t text_columns; /* So many come first, and are aligned left. The rest are aligned right. */
} aligned_table;

aligned_table aligned_table_of(size_t column_count, size_t text_columns);
void aligned_add(aligned_table *table, const char *format, ...) G_GNUC_PRINTF(2, 3);
void aligned_print(const aligned_table *table, const char *indent, FILE *stream);
void aligned_clear(aligned_table *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(aligned_table, aligned_clear)

#endif
