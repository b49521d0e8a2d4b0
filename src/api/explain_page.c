/* Headings, sentences and formulas, as plain text or as a LaTeX document. */
#include "api/explain.h"

#include <string.h>

enum { LINE_WIDTH = 92 };

/* pdfLaTeX stops at a character that it has no glyph for, so there \letter prints its number. */
static const char PREAMBLE[] =
    "\\documentclass{article}\n"
    "\\usepackage[margin=25mm]{geometry}\n"
    "\\newcommand\\letter[2]{\\ifdefined\\Umathchar#1\\else\n"
    "  \\ifcsname u8:\\detokenize{#1}\\endcsname#1\\else[U+#2]\\fi\\fi}\n"
    "\\newcommand\\formula[1]{{\\leftskip=2em\\lineskip=4pt$\\displaystyle#1$\\par}}\n"
    "\\begin{document}\n"
    "\\raggedright\\setlength\\parskip{1ex}\n";

const char *either(const Explanation *page, const char *text, const char *latex)
{
    return page->notation.is_latex ? latex : text;
}

void page_begin(Explanation *page)
{
    const char *path = notate_text(page->notation, page->model->sources.items[0].path);
    g_string_append(page->out, either(page, "", PREAMBLE));
    g_string_append_printf(page->out, either(page, "%s\n", "\\section*{%s}\n"), path);
}

void page_end(Explanation *page)
{
    g_string_append(page->out, either(page, "", "\n\\end{document}\n"));
}

void heading(Explanation *page, const char *title)
{
    g_string_append_printf(page->out, either(page, "\n%s\n", "\n\\subsection*{%s}\n"), title);
}

static void wrap(GString *out, const char *text)
{
    for (long column = 0; *text; text += strspn(text, " ")) {
        size_t bytes = strcspn(text, " ");
        long width = g_utf8_strlen(text, (gssize)bytes);
        bool fits = column + 1 + width <= LINE_WIDTH;
        g_string_append(out, !column ? "  " : fits ? " " : "\n  ");
        column = (column && fits ? column + 1 : 2) + width;
        g_string_append_len(out, text, (gssize)bytes);
        text += bytes;
    }
    g_string_append_c(out, '\n');
}

void sentence(Explanation *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    wrap(page->out, text);
    g_string_append(page->out, either(page, "", "\n"));
}

void display(Explanation *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *formula = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_string_append_printf(page->out, either(page, "      %s\n", "\\formula{%s}\n\n"), formula);
}

const char *formula_of(const Explanation *page, const Expr *expr)
{
    return notate(page->notation, expr);
}

const char *inline_math(const Explanation *page, const char *formula)
{
    return page->notation.is_latex ? arena_printf(page->arena, "$%s$", formula) : formula;
}

const char *say_expr(const Explanation *page, const Expr *expr)
{
    return inline_math(page, formula_of(page, expr));
}

const char *say_name(const Explanation *page, const char *name)
{
    return inline_math(page, notate_name(page->notation, name));
}

const char *say_code(const Explanation *page, const char *code)
{
    return arena_printf(page->arena, either(page, "`%s`", "\\texttt{%s}"),
                        notate_text(page->notation, code));
}

const char *say_list(const Explanation *page, Phrases phrases)
{
    GString *text = arena_string(page->arena);
    for (int k = 0; k < phrases.count; k++)
        g_string_append_printf(text, "%s%s",
                               !k                      ? ""
                               : k + 1 < phrases.count ? ", "
                                                       : " and ",
                               phrases.items[k]);
    return text->str;
}
