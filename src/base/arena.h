/* Memory that is freed all at once, when a compilation ends. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <glib.h>
#include <stddef.h>

typedef struct Arena Arena;

Arena *arena_create(void);
void arena_destroy(Arena *arena);

/* Zeroed memory, for the compiler's own structures: it aborts where there is none. */
void *arena_alloc(Arena *arena, size_t bytes);
/* The same for buffers whose size the data decide: null where there is none. */
void *arena_try_alloc(Arena *arena, size_t count, size_t size);
char *arena_printf(Arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Has `destroy` called on `object` when the arena ends. Returns `object`. */
void *arena_own(Arena *arena, void *object, GDestroyNotify destroy);
/* A map from pointers to pointers. */
GHashTable *arena_map(Arena *arena);
/* A map from strings, which it borrows, to pointers. */
GHashTable *arena_name_map(Arena *arena);
GString *arena_string(Arena *arena);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))

/* A growing array. All zeros is an empty one. */
#define LIST(Type)                                                                                 \
    struct {                                                                                       \
        Type *items;                                                                               \
        int count;                                                                                 \
    }

/* Returns `items`, or a larger copy, with room for one more than `count`. */
void *arena_grow(Arena *arena, void *items, int count, size_t size);

/* `value` must not itself push to `list`. */
#define PUSH(arena, list, ...)                                                                     \
    do {                                                                                           \
        (list).items = arena_grow(arena, (list).items, (list).count, sizeof *(list).items);        \
        (list).items[(list).count] = (__VA_ARGS__);                                                \
        (list).count++;                                                                            \
    } while (0)

#define EACH_ITEM(Type, item, list)                                                                \
    for (Type *item = (list).items; item && item < (list).items + (list).count; item++)

#endif
