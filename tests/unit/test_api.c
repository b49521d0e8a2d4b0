/* The library as a C program sees it. */
#include "tests/unit/fitting.h"
#include "tests/unit/suite.h"

#include <string.h>

enum { PROBLEMS = 1001, ROWS = 4, CHUNK = 7 };

static const char MEAN[] = "data y[n]\nparam mu\ny[i] ~ normal(mu, 2)\n";

/* The mean of each problem is its number. */
static bool read_problems(void *readable, size_t first, size_t count, void *into)
{
    for (size_t k = 0; k < count * ROWS; k++) {
        size_t problem = first + k / ROWS;
        ((double *)into)[k] = (double)problem + (double)(k % ROWS) - 1.5;
    }
    return !readable || first + count <= *(size_t *)readable;
}

static modelc_input stored_problems(void)
{
    static double values[PROBLEMS * ROWS];
    read_problems(nullptr, 0, PROBLEMS, values);
    return vector_input("y", MODELC_PER_PROBLEM, values, ROWS);
}

static Fitting *fit_means(modelc_input input, size_t problems)
{
    return fitting_create(MEAN, (modelc_batch){problems, .inputs = &input, .input_count = 1},
                          (modelc_fit_options){.chunk = CHUNK});
}

static void assert_means(Fitting *fitting)
{
    fitting_run(fitting);
    for (size_t k = 0; k < PROBLEMS; k++) {
        ASSERT_CLOSE(fitting_value(fitting, "mu", k, 0), (double)k, 1e-3, "mu");
        ASSERT_CLOSE(fitting_value(fitting, "mu_se", k, 0), 1, 1e-6, "mu_se");
        ASSERT_CLOSE(fitting_value(fitting, "n_obs", k, 0), ROWS, 0, "n_obs");
    }
    ck_assert_uint_eq(modelc_job_describe(fitting->fit)->status_counts[MODELC_STATUS_OK], PROBLEMS);
}

static void assert_mentions(const char *message, const char *part)
{
    ck_assert_msg(message && strstr(message, part), "`%s` is not in: %s", part,
                  message ? message : "no message");
}

START_TEST(arrays_in_and_out_twice)
{
    g_autoptr(Fitting) fitting = fit_means(stored_problems(), PROBLEMS);
    assert_means(fitting);
    assert_means(fitting);
    const modelc_job_report *report = modelc_job_describe(fitting->fit);
    ck_assert_int_eq(report->method, MODELC_METHOD_LM);
    ck_assert_int_eq(report->precision, MODELC_PRECISION_DOUBLE);
    assert_mentions(report->kernel_source, "kernel");
    const modelc_result *error = &fitting->results[fitting_position(fitting, "mu_se")];
    ck_assert_int_eq(error->kind, MODELC_RESULT_ERROR);
    ck_assert_str_eq(error->subject, "mu");
}
END_TEST

START_TEST(scaled_integers)
{
    static int16_t stored[PROBLEMS * ROWS];
    modelc_input input = stored_problems();
    for (int k = 0; k < PROBLEMS * ROWS; k++)
        stored[k] = (int16_t)(2 * (((const double *)input.values)[k] - 300));
    input.type = MODELC_INT16;
    input.values = stored;
    input.scale = 0.5;
    input.offset = 300;
    g_autoptr(Fitting) fitting = fit_means(input, PROBLEMS);
    assert_means(fitting);
    ck_assert_int_eq(fitting->results[fitting_position(fitting, "mu")].type, MODELC_FLOAT32);
}
END_TEST

START_TEST(reader_supplies_problems_and_can_stop)
{
    size_t readable = PROBLEMS;
    modelc_input input = vector_input("y", MODELC_PER_PROBLEM, nullptr, ROWS);
    input.read = read_problems;
    input.read_context = &readable;
    g_autoptr(Fitting) fitting = fit_means(input, PROBLEMS);
    readable = PROBLEMS / 2;
    modelc_destination destination = {.arrays = fitting->arrays};
    ck_assert(!modelc_job_run(fitting->fit, &destination, &fitting->error));
    ck_assert_ptr_nonnull(fitting->error);
    modelc_error_free(g_steal_pointer(&fitting->error));
    readable = PROBLEMS;
    assert_means(fitting);
}
END_TEST

typedef struct {
    size_t position; /* Of `mu` among the results. */
    size_t next, limit, faults;
} Written;

