/* A libFuzzer target for the compiler. An input is a model's text. If that passes the checker, it
 * is compiled as far as OpenCL C, in a way that its length picks. tests/fuzz/run builds and runs
 * it. */
#include "public/modelc.h"

#include <glib.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static bool has_whole_library;

/* Reading the standard library would take nearly all of the time, so most inputs get a tiny one.
 * The linker's --wrap gives these two their names. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
const char *__real_embedded_text(const char *path);
const char *__wrap_embedded_text(const char *path);

const char *__wrap_embedded_text(const char *path)
{
    const char *text = __real_embedded_text(path);
    if (!text || has_whole_library || !g_str_has_prefix(path, "stdlib/"))
        return text;
    if (strcmp(path, "stdlib/distributions.model") != 0)
        return "";
    return "distribution normal(x | mean, sd > 0) {\n"
           "  log_density = -((x - mean) / sd)^2 / 2 - log(sd)\n"
           "  information(mean) = 1 / sd^2\n"
           "  draw = mean + sd * (random_uniform() - 0.5)\n"
           "}\n"
           "distribution gamma(x > 0 | shape > 0, rate > 0) {\n"
           "  log_density = (shape - 1) * log(x) - rate * x\n"
           "}\n";
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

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
    /* Gibbs draws come from the library. */
    modelc_sample_options sampling = {.method = has_whole_library ? MODELC_METHOD_AUTO
                                                                  : MODELC_METHOD_NUTS};
    modelc_emit_options options = {.fit = choice / 2 % 3 == 0 ? &(modelc_fit_options){} : nullptr,
                                   .sample = choice / 2 % 3 == 1 ? &sampling : nullptr,
                                   .target = MODELC_TARGET_CPU};
    modelc_emission_free(modelc_emit(model, &batch, &options, nullptr));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autofree char *text = g_strndup((const char *)bytes, size);
    /* `use` must not read this machine's files. */
    if (strstr(text, "use") && strpbrk(text, "\"\xE2"))
        return 0;
    has_whole_library = size % 64 == 0;
    modelc_model *model = modelc_model_compile(text, "fuzzed.model", nullptr, nullptr);
    if (model)
        emit(model, size);
    modelc_model_free(model);
    return 0;
}
