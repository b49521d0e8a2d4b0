/* The parts of a file that runs without modelc. */
#ifndef EMIT_STANDALONE_H
#define EMIT_STANDALONE_H

#include "emit/outline.h"
#include "model/model.h"
#include "public/modelc.h"

/* standalone.c */

/* `source` is what emit_program or emit_summaries wrote for the model. */
Outline outline_program(const Model *model, const char *source);
/* Writes the kept pieces. With a prefix, macros give it to every name that they define. The
 * first part in `out` also has the linked code. */
void write_program_part(const Model *model, const Outline *outline, const char *prefix,
                        bool ends_macros, GString *out);
/* The OpenCL C name of a type. */
const char *device_type_name(modelc_type type);
/* As a kernel or function declares it. */
const char *declare_argument(Arena *arena, const modelc_argument *argument);
/* The definition of an array that holds a table's numbers. */
const char *define_table(Arena *arena, const char *declaration, const modelc_argument *table);
/* `items` between commas, on lines that start with `indent` spaces. */
const char *wrap_list(Arena *arena, Words items, int indent);

/* preface.c */

/* A user's text as one line that cannot end a comment, or start one. */
const char *as_comment(Arena *arena, const char *start, const char *end);
/* The comment that opens the file. `givens` say what is built into it. */
void write_preface(Arena *arena, const modelc_emission *emission, const char *prefix, Words givens,
                   const modelc_source *sources, size_t source_count, GString *out);

#endif
