#include "data/checked.h"

#include "public/modelc.h"

#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

static constexpr size_t HUGE_PAGE_SIZE = 2 << 20;

void *checked_resize(void *old, size_t count, size_t size, const char *purpose, GError **error)
{
    void *memory = g_try_realloc_n(old, MAX(count, 1), MAX(size, 1));
    if (!memory)
        SET_ERROR(error, "%s: not enough memory (%.0f MB more are needed)", purpose,
                  (double)count * (double)size / 1e6);
    return memory;
}

/* Faulting in a large buffer in small pages takes longer than filling it. */
static void ask_for_huge_pages(char *memory, size_t size)
{
    size_t lead = -(uintptr_t)memory % HUGE_PAGE_SIZE;
    if (size >= lead + HUGE_PAGE_SIZE)
        madvise(memory + lead, size - lead, MADV_HUGEPAGE);
}

void *checked_alloc(size_t count, size_t size, const char *purpose, GError **error)
{
    void *memory = checked_resize(nullptr, count, size, purpose, error);
    if (memory)
        ask_for_huge_pages(memory, count * size);
    return memory;
}

void *checked_zeros(size_t count, size_t size, const char *purpose, GError **error)
{
    void *memory = checked_alloc(count, size, purpose, error);
    return memory ? memset(memory, 0, count * size) : nullptr;
}

bool take_library_error(char *message, GError **error)
{
    SET_ERROR(error, "%s", message);
    modelc_error_free(message);
    return false;
}
