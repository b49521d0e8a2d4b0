/* What every test program shares. */
#ifndef TESTS_SUITE_H
#define TESTS_SUITE_H

#include <check.h>
#include <math.h>

/* Each program defines this; main() is in suite.c. */
void add_tests(TCase *tests);

/* A message follows. Equal infinities are close, and NaN is close to NaN. */
#define ASSERT_CLOSE(found, expected, tolerance, ...)                                              \
    do {                                                                                           \
        double found_ = (found), expected_ = (expected);                                           \
        if (!(fabs(found_ - expected_) <= (tolerance)) && found_ != expected_ &&                   \
            !(isnan(found_) && isnan(expected_)))                                                  \
            ck_abort_msg("%.17g is not %.17g: %.1500s", found_, expected_,                         \
                         g_strdup_printf(__VA_ARGS__));                                            \
    } while (0)

#endif
