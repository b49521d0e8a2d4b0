/* Places in a model's text, and the errors that point at them. */
#ifndef BASE_DIAGNOSTIC_H
#define BASE_DIAGNOSTIC_H

#include "base/arena.h"

#include <setjmp.h>

typedef struct {
    const char *path;
    const char *text; /* Valid UTF-8. */
    bool is_standard;
} Source;

typedef struct {
    const Source *source; /* Null for no place. */
    int begin, end;       /* In bytes. */
} Span;

/* A compilation stops at its first error, by a jump to `escape`. All that it holds is in an arena,
 * so nothing needs undoing on the way. */
typedef struct {
    jmp_buf escape;
    char *message; /* For g_free. */
    Span caller;   /* The user's text that led into the standard library, to blame in its place. */
} Diagnostics;

Span span_join(Span first, Span last);
/* How many lines further on one offset is than another. */
int lines_between(const Source *source, int from, int to);
int span_line(Span span);
const char *line_start(const char *text, const char *at);
const char *span_text(Arena *arena, Span span);

/* `fix` says what to write instead, and may be null. */
[[noreturn]] void fail(Diagnostics *diagnostics, Span span, const char *fix, const char *format,
                       ...) G_GNUC_PRINTF(4, 5);

/* Finds the candidate nearest to a misspelt name. Start with only `wanted` set. */
typedef struct {
    const char *wanted;
    const char *best;
    int distance;
} Suggestion;

void suggestion_consider(Suggestion *suggestion, const char *candidate);
/* "did you mean `x`?", or `otherwise` if no candidate was near. */
const char *suggestion_text(Arena *arena, const Suggestion *suggestion, const char *otherwise);

#endif
