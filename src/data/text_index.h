/* Finds a number by its text. Among a million texts, GHashTable waits on memory four times in each
 * search. Here a caller that knows its next searches can have that memory fetched side by side. */
#ifndef DATA_TEXT_INDEX_H
#define DATA_TEXT_INDEX_H

#include <stddef.h>
#include <stdint.h>

typedef struct text_index text_index;

text_index *text_index_new(void);
uint32_t text_hash(const char *text);
/* Only makes the searches for these hashes faster. */
void text_index_prefetch(const text_index *index, const uint32_t *hashes, size_t count);
/* 0 if it has none. */
uint32_t text_index_find(const text_index *index, const char *text, uint32_t hash);
/* Takes a text that it lacks, and a number that is not 0. Returns its own copy of the text. */
char *text_index_add(text_index *index, const char *text, uint32_t number);
void text_index_free(text_index *index);

#endif
