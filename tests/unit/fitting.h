/* Fits through modelc.h, on the device that MODELC_DEVICE names. */
#ifndef TESTS_FITTING_H
#define TESTS_FITTING_H

#include "base/arena.h"
#include "public/modelc.h"

typedef struct {
    Arena *arena;
    modelc_model *model;
    modelc_device *device;
    modelc_job *fit; /* Null if the batch was refused, */
    char *error;     /* with this message. */
    const modelc_result *results;
    size_t result_count;
    void **arrays; /* Room for each result, filled with bytes that no result has. */
} Fitting;

Fitting *fitting_create(const char *text, modelc_batch batch, modelc_fit_options options);
void fitting_free(Fitting *fitting);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fitting, fitting_free)

/* Fills the arrays. */
void fitting_run(Fitting *fitting);
size_t fitting_position(const Fitting *fitting, const char *name);
double fitting_value(const Fitting *fitting, const char *name, size_t problem, size_t element);

modelc_input vector_input(const char *name, modelc_layout layout, const double *values,
                          size_t length);

#endif
