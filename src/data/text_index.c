/* Open addressing with linear probing, at most half full. */
#include "data/text_index.h"

#include <glib.h>
#include <string.h>

static constexpr size_t FIRST_CAPACITY = 64;
static constexpr size_t CHUNK_SIZE = 65536;

typedef struct {
    const char *text; /* Null in a free slot. */
    uint32_t hash, number;
} slot;

struct text_index {
    slot *slots;
    size_t mask, count;
    GStringChunk *texts;
};

text_index *text_index_new(void)
{
    text_index *index = g_new(text_index, 1);
    *index = (text_index){g_new0(slot, FIRST_CAPACITY), FIRST_CAPACITY - 1, 0,
                          g_string_chunk_new(CHUNK_SIZE)};
    return index;
}

/* FNV-1a, and then a Fibonacci hash to spread labels that differ only at the end. */
uint32_t text_hash(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return (uint32_t)((hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* From `at` on, the first slot that is free or has this hash. */
static size_t probe(const text_index *index, size_t at, uint32_t hash)
{
    for (at &= index->mask; index->slots[at].text && index->slots[at].hash != hash;)
        at = (at + 1) & index->mask;
    return at;
}

void text_index_prefetch(const text_index *index, const uint32_t *hashes, size_t count)
{
    for (size_t k = 0; k < count; k++)
        __builtin_prefetch(&index->slots[hashes[k] & index->mask]);
    for (size_t k = 0; k < count; k++)
        __builtin_prefetch(index->slots[probe(index, hashes[k], hashes[k])].text);
}

uint32_t text_index_find(const text_index *index, const char *text, uint32_t hash)
{
    size_t at = probe(index, hash, hash);
    while (index->slots[at].text && strcmp(index->slots[at].text, text) != 0)
        at = probe(index, at + 1, hash);
    return index->slots[at].number;
}

static void place(text_index *index, slot entry)
{
    size_t at = entry.hash & index->mask;
    while (index->slots[at].text)
        at = (at + 1) & index->mask;
    index->slots[at] = entry;
}

static void grow(text_index *index)
{
    size_t capacity = index->mask + 1;
    g_autofree slot *old = index->slots;
    index->slots = g_new0(slot, 2 * capacity);
    index->mask = 2 * capacity - 1;
    for (size_t k = 0; k < capacity; k++)
        if (old[k].text)
            place(index, old[k]);
}

char *text_index_add(text_index *index, const char *text, uint32_t number)
{
    if (2 * index->count++ > index->mask)
        grow(index);
    char *kept = g_string_chunk_insert(index->texts, text);
    place(index, (slot){kept, text_hash(text), number});
    return kept;
}

void text_index_free(text_index *index)
{
    g_string_chunk_free(index->texts);
    g_free(index->slots);
    g_free(index);
}
