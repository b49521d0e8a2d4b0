/* The OpenCL C that a user links for `extern fn`. */
#ifndef FRONT_LINKED_H
#define FRONT_LINKED_H

#include "front/program.h"

/* In a kernel, a linked function's name follows this. */
#define LINKED_PREFIX "linked_"

typedef struct Linked {
    const char *text;      /* Of all the files, fenced so that their names meet none of ours. */
    GHashTable *functions; /* From each name to one more than its number of arguments. */
    bool has_floats;       /* It computes in single precision, whatever the run does. */
} Linked;

/* Reads the files, and adds them to the program's sources. */
void program_link(Arena *arena, Diagnostics *diagnostics, Program *program,
                  const char *const *paths, size_t count);
void require_linked(Arena *arena, Diagnostics *diagnostics, const Linked *linked, Span name,
                    int arguments);

#endif
