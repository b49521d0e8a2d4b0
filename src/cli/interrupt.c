/* The signals are blocked and awaited, not handled: a driver's compiler may install handlers of
 * its own, and a handler could not safely remove files that other threads are making. */
#include "cli/interrupt.h"

#include "data/staging.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* `timeout` and launchers can send one signal twice over. */
static constexpr gulong ECHO_MICROSECONDS = G_USEC_PER_SEC / 2;

static sigset_t awaited;
static int is_deferring, noted;

static void end_by(int number)
{
    staging_abandon_all();
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &awaited, nullptr);
}

static void *await_signal(void *started)
{
    g_async_queue_push(started, started);
    g_async_queue_unref(started);
    int number;
    sigwait(&awaited, &number);
    if (g_atomic_int_get(&is_deferring)) {
        g_atomic_int_set(&noted, number);
        g_usleep(ECHO_MICROSECONDS);
        while (sigtimedwait(&awaited, nullptr, &(struct timespec){}) > 0)
            continue;
        if (isatty(STDERR_FILENO))
            fputs("\nStopping at a checkpoint. Ctrl-C again stops at once.\n", stderr);
        sigwait(&awaited, &number);
    }
    end_by(number);
    return nullptr;
}

void defer_interrupts(bool defers)
{
    g_atomic_int_set(&is_deferring, defers);
}

bool check_interrupt(GError **error)
{
    return !g_atomic_int_get(&noted) || FAIL(error, "the run was interrupted");
}

void obey_interrupt(void)
{
    if (g_atomic_int_get(&noted))
        end_by(noted);
}

void clean_up_on_interrupt(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&awaited);
    for (size_t k = 0; k < G_N_ELEMENTS(fatal); k++) {
        struct sigaction action;
        if (sigaction(fatal[k], nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, fatal[k]);
    }
    /* These two then show as failed writes. */
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
    /* If the program ended while the thread was still starting, a leak check would report it. */
    g_autoptr(GAsyncQueue) started = g_async_queue_new();
    g_thread_unref(g_thread_new("interrupt", await_signal, g_async_queue_ref(started)));
    g_async_queue_pop(started);
}
