#include "cli/model_source.h"

#include "cli/messages.h"
#include "cli/record.h"
#include "data/json_text.h"

#include <string.h>

static void keep_if_standard(GArray *kept, json_t *described)
{
    modelc_source source = {.is_standard = true};
    if (json_is_true(json_object_get(described, "standard")) &&
        json_unpack(described, "{ss ss}", "path", &source.path, "text", &source.text) == 0)
        g_array_append_val(kept, source);
}

static GArray *standard_sources_of(const json_t *run)
{
    GArray *kept = g_array_new(false, false, sizeof(modelc_source));
    json_t *model = json_object_get(run, "model"), *uses = json_object_get(model, "uses");
    keep_if_standard(kept, model);
    for (size_t k = 0; k < json_array_size(uses); k++)
        keep_if_standard(kept, json_array_get(uses, k));
    return kept;
}

static char *join_conditions(char **conditions)
{
    if (!conditions || !conditions[1])
        return conditions ? g_strdup(conditions[0]) : nullptr;
    g_autofree char *inner = g_strjoinv(") and (", conditions);
    return g_strconcat("(", inner, ")", nullptr);
}

/* `text` stands in for the model's file, unless it is null. */
static modelc_model *compile(const command_options *options, const json_t *run, const char *text,
                             GError **error)
{
    g_autofree char *where = join_conditions(options->texts[OPTION_WHERE]);
    g_autoptr(GArray) kept = standard_sources_of(run);
    char **link = options->texts[OPTION_LINK], *message = nullptr;
    modelc_model_options settings = {.where = where,
                                     .link = (const char *const *)link,
                                     .link_count = link ? g_strv_length(link) : 0,
                                     .noise = option_text(options, OPTION_NOISE),
                                     .kept = (void *)kept->data,
                                     .kept_count = kept->len};
    const char *name = options->operands[0];
    modelc_model *model = text ? modelc_model_compile(text, name, &settings, &message)
                               : modelc_model_load(name, &settings, &message);
    if (!model)
        take_library_error(message, error);
    return model;
}

modelc_model *load_model(const command_options *options, GError **error)
{
    return compile(options, nullptr, nullptr, error);
}

modelc_model *load_model_of_run(const command_options *options, const json_t *run, GError **error)
{
    return compile(options, run, nullptr, error);
}

modelc_model *recompile_model_of_run(const command_options *options, const json_t *run,
                                     GError **error)
{
    const json_t *model = json_object_get(run, "model");
    bool is_standard = json_is_true(json_object_get(model, "standard"));
    const char *text = json_string_at(model, "text");
    return compile(options, run, is_standard ? nullptr : text, error);
}

modelc_model *without_filter(modelc_model *model, const command_options *options, GError **error)
{
    if (!options->texts[OPTION_WHERE])
        return model;
    command_options plain = *options;
    plain.texts[OPTION_WHERE] = nullptr;
    json_auto_t *run = json_pack("{so}", "model", describe_model(model));
    return recompile_model_of_run(&plain, run, error);
}

static bool library_has_text(const modelc_library *library, const char *text)
{
    size_t count;
    const modelc_entry *entries = modelc_library_entries(library, &count);
    for (size_t k = 0; k < count; k++)
        if (!strcmp(entries[k].text, text))
            return true;
    return false;
}

void warn_of_kept_sources(const modelc_model *model)
{
    size_t count;
    const modelc_source *sources = modelc_model_sources(model, &count);
    modelc_library *library = modelc_library_open(nullptr);
    for (size_t k = 0; library && k < count; k++)
        if (sources[k].is_standard && !library_has_text(library, sources[k].text))
            print_warning(
                "%s has changed since this run began, and the run keeps its earlier text; "
                "--force in place of --resume starts again with the new one",
                sources[k].path);
    modelc_library_free(library);
}
