#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

static constexpr int BAR_WIDTH = 30;
static constexpr gint64 TERMINAL_DELAY = G_TIME_SPAN_SECOND;
static constexpr gint64 TERMINAL_INTERVAL = G_TIME_SPAN_SECOND / 10;
static constexpr gint64 LOG_INTERVAL = 10 * G_TIME_SPAN_SECOND;
#define ERASE_LINE "\r\033[K"

progress_bar progress_begin(size_t first, size_t total)
{
    progress_bar bar = {first, total, isatty(STDERR_FILENO), .started = g_get_monotonic_time()};
    bar.due = bar.started + (bar.is_terminal ? TERMINAL_DELAY : LOG_INTERVAL);
    return bar;
}

void progress_update(progress_bar *bar, double done)
{
    gint64 now = g_get_monotonic_time();
    if (now < bar->due || done >= (double)bar->total || done <= (double)bar->first)
        return;
    bar->due = now + (bar->is_terminal ? TERMINAL_INTERVAL : LOG_INTERVAL);
    bar->is_drawn = true;
    double share = done / (double)bar->total;
    double left = (double)(now - bar->started) / G_TIME_SPAN_SECOND * ((double)bar->total - done) /
                  (done - (double)bar->first);
    g_autofree char *filled = g_strnfill((size_t)(share * BAR_WIDTH), '#');
    fprintf(stderr, "%s[%-*s] %2d%%  %zu of %zu, %.0f s left%s", bar->is_terminal ? ERASE_LINE : "",
            BAR_WIDTH, filled, (int)(100 * share), (size_t)done, bar->total, left,
            bar->is_terminal ? "" : "\n");
}

void progress_end(const progress_bar *bar)
{
    if (bar->is_drawn && bar->is_terminal)
        fputs(ERASE_LINE, stderr);
}
