/* Writes results as text, one row a position, in a dialect: CSV or JSON. */
#ifndef DATA_TABLE_WRITER_H
#define DATA_TABLE_WRITER_H

#include "data/rows.h"
#include "data/staging.h"

typedef struct {
    const char *opening, *row_opening, *between_cells, *row_closing, *between_rows, *closing;
    const char *after_name; /* If each cell has its name before it; else null, for a header row. */
    const char *missing, *infinity, *minus_infinity;
    void (*append_text)(GString *into, const char *text);
} table_dialect;

extern const table_dialect csv_dialect, json_dialect;

result_sink *table_sink_new(const result_set *set, const table_dialect *dialect, staged_file *file,
                            GError **error);

#endif
