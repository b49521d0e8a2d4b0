/* The model itself, in words and formulas: data, priors, definitions and likelihood. */
#include "api/explain.h"

#include "model/propriety.h"

#include <inttypes.h>
#include <string.h>

/* The first paragraph of the comment that opens the file. */
static void describe_purpose(Explanation *page)
{
    GString *words = arena_string(page->arena);
    for (const char *line = page->model->sources.items[0].text; *line == '#';) {
        line += strspn(line, "# \t");
        int length = (int)strcspn(line, "\r\n");
        if (!length)
            break;
        g_string_append_printf(words, "%s%.*s", words->len ? " " : "", length, line);
        line += length + strspn(line + length, "\r");
        line += *line == '\n';
    }
    if (words->len)
        sentence(page, "%s", notate_text(page->notation, words->str));
}

/* The comment on a declaration's line, after a space, or nothing. */
static const char *remark_on(const Explanation *page, const Statement *declaration)
{
    const char *rest = declaration->name_span.source->text + declaration->name_span.end;
    rest += strcspn(rest, "#\n");
    rest += *rest == '#' ? strspn(rest, "# \t") : 0;
    const char *remark = arena_printf(page->arena, " %.*s", (int)strcspn(rest, "\r\n"), rest);
    return remark[1] ? notate_text(page->notation, remark) : "";
}

static const char *kind_of(const Explanation *page, const Statement *declaration)
{
    const char *noun = declaration->levels       ? "label"
                       : declaration->is_integer ? "whole number"
                                                 : "number";
    GString *size = arena_string(page->arena);
    for (int k = 0; k < declaration->items.count; k++) {
        const Expr *axis = written_axis(declaration, k);
        bool is_wrapped = axis->kind == EXPR_OPERATOR && declaration->items.count > 1;
        g_string_append_printf(size, is_wrapped ? "%s(%s)" : "%s%s",
                               size->len ? either(page, " x ", " \\times ") : "",
                               formula_of(page, axis));
    }
    return size->len ? arena_printf(page->arena, "%s %ss", inline_math(page, size->str), noun)
                     : arena_printf(page->arena, "a %s", noun);
}

static const char *describe_input(const Explanation *page, const Input *input)
{
    const char *whose = input->is_shared ? "that all problems share" : "for each problem";
    if (input->is_ragged)
        return arena_printf(page->arena, "up to %" PRId64 " values %s",
                            input->length * input->shape[0], whose);
    return arena_printf(page->arena, "%" PRId64 " value%s %s", input->length,
                        input->length == 1 ? "" : "s", whose);
}

static void describe_data(Explanation *page, const Statement *data)
{
    const Input *input = given_input(page, data->name);
    const char *source =
        input         ? arena_printf(page->arena, ", given as %s", describe_input(page, input))
        : data->value ? arena_printf(page->arena, ", by default %s", say_expr(page, data->value))
                      : "";
    sentence(page, "%s is %s%s%s.%s", say_name(page, data->name), kind_of(page, data),
             data->symbol->is_observed ? ", observed" : "", source, remark_on(page, data));
}

Expr *element_formula(const Explanation *page, const Statement *param)
{
    Expr *name = formula_name(page->arena, param->name);
    Expr *element = NEW(page->arena, Expr);
    *element = (Expr){EXPR_SUBSCRIPT, .body = name};
    EACH_ITEM (Symbol *, index, param->indices) {
        if (!*index)
            return name;
        PUSH(page->arena, element->items, formula_name(page->arena, (*index)->name));
    }
    return element->items.count ? element : name;
}

/* "a normal distribution with mean 0 and sd 1" */
static const char *describe_distribution(const Explanation *page, const Expr *call)
{
    Phrases arguments = {};
    for (int k = 0; k < call->items.count; k++)
        PUSH(page->arena, arguments,
             arena_printf(
                 page->arena, "%s = %s",
                 notate_text(page->notation, call->definition->arguments.items[k + 1]->name),
                 say_expr(page, call->items.items[k])));
    return arena_printf(page->arena, "the %s distribution%s%s",
                        notate_text(page->notation, call->name), arguments.count ? " with " : "",
                        say_list(page, arguments));
}

