/* Numbers as text, exact in both directions and the same in every locale. */
#ifndef DATA_NUMBER_H
#define DATA_NUMBER_H

#include <stddef.h>
#include <stdint.h>

static constexpr size_t NUMBER_TEXT_SIZE = 40;

/* Reads all of `text`, which has a NUL at `length`. A missing value ("", "NA", ...) is NaN. */
bool number_parse(const char *text, size_t length, double *value);
/* The same, but also takes a decimal comma, a typeset minus sign and no-break spaces as padding. */
bool number_parse_as_typed(const char *text, size_t length, double *value);

/* These write at most NUMBER_TEXT_SIZE bytes, with no NUL, and return the end. */
char *number_format_whole(char *into, uint64_t value);
/* Digits that read back as `value`; with `is_single`, once rounded to single precision. */
char *number_format(char *into, double value, bool is_single);

#endif
