/* A progress bar on standard error, or a line now and then if that is not a terminal. */
#ifndef CLI_PROGRESS_H
#define CLI_PROGRESS_H

#include <glib.h>

typedef struct {
    size_t first, total;
    bool is_terminal, is_drawn;
    gint64 started, due; /* Microseconds. */
} progress_bar;

/* Nothing shows until a run has taken a while. `first` problems were done before it began. */
progress_bar progress_begin(size_t first, size_t total);
void progress_update(progress_bar *bar, double done);
void progress_end(const progress_bar *bar);

#endif