static const char *describe_bounds(const Explanation *page, const Statement *param)
{
    Phrases bounds = {};
    bool is_inclusive = param->is_integer;
    if (param->lower.limit)
        PUSH(page->arena, bounds,
             arena_printf(page->arena, "%s %s",
                          is_inclusive && !param->lower.is_strict ? "at least" : "above",
                          say_expr(page, param->lower.limit)));
    if (param->upper.limit)
        PUSH(page->arena, bounds,
             arena_printf(page->arena, "%s %s",
                          is_inclusive && !param->upper.is_strict ? "at most" : "below",
                          say_expr(page, param->upper.limit)));
    const char *structure = param->structure == STRUCTURE_SIMPLEX   ? " that add up to 1"
                            : param->structure == STRUCTURE_ORDERED ? " in ascending order"
                                                                    : "";
    return arena_printf(page->arena, "%s%s%s", structure, bounds.count ? " " : "",
                        say_list(page, bounds));
}

static const char *describe_prior(const Explanation *page, const Statement *param)
{
    const Parameter *lowered = parameter_of(page->written, param->symbol);
    const Input *fixed = given_input(page, param->name);
    if (fixed)
        return arena_printf(page->arena, " It is held at %s.", describe_input(page, fixed));
    if (param->prior)
        return arena_printf(
            page->arena, " Its prior is %s%s.", describe_distribution(page, param->prior),
            param->lower.limit || param->upper.limit ? ", within those bounds" : "");
    if (!lowered || lowered->has_prior || page->written->objective_sign)
        return "";
    return is_flat_and_endless(lowered) && param->structure != STRUCTURE_SIMPLEX
               ? " Its prior is flat and endless."
               : " Its prior is flat.";
}

static void describe_parameter(Explanation *page, const Statement *param)
{
    sentence(page, "%s is %s%s.%s%s", say_name(page, param->name), kind_of(page, param),
             describe_bounds(page, param), describe_prior(page, param), remark_on(page, param));
    if (param->prior)
        display(page, "%s %s %s", formula_of(page, element_formula(page, param)),
                either(page, "~", "\\sim"), formula_of(page, param->prior));
}

/* " for each i where ...", in a formula. */
static const char *scope_of(const Explanation *page, const Statement *statement)
{
    GString *scope = arena_string(page->arena);
    EACH_ITEM (Symbol *, index, statement->indices)
        g_string_append_printf(
            scope, "%s%s",
            scope->len ? ", " : either(page, "    for each ", "\\quad\\textrm{for each }"),
            notate_name(page->notation, (*index)->name));
    if (statement->condition)
        g_string_append_printf(scope, "%s%s", either(page, " where ", "\\textrm{ where }"),
                               formula_of(page, statement->condition));
    return scope->str;
}

static const char *const WORDS[] = {
    [STATEMENT_TARGET] = "The log likelihood gains a term that is written by hand.",
    [STATEMENT_JACOBIAN] =
        "A sampler adds this change of measure to the log density. A fit does not.",
    [STATEMENT_MINIMIZE] = "This is made as small as it can be.",
    [STATEMENT_MAXIMIZE] = "This is made as large as it can be.",
    [STATEMENT_REQUIRE] = "The parameters must keep to this.",
    [STATEMENT_WRAP] = "Values that mean the same are brought to one of them.",
};

static void describe_term(Explanation *page, const Statement *term)
{
    const char *value = formula_of(page, term->value), *scope = scope_of(page, term);
    if (term->kind != STATEMENT_SAMPLE) {
        sentence(page, "%s", WORDS[term->kind]);
        display(page, "%s%s%s%s", term->left ? formula_of(page, term->left) : "",
                term->left ? either(page, " <- ", " \\gets ") : "", value, scope);
        return;
    }
    sentence(page, "%s%s %s %s.", term->indices.count ? "Each " : "", say_expr(page, term->left),
             prior_subject(term) ? "has as its prior" : "is drawn from",
             describe_distribution(page, term->value));
    display(page, "%s %s %s%s", formula_of(page, term->left), either(page, "~", "\\sim"), value,
            scope);
}

static void describe_value(Explanation *page, const Statement *let)
{
    display(page, "%s = %s", formula_of(page, let->left), formula_of(page, let->value));
}

static const char *header_of(const Explanation *page, const Statement *definition)
{
    Expr *call = formula_call(page->arena, definition->name, nullptr, nullptr);
    for (int k = definition->kind == STATEMENT_DISTRIBUTION; k < definition->arguments.count; k++)
        PUSH(page->arena, call->items,
             formula_name(page->arena, definition->arguments.items[k]->name));
    return formula_of(page, call);
}

