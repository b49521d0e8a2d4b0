/* What compiles, but is seldom meant. */
#include "api/explain.h"

#include "model/propriety.h"

static bool has_likelihood(const Program *program)
{
    EACH_ITEM (Statement *, statement, program->statements)
        if (is_likelihood(*statement))
            return true;
    return false;
}

/* What is wrong with a name, to follow it in a sentence, or null. */
static const char *disuse_of(const Explanation *page, const Symbol *name, bool is_informed)
{
    unsigned feeds = page->reach->feeds[name->id];
    if (name->kind == SYMBOL_PARAM) {
        if (!(feeds & FEEDS_ANYTHING) && is_informed)
            return "is a parameter that is never used";
        /* One that only an output reads, and that has a prior, is how a model predicts. */
        const Parameter *lowered = parameter_of(page->written, name);
        bool predicts = (feeds & FEEDS_OUTPUT) && (!lowered || lowered->has_prior);
        return is_informed && !(feeds & FEEDS_LIKELIHOOD) && !predicts &&
                       !given_input(page, name->name)
                   ? "does not reach the likelihood, so the data say nothing about it"
                   : nullptr;
    }
    /* Standard models take some inputs only so that one command line serves them all. */
    bool is_asked_for = !name->span.source->is_standard || given_input(page, name->name);
    if (feeds || !is_asked_for)
        return nullptr;
    if (name->kind == SYMBOL_DATA)
        return page->program->filter && mentions(page->program->filter, name)
                   ? nullptr
                   : "is an input whose values are never used";
    const Statement *let = name->declaration;
    return let->kind == STATEMENT_LET && let->left->kind != EXPR_TUPLE ? "is defined but never used"
                                                                       : nullptr;
}

static void describe_improper(Explanation *page, const Improper *improper)
{
    const char *name = say_name(page, improper->parameter->name);
    const char *other = improper->other ? say_name(page, improper->other->name) : nullptr;
    if (improper->kind == IMPROPER_UNREAD)
        sentence(page,
                 "The posterior is improper: %s has no prior and an endless range, and the density "
                 "does not depend on it. Use it, give it a prior, or take it out.",
                 name);
    else if (improper->kind == IMPROPER_SCALE)
        sentence(page,
                 "The posterior is improper: %s has no prior, and needs at least two more "
                 "observations than there are other parameters. Give it a prior.",
                 name);
    else
        sentence(page,
                 "The posterior is improper, and a fit has no single answer: %s and %s have no "
                 "priors, and only their %s matters. Hold one of them, or give it a prior.",
                 name, other, improper->kind == IMPROPER_SHIFTED ? "sum" : "product or ratio");
}

void explain_mistakes(Explanation *page)
{
    heading(page, "Likely mistakes");
    size_t before = page->out->len;
    bool is_informed = has_likelihood(page->program), has_flat_priors = false;
    EACH_ITEM (Symbol *, name, page->reach->names) {
        const char *disuse = disuse_of(page, *name, is_informed);
        if (disuse)
            sentence(page, "%s %s.", say_name(page, (*name)->name), disuse);
    }
    Model *model = page->sample.model;
    if (model && !model->objective_sign) {
        Impropers found = find_improper(model, page->stand_ins.count ? nullptr : page->fit.model);
        EACH_ITEM (Improper, improper, found)
            describe_improper(page, improper);
        EACH_ITEM (Parameter, parameter, model->parameters)
            has_flat_priors |= is_flat_and_endless(parameter);
    }
    if (page->out->len == before && !model)
        sentence(page, "None found among its names. Nothing else was checked.");
    else if (page->out->len == before)
        sentence(page, "None found.%s",
                 has_flat_priors ? " With a flat and endless prior, a posterior can still be "
                                   "improper in ways that are not checked."
                                 : "");
}
