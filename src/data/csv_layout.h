/* Finds, from the start of a text, what separates a table's cells and where the table begins. */
#ifndef DATA_CSV_LAYOUT_H
#define DATA_CSV_LAYOUT_H

#include "data/checked.h"

typedef struct {
    const char *start, *end;
} text_range;

typedef struct {
    char separator;    /* A space stands for any run of spaces and tabs. */
    const char *start; /* Of the table's first row. */
    size_t line;       /* That row's, from 1. */
    bool has_title;    /* Something other than comments and blank rows is above it. */
    GPtrArray *names;  /* The header, if it is above `start`: a comment, or above units. Or null. */
    size_t names_line;
} csv_layout;

/* `is_cut` says that the text goes on. The caller owns `names`. */
csv_layout csv_layout_of(text_range text, bool is_cut);
/* The cells of one line, as strings. */
GPtrArray *csv_split_line(text_range line, char separator);
/* Whether a line starts with a `#` that does not belong to an error value such as #N/A. */
bool csv_starts_as_comment(text_range line);

#endif
