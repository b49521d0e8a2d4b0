/* Failures and data-sized allocation. A call that fails returns false or null and sets `error`. */
#ifndef DATA_CHECKED_H
#define DATA_CHECKED_H

#include <errno.h>
#include <glib.h>

#define SET_ERROR(error, ...)                                                                      \
    g_set_error(error, g_quark_from_static_string("modelc"), 0, __VA_ARGS__)
#define FAIL(error, ...) (SET_ERROR(error, __VA_ARGS__), false)
#define FAIL_NULL(error, ...) (SET_ERROR(error, __VA_ARGS__), nullptr)
/* With errno as the cause. */
#define FAIL_TO_WRITE(error, path) FAIL(error, "cannot write %s: %s", path, g_strerror(errno))

/* Moves a message of the library into `error`, and returns false. */
bool take_library_error(char *message, GError **error);

/* The ending of an English plural. */
#define PLURAL(count) ((count) == 1 ? "" : "s")

/* Room for `count` items, not cleared, for g_free. `purpose` names the data in the message. */
[[nodiscard]] void *checked_alloc(size_t count, size_t size, const char *purpose, GError **error);
/* The same, cleared. */
[[nodiscard]] void *checked_zeros(size_t count, size_t size, const char *purpose, GError **error);
/* As checked_alloc, keeping the contents of `old`, which stays valid after a failure. */
[[nodiscard]] void *checked_resize(void *old, size_t count, size_t size, const char *purpose,
                                   GError **error);

#endif