static void describe_definition(Explanation *page, const Statement *definition)
{
    const char *header = header_of(page, definition);
    if (definition->value)
        display(page, "%s = %s", header, formula_of(page, definition->value));
    EACH_ITEM (Statement *, item, definition->body) {
        const Statement *inner = *item;
        if (inner->kind == STATEMENT_RETURN && inner->value->kind != EXPR_EXTERN)
            display(page, "%s = %s", header, formula_of(page, inner->value));
        else if (inner->kind == STATEMENT_FIELD &&
                 (inner->field == FIELD_LOG_DENSITY || inner->field == FIELD_OFFSET))
            display(page, "%s(%s | %s) %s %s", either(page, "log p", "\\log p"),
                    notate_name(page->notation, definition->arguments.items[0]->name), header,
                    inner->field == FIELD_OFFSET ? "+=" : "=", formula_of(page, inner->value));
    }
    EACH_ITEM (Statement *, item, definition->body) {
        if ((*item)->kind == STATEMENT_LET)
            display(page, "%s%s = %s", either(page, "  with ", "\\quad\\textrm{with }"),
                    formula_of(page, (*item)->left), formula_of(page, (*item)->value));
        else if ((*item)->kind == STATEMENT_FUNCTION)
            describe_definition(page, *item);
    }
}

static void describe_part(Explanation *page, const Statement *part)
{
    EACH_ITEM (Statement *, argument, part->arguments)
        if (page->reach->feeds[(*argument)->symbol->id] & (FEEDS_DENSITY | FEEDS_OUTPUT))
            display(page, "%s = %s", notate_name(page->notation, (*argument)->symbol->name),
                    formula_of(page, (*argument)->value));
}

typedef enum { DATA, PRIORS, DEFINITIONS, LIKELIHOOD, OBJECTIVE, OUTPUTS, NOWHERE } Section;

static const char *const TITLES[] = {
    "Data", "Parameters and priors", "Definitions", "Likelihood", "Objective", "Outputs"};

static bool matters(const Explanation *page, Symbols names)
{
    EACH_ITEM (Symbol *, name, names)
        if (page->reach->feeds[(*name)->id] & (FEEDS_DENSITY | FEEDS_OUTPUT))
            return true;
    return false;
}

static bool is_shown_definition(const Explanation *page, const Statement *definition)
{
    if (!g_hash_table_contains(page->reach->definitions, definition))
        return false;
    return is_own(page, definition->span) || strcmp(definition->name, "noise") == 0;
}

static Section section_of(const Explanation *page, const Statement *statement)
{
    Symbols arguments = {};
    switch (statement->kind) {
    case STATEMENT_DATA:
        return DATA;
    case STATEMENT_SAMPLE:
    case STATEMENT_TARGET:
        return is_likelihood(statement) ? LIKELIHOOD : PRIORS;
    case STATEMENT_PARAM:
    case STATEMENT_JACOBIAN:
    case STATEMENT_REQUIRE:
    case STATEMENT_WRAP:
        return PRIORS;
    case STATEMENT_MINIMIZE:
    case STATEMENT_MAXIMIZE:
        return OBJECTIVE;
    case STATEMENT_OUTPUT:
        return OUTPUTS;
    case STATEMENT_LET:
        return matters(page, defined_names(page->arena, statement)) ? DEFINITIONS : NOWHERE;
    case STATEMENT_PART:
        EACH_ITEM (Statement *, argument, statement->arguments)
            PUSH(page->arena, arguments, (*argument)->symbol);
        return matters(page, arguments) ? DEFINITIONS : NOWHERE;
    case STATEMENT_FUNCTION:
    case STATEMENT_DISTRIBUTION:
        return is_shown_definition(page, statement) ? DEFINITIONS : NOWHERE;
    default:
        return NOWHERE;
    }
}

static void describe(Explanation *page, const Statement *statement)
{
    switch (statement->kind) {
    case STATEMENT_DATA:
        describe_data(page, statement);
        break;
    case STATEMENT_PARAM:
        describe_parameter(page, statement);
        break;
    case STATEMENT_LET:
    case STATEMENT_OUTPUT:
        describe_value(page, statement);
        break;
    case STATEMENT_PART:
        describe_part(page, statement);
        break;
    case STATEMENT_FUNCTION:
    case STATEMENT_DISTRIBUTION:
        describe_definition(page, statement);
        break;
    default:
        describe_term(page, statement);
    }
}

void explain_model(Explanation *page)
{
    describe_purpose(page);
    for (Section section = 0; section < NOWHERE; section++) {
        bool is_first = true;
        EACH_ITEM (Statement *, statement, page->program->statements) {
            if (section_of(page, *statement) != section)
                continue;
            if (is_first)
                heading(page, TITLES[section]);
            is_first = false;
            describe(page, *statement);
        }
        if (section == LIKELIHOOD && !is_first && page->program->filter)
            sentence(page, "Only the observations where %s are used.",
                     say_expr(page, page->program->filter));
    }
}
