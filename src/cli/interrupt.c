/* The signals are blocked and awaited, not handled: an OpenCL driver's compiler may install
 * handlers of its own, and a handler could not safely remove files that other threads are making.
 */
#include "cli/interrupt.h"

#include "data/staging.h"

#include <pthread.h>
#include <signal.h>

static sigset_t awaited;

static void *await_signal(void *unused)
{
    int number;
    sigwait(&awaited, &number);
    staging_abandon_all();
    signal(number, SIG_DFL);
    raise(number);
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
    return unused;
}

void clean_up_on_interrupt(void)
{
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&awaited);
    for (size_t k = 0; k < G_N_ELEMENTS(fatal); k++) {
        struct sigaction action;
        if (sigaction(fatal[k], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited, fatal[k]);
    }
    /* These two then show as failed writes. */
    sigset_t blocked = awaited;
    sigaddset(&blocked, SIGXFSZ);
    sigaddset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    g_thread_unref(g_thread_new("interrupt", await_signal, NULL));
}