static bool write_problems(void *context, size_t first, size_t count, const void *const *arrays)
{
    Written *written = context;
    written->faults += first != written->next || first >= written->limit || count > CHUNK;
    const double *mu = arrays[written->position];
    for (size_t k = 0; k < count; k++)
        written->faults += !(fabs(mu[k] - (double)(first + k)) < 1e-9);
    written->next = first + count;
    return written->next < written->limit;
}

START_TEST(writer_gets_problems_in_order_and_can_stop)
{
    g_autoptr(Fitting) fitting = fit_means(stored_problems(), PROBLEMS);
    Written written = {fitting_position(fitting, "mu"), .limit = 100};
    modelc_destination destination = {.write = write_problems, .write_context = &written};
    ck_assert(!modelc_job_run(fitting->fit, &destination, nullptr));
    ck_assert_uint_lt(written.next, written.limit + CHUNK);

    written.next = 0;
    written.limit = SIZE_MAX;
    fitting->arrays[written.position] = nullptr;
    destination.arrays = fitting->arrays;
    ck_assert(modelc_job_run(fitting->fit, &destination, nullptr));
    ck_assert_uint_eq(written.next, PROBLEMS);
    ck_assert_uint_eq(written.faults, 0);
    ASSERT_CLOSE(fitting_value(fitting, "mu_se", PROBLEMS - 1, 0), 1, 1e-12, "mu_se");
}
END_TEST

typedef struct {
    double done, limit;
    size_t next; /* To claim. */
} Watched;

static void note_progress(void *watched, double done)
{
    ((Watched *)watched)->done = done;
}

static bool is_past_limit(void *context)
{
    const Watched *watched = context;
    return watched->done >= watched->limit;
}

static bool claim_even_problems(void *context, size_t *first, size_t *count)
{
    Watched *watched = context;
    *first = watched->next;
    *count = 1;
    watched->next += 2;
    return *first < PROBLEMS;
}

START_TEST(a_run_is_watched_cancelled_and_shared)
{
    g_autoptr(Fitting) fitting = fit_means(stored_problems(), PROBLEMS);
    Watched watched = {.limit = 100};
    modelc_control control = {note_progress, is_past_limit, .context = &watched};
    modelc_job_control(fitting->fit, &control);
    ck_assert(!modelc_job_run(fitting->fit, &(modelc_destination){}, &fitting->error));
    assert_mentions(fitting->error, "cancelled");
    ck_assert_double_lt(watched.done, PROBLEMS / 2.0);
    modelc_error_free(g_steal_pointer(&fitting->error));

    watched = (Watched){.limit = INFINITY};
    control.claim = claim_even_problems;
    modelc_job_control(fitting->fit, &control);
    fitting_run(fitting);
    ck_assert_double_eq(watched.done, (PROBLEMS + 1) / 2.0);
    for (size_t k = 0; k < PROBLEMS; k++)
        ck_assert((fabs(fitting_value(fitting, "mu", k, 0) - (double)k) < 1e-9) == (k % 2 == 0));
}
END_TEST

START_TEST(chains_are_cancelled_in_mid_run)
{
    modelc_input input = stored_problems();
    g_autoptr(Fitting) fitting = fit_means(input, 1);
    modelc_job *job = modelc_sample_create(fitting->model, fitting->device,
                                           &(modelc_batch){1, .inputs = &input, .input_count = 1},
                                           &(modelc_sample_options){.launch_length = 100}, nullptr);
    ck_assert_ptr_nonnull(job);
    Watched watched = {.limit = 0.24};
    modelc_job_control(job, &(modelc_control){note_progress, is_past_limit, .context = &watched});
    ck_assert(!modelc_job_run(job, &(modelc_destination){}, nullptr));
    ASSERT_CLOSE(watched.done, 500 / 2000.0, 1e-12, "the share of iterations");
    modelc_job_free(job);
}
END_TEST

START_TEST(ragged_problems_and_chosen_results)
{
    static const size_t STARTS[] = {0, 3, 3, 4};
    modelc_input input = vector_input("y", MODELC_RAGGED, (double[]){1, 2, 6, 9}, 0);
    g_autoptr(Fitting) fitting = fitting_create(
        MEAN, (modelc_batch){3, .row_starts = STARTS, .inputs = &input, .input_count = 1},
        (modelc_fit_options){.only = (const char *[]){"mu"}, .only_count = 1});
    fitting_run(fitting);
    ck_assert_uint_eq(fitting->result_count, 2);
    for (size_t k = 0; k < 3; k++) {
        ASSERT_CLOSE(fitting_value(fitting, "mu", k, 0), ((double[]){3, NAN, 9})[k], 1e-12, "mu");
        ck_assert_str_eq(modelc_status_name((unsigned)fitting_value(fitting, "status", k, 0)),
                         k == 1 ? "bad_data" : "ok");
    }
}
END_TEST

