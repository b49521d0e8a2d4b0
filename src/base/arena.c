#include "base/arena.h"

#include <string.h>

#ifdef __SANITIZE_ADDRESS__ /* It sees an overrun only at the end of a block. */
enum { BLOCK_BYTES = 0 };
#else
enum { BLOCK_BYTES = 64 << 10 };
#endif

typedef struct {
    void *object;
    GDestroyNotify destroy;
} Owned;

struct Arena {
    GArray *owned;
    char *next;
    size_t left;
};

Arena *arena_create(void)
{
    Arena *arena = g_new0(Arena, 1);
    arena->owned = g_array_new(false, false, sizeof(Owned));
    return arena;
}

void arena_destroy(Arena *arena)
{
    if (!arena)
        return;
    for (guint k = arena->owned->len; k-- > 0;) {
        Owned owned = g_array_index(arena->owned, Owned, k);
        owned.destroy(owned.object);
    }
    g_array_unref(arena->owned);
    g_free(arena);
}

void *arena_own(Arena *arena, void *object, GDestroyNotify destroy)
{
    Owned owned = {object, destroy};
    g_array_append_val(arena->owned, owned);
    return object;
}

void *arena_alloc(Arena *arena, size_t bytes)
{
    bytes = (bytes / alignof(max_align_t) + 1) * alignof(max_align_t);
    if (bytes > arena->left) {
        arena->left = MAX(bytes, BLOCK_BYTES);
        arena->next = arena_own(arena, g_malloc0(arena->left), g_free);
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->left -= bytes;
    return memory;
}

void *arena_try_alloc(Arena *arena, size_t count, size_t size)
{
    return arena_own(arena, g_try_malloc0_n(MAX(count, 1), size), g_free);
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return arena_own(arena, text, g_free);
}

GHashTable *arena_map(Arena *arena)
{
    return arena_own(arena, g_hash_table_new(nullptr, nullptr), (GDestroyNotify)g_hash_table_unref);
}

GHashTable *arena_name_map(Arena *arena)
{
    return arena_own(arena, g_hash_table_new(g_str_hash, g_str_equal),
                     (GDestroyNotify)g_hash_table_unref);
}

static void free_string(void *string)
{
    g_string_free(string, true);
}

GString *arena_string(Arena *arena)
{
    return arena_own(arena, g_string_new(nullptr), free_string);
}

void *arena_grow(Arena *arena, void *items, int count, size_t size)
{
    /* The capacity is the count rounded up to a power of two. */
    if (count & (count - 1))
        return items;
    void *larger = arena_alloc(arena, size * (size_t)MAX(2 * count, 1));
    return count ? memcpy(larger, items, size * (size_t)count) : larger;
}
