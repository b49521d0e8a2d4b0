/* Runs examples/fit_lines.c on two threads at once, so each has its own model and device. */
#include <stddef.h>
#include <threads.h>

int fit_lines(void);

static int run(void *unused)
{
    (void)unused;
    return fit_lines();
}

int main(void)
{
    thrd_t other;
    int status = 1;
    if (thrd_create(&other, run, NULL) != thrd_success)
        return 1;
    int own_status = fit_lines();
    return thrd_join(other, &status) != thrd_success || status || own_status;
}
