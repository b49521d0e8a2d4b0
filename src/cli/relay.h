/* Deals a batch's problems out to devices as they ask, and passes their results on in order. */
#ifndef CLI_RELAY_H
#define CLI_RELAY_H

#include "cli/parcel.h"

typedef struct {
    size_t first, end; /* The problems to deal out. */
    /* Ranges to deal out just as they are, in order of `first`. Borrowed; may be null. */
    const GArray *begun;
    const modelc_result *results;
    size_t result_count;
    /* Memory for results that are early. A device whose results do not fit waits for its turn. */
    size_t early_bytes;
    /* Calls come in order, and never overlap. */
    bool (*write)(void *context, const result_parcel *parcel, GError **error);
    void *context;
} relay_plan;

/* All but the first and last of these can be called on any thread. */
typedef struct run_relay run_relay;

run_relay *relay_new(const relay_plan *plan);
/* As modelc_control's `claim`. */
bool relay_claim(run_relay *relay, size_t *first, size_t *count);
/* Whether the range's results could be delivered without waiting, after `promised_bytes` more. */
bool relay_has_room(run_relay *relay, problem_range range, size_t promised_bytes);
/* False if the relay has stopped. Unless it `may_wait`, it finds room anyway. */
bool relay_deliver(run_relay *relay, const result_parcel *parcel, bool may_wait);
/* Takes over the error, and keeps the first. */
void relay_stop(run_relay *relay, GError *error);
bool relay_is_stopped(run_relay *relay);
/* False, with the error, if it was stopped. */
bool relay_free(run_relay *relay, GError **error);

#endif
