/* Whether a column's header, as a person wrote it, means a name in the model. */
#ifndef DATA_HEADERS_H
#define DATA_HEADERS_H

typedef enum {
    HEADER_UNLIKE,
    HEADER_ALIKE,     /* But for letter case, spaces in place of `_`, and any unit. */
    HEADER_WITH_UNIT, /* "conc (mM)", "conc [mM]", "conc / mM" or "conc, mM". */
    HEADER_SAME
} header_likeness;

header_likeness header_compare(const char *header, const char *name);

#endif
