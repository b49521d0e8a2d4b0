/* From text to a program whose names are all known. */
#ifndef FRONT_PROGRAM_H
#define FRONT_PROGRAM_H

#include "front/ast.h"
#include "front/standard.h"

/* The file at `name` or, if there is none, the standard model of that name. */
const Source *source_find(Arena *arena, Diagnostics *diagnostics, KeptSources kept,
                          const char *name);
/* `at` is what asked for it, if anything. */
const Source *source_read(Arena *arena, Diagnostics *diagnostics, Span at, const char *path);
const Source *source_from_text(Arena *arena, Diagnostics *diagnostics, const char *path,
                               const char *text);

/* Parses the standard definitions, the model and what it uses. Unless it is null, `noise` names
 * the standard noise to use in place of the model's. */
Program *program_read(Arena *arena, Diagnostics *diagnostics, KeptSources kept, const Source *model,
                      const char *noise);
/* Links every name to its declaration and finds each statement's indices. `filter` may be null. */
void program_resolve(Arena *arena, Diagnostics *diagnostics, Program *program, Expr *filter);

void consider_keys(Suggestion *suggestion, GHashTable *table);

#endif
