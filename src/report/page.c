/* Puts a page's content in order, and wraps it in HTML with its styles and scripts. */
#include "report/parts.h"

#include "data/json_text.h"
#include "report/assets.h"

#include <string.h>

static constexpr int LONGEST_SHOWN_ARGUMENT = 200;

/* It may run its own scripts, and can fetch nothing. */
#define POLICY "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; script-src"

void report_omit(const report_request *request, const char *what, const char *cause)
{
    char *sentence = g_strdup_printf("%s: %.*s.", what, (int)strcspn(cause, "\n"), cause);
    if (g_ptr_array_find_with_equal_func(request->omissions, sentence, g_str_equal, nullptr))
        g_free(sentence);
    else
        g_ptr_array_add(request->omissions, sentence);
}

bool report_runs_model(const json_t *record)
{
    return json_is_string(json_object_get(json_object_get(record, "outcome"), "method"));
}

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_at(object, key);
    return text ? text : "";
}

static json_t *add_code(json_t *section, const char *text)
{
    return add_to(section, "blocks", json_pack("{so}", "code", text_of("%s", text)));
}

static void add_command(json_t *page, const json_t *arguments)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=.,:/@%";
    g_autoptr(GString) line = g_string_new("modelc");
    for (size_t k = 0; json_is_string(json_array_get(arguments, k)); k++) {
        const char *argument = json_string_value(json_array_get(arguments, k));
        g_autofree char *shown = *argument && !argument[strspn(argument, plain)]
                                     ? g_strdup(argument)
                                     : g_shell_quote(argument);
        g_string_append_printf(line, " %.*s%s", LONGEST_SHOWN_ARGUMENT, shown,
                               strlen(shown) > LONGEST_SHOWN_ARGUMENT ? "…" : "");
    }
    SET_TEXT(page, "command", "%s", line->str);
}

static void add_fact(GString *facts, const char *before, const char *text, const char *after)
{
    if (*text)
        g_string_append_printf(facts, " · %s%s%s", before, text, after);
}

static void add_header(json_t *page, const report_request *request)
{
    const json_t *record = request->record, *outcome = json_object_get(record, "outcome");
    size_t count = request->survey->set.grid->count;
    g_autoptr(GString) facts = g_string_new(nullptr);
    g_string_printf(facts, "%zu problem%s", count, PLURAL(count));
    add_fact(facts, "method ", text_at(outcome, "method"), "");
    add_fact(facts, "", text_at(outcome, "precision"), " precision");
    add_fact(facts, "seed ", text_at(record, "seed"), "");
    add_fact(facts, "", text_at(json_object_get(record, "device"), "name"), "");
    add_fact(facts, "modelc ", text_at(json_object_get(record, "versions"), "modelc"), "");
    g_autofree char *title = g_path_get_basename(text_at(json_object_get(record, "model"), "path"));
    SET_TEXT(page, "title", "%s", title);
    SET_TEXT(page, "facts", "%s", facts->str);
    add_command(page, json_object_get(record, "command"));
}

static void add_model(json_t *page, const json_t *model)
{
    json_t *section = add_section(page, "Model"), *uses = json_object_get(model, "uses");
    add_code(section, text_at(model, "text"));
    for (size_t k = 0; k < json_array_size(uses); k++) {
        const json_t *used = json_array_get(uses, k);
        SET_TEXT(add_code(section, text_at(used, "text")), "folded", "%s", text_at(used, "path"));
    }
}

/* Null if the build has none of that name. */
static const char *asset(const char *name)
{
    for (const report_asset *at = report_assets; at->path; at++)
        if (g_str_has_suffix(at->path, name))
            return at->text;
    return nullptr;
}

static json_t *compose(const report_request *request)
{
    json_t *page = json_object();
    add_header(page, request);
    add_model(page, json_object_get(request->record, "model"));
    add_statuses(page, request->survey);
    add_batch_estimates(page, request->survey);
    add_maps(page, request->survey);
    add_examples(page, request);
    if (asset("d3.min.js"))
        SET_TEXT(page, "licence", "%s", asset("d3.licence"));
    else
        report_omit(request, "All plots", "this modelc was built without D3 (Debian: libjs-d3)");
    for (size_t k = 0; k < request->omissions->len; k++)
        add_to(page, "omissions", text_of("%s", (char *)request->omissions->pdata[k]));
    return page;
}

static char *script_hash(const char *script)
{
    guint8 digest[32];
    gsize length = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &length);
    return g_base64_encode(digest, length);
}

char *report_page(const report_request *request)
{
    json_auto_t *page = compose(request);
    g_autoptr(GString) content = g_string_new(nullptr);
    json_append_text(content, page, JSON_COMPACT | JSON_REAL_PRECISION(15));
    /* With no `<`, nothing can end the script element that holds it. */
    g_string_replace(content, "<", "\\u003c", 0);
    const char *library = asset("d3.min.js");
    g_autofree char *script =
        g_strjoin(";\n", library ? library : "", asset("plots.js"), asset("page.js"), nullptr);
    g_autofree char *hash = script_hash(script);
    return g_strdup_printf(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY " 'sha256-%s'\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<title>modelc report</title>\n<style>\n%s</style>\n<body>\n"
        "<noscript>This report needs JavaScript.</noscript>\n"
        "<script type=\"application/json\" id=\"content\">%s</script>\n"
        "<script>%s</script>\n</body>\n</html>\n",
        hash, asset("page.css"), content->str, script);
}
