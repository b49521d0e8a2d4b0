/* A generated program as a list of top-level pieces, from which a file for people is made. It
 * follows as much of C's preprocessor as runtime/kernels uses. */
#ifndef EMIT_OUTLINE_H
#define EMIT_OUTLINE_H

#include "base/arena.h"

typedef LIST(const char *) Words;

/* tokens.c */

typedef enum { TOKEN_END, TOKEN_SPACE, TOKEN_COMMENT, TOKEN_WORD, TOKEN_OTHER } CodeTokenKind;

typedef struct {
    CodeTokenKind kind;
    const char *start, *end;
} CodeToken;

CodeToken code_token(const char *at);
/* The first that is neither space nor a comment. */
CodeToken next_code_token(const char *at);
bool token_is(CodeToken token, const char *text);
const char *text_between(Arena *arena, const char *start, const char *end);
/* Past the newline that ends a line and its continuations. */
const char *logical_line_end(const char *at);

/* macros.c */

typedef struct {
    const char *name;
    bool is_function;
    Words parameters;
    const char *body; /* Its lines are no longer continued. */
} Macro;

/* `line` is the text after `#define`. */
Macro *macro_read(Arena *arena, const char *line);
/* `*at` is past the opening bracket, and ends past the closing one. */
Words read_arguments(Arena *arena, const char **at);
/* Null if the token names none. `macros` maps their names to them. */
const Macro *find_macro(Arena *arena, GHashTable *macros, CodeToken token);
/* Expands every call of one of them. */
const char *expand_calls(Arena *arena, GHashTable *macros, const char *text);

/* conditions.c */

/* Drops the branches of `#if` that are not taken, and adds the text's macros to `macros`. */
const char *resolve_conditions(Arena *arena, GHashTable *macros, const char *text);

/* outline.c */

typedef enum {
    PIECE_HEADING, /* A comment on the pieces up to the next one. */
    PIECE_MACRO,
    PIECE_DECLARATION,
    PIECE_KERNEL,
    PIECE_FIXED /* Any other directive. */
} PieceKind;

typedef struct {
    PieceKind kind;
    const char *comment, *text;
    Words names; /* That it defines. */
    bool follows_gap, is_kept;
} Piece;

typedef struct {
    Arena *arena;
    GHashTable *macros;
    LIST(Piece) pieces;
} Outline;

Outline outline_create(Arena *arena);
void outline_add(Outline *outline, const char *text);
/* The same, but leaves every `#if` alone. */
void outline_split(Outline *outline, const char *text);
/* The piece that defines `name`, or null. */
Piece *outline_find(const Outline *outline, const char *name);
/* Puts the pieces of `text` in place of the one that defines `name`, if there is one. */
void outline_replace(Outline *outline, const char *name, const char *text);
/* Keeps what the kernels, the fixed pieces and those already kept need. */
void outline_prune(Outline *outline);
void outline_write(const Outline *outline, GString *out);

#endif
