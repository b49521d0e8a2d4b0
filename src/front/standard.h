/* The files of the standard library, by name: "dmri/tensor". */
#ifndef FRONT_STANDARD_H
#define FRONT_STANDARD_H

#include "base/diagnostic.h"

typedef LIST(const char *) Names;
/* Texts that take the place of standard files of the same path. */
typedef LIST(Source) KeptSources;

/* What every model can use without asking, in order. It ends with null. */
extern const char *const PRELUDE[];

Names standard_names(Arena *arena);
/* Null if there is none. */
const Source *source_standard(Arena *arena, const char *name);
const Source *source_kept_or_standard(Arena *arena, KeptSources kept, const char *name);
const char *suggest_standard(Arena *arena, const char *name, const char *otherwise);

/* "rician" for "noise/rician", and null for a module that is not a noise. */
const char *noise_name(const char *module);
const Source *source_noise(Arena *arena, Diagnostics *diagnostics, KeptSources kept,
                           const char *noise);

#endif
