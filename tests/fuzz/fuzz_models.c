/* A libFuzzer target for the compiler. An input is a model's text. If that passes the checker, it
 * is compiled as far as OpenCL C, in a way that its length picks. tests/fuzz/run builds and runs
 * it. */
#include "api/modelc.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void emit(const modelc_model *model, size_t choice)
{
    static const double SIZES[] = {3, 20};
    size_t count;
    const modelc_variable *variables = modelc_model_variables(model, &count);
    g_autofree modelc_input *inputs = g_new0(modelc_input, count + 1);
    modelc_batch batch = {.problem_count = 1, .inputs = inputs};
    for (size_t k = 0; k < count; k++)
        if (variables[k].kind == MODELC_SIZE)
            inputs[batch.input_count++] = (modelc_input){variables[k].name, .type = MODELC_FLOAT64,
                                                         .values = &SIZES[choice % 2]};
    modelc_emit_options options = {.fit = choice / 2 % 3 == 0 ? &(modelc_fit_options){0} : NULL,
                                   .sample =
                                       choice / 2 % 3 == 1 ? &(modelc_sample_options){0} : NULL,
                                   .target = MODELC_TARGET_CPU};
    modelc_emission_free(modelc_emit(model, &batch, &options, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_strndup((const char *)bytes, size);
    /* `use` must not read this machine's files. */
    if (strstr(text, "use") && strpbrk(text, "\"\xE2"))
        return 0;
    modelc_model *model = modelc_model_compile(text, "fuzzed.model", NULL, NULL);
    if (model)
        emit(model, size);
    modelc_model_free(model);
    return 0;
}