START_TEST(empty_batch)
{
    g_autoptr(Fitting) fitting = fit_means(vector_input("y", MODELC_PER_PROBLEM, nullptr, ROWS), 0);
    fitting_run(fitting);
    ck_assert_uint_eq(modelc_job_describe(fitting->fit)->status_counts[MODELC_STATUS_OK], 0);
}
END_TEST

static void assert_refused(modelc_input input, const char *complaint)
{
    g_autoptr(Fitting) fitting = fit_means(input, 2);
    ck_assert_ptr_null(fitting->fit);
    assert_mentions(fitting->error, complaint);
}

START_TEST(bad_inputs_are_refused)
{
    static const double VALUES[2 * ROWS] = {};
    assert_refused(vector_input("Y", MODELC_SHARED, VALUES, ROWS), "did you mean `y`?");
    assert_refused(vector_input("y", MODELC_SHARED, nullptr, ROWS), "no type, layout or values");
    assert_refused(vector_input("y", MODELC_SHARED, VALUES, 0), "from 1 to");
    assert_refused(vector_input("y", MODELC_SHARED, VALUES, SIZE_MAX), "from 1 to");
    assert_refused(vector_input("y", MODELC_RAGGED, VALUES, ROWS), "row starts");
    assert_refused(vector_input("mu", MODELC_SHARED, VALUES, ROWS), "0 axes in the model");
    modelc_input input = vector_input("y", MODELC_SHARED, VALUES, ROWS);
    input.role = MODELC_START;
    assert_refused(input, "not a parameter");
    input.name = "mu";
    input.rank = 0;
    assert_refused(input, "no data were given for `y`");
}
END_TEST

START_TEST(model_describes_its_variables)
{
    modelc_model *model = modelc_model_load(
        "dmri/tensor", &(modelc_model_options){.where = "b < 1500 and good > 0"}, nullptr);
    ck_assert_ptr_nonnull(model);
    size_t count;
    const modelc_variable *variables = modelc_model_variables(model, &count);
    g_autoptr(GString) listed = g_string_new(nullptr);
    for (const modelc_variable *variable = variables; variable < variables + count; variable++) {
        if (variable->kind != MODELC_DATA)
            continue;
        g_string_append_printf(listed, " %s%s", variable->is_observed ? "~" : "", variable->name);
        for (size_t axis = 0; axis < variable->rank; axis++)
            g_string_append_printf(listed, "[%s]", variable->axes[axis]);
    }
    ck_assert_str_eq(listed->str, " ~y[n] b[n] g[n][3] good[n]");
    ck_assert(modelc_model_sources(model, &count)[0].is_standard);
    modelc_model_free(model);
}
END_TEST

START_TEST(failures_return_null_and_null_can_be_freed)
{
    char *error = nullptr;
    ck_assert_ptr_null(modelc_model_compile("param a\nminimize b", "wrong.model", nullptr, &error));
    assert_mentions(error, "wrong.model:2:10: unknown name `b`");
    modelc_error_free(g_steal_pointer(&error));
    ck_assert_ptr_null(modelc_device_open("abacus", &error));
    assert_mentions(error, "abacus");
    modelc_error_free(error);
    ck_assert_ptr_null(modelc_model_load("no/such/model", nullptr, nullptr));
    ck_assert_ptr_null(modelc_status_name(MODELC_STATUS_COUNT));
    modelc_error_free(nullptr);
    modelc_model_free(nullptr);
    modelc_device_free(nullptr);
    modelc_job_free(nullptr);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, arrays_in_and_out_twice);
    tcase_add_test(tests, scaled_integers);
    tcase_add_test(tests, reader_supplies_problems_and_can_stop);
    tcase_add_test(tests, writer_gets_problems_in_order_and_can_stop);
    tcase_add_test(tests, a_run_is_watched_cancelled_and_shared);
    tcase_add_test(tests, chains_are_cancelled_in_mid_run);
    tcase_add_test(tests, ragged_problems_and_chosen_results);
    tcase_add_test(tests, empty_batch);
    tcase_add_test(tests, bad_inputs_are_refused);
    tcase_add_test(tests, model_describes_its_variables);
    tcase_add_test(tests, failures_return_null_and_null_can_be_freed);
}
