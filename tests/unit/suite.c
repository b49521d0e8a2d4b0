#include "tests/unit/suite.h"

#include <stdlib.h>

int main(void)
{
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 600); /* Only against hangs: a driver can build slowly. */
    add_tests(tests);
    Suite *suite = suite_create("modelc");
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
