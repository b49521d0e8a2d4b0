/* Which methods the compiler chose. */
#include "api/explain.h"

#include <string.h>

/* The first line of an error, which says what is wrong. */
static const char *say_refusal(const Explanation *page, const char *refusal)
{
    return notate_text(page->notation,
                       arena_printf(page->arena, "%.*s", (int)strcspn(refusal, "\n"), refusal));
}

static void describe_verdict(Explanation *page, const char *command, const Verdict *verdict)
{
    if (verdict->refusal)
        sentence(page, "%s refuses it: %s.", say_code(page, command),
                 say_refusal(page, verdict->refusal));
    else
        sentence(page, "%s uses %s on %d free parameter%s, because %s.", say_code(page, command),
                 say_code(page, modelc_method_name(verdict->method)), verdict->model->free_count,
                 verdict->model->free_count == 1 ? "" : "s",
                 notate_text(page->notation, verdict->reason));
}

static void describe_closed_forms(Explanation *page)
{
    const Model *model = page->fit.model;
    EACH_ITEM (Parameter, parameter, model->parameters)
        if (parameter->role == ROLE_PROFILED)
            sentence(page, "It finds %s from the residuals, in closed form%s.",
                     say_name(page, parameter->name),
                     model->is_plain_least_squares ? ", so this is least squares" : "");
    if (model->starts > 1)
        sentence(page, "It keeps the best of %d starts.", model->starts);
}

static void describe_blocks(Explanation *page)
{
    Blocks blocks = page->sample.blocks;
    if (!blocks.count)
        return;
    if (blocks.items[0].kind == BLOCK_METROPOLIS) {
        sentence(page, "%s could draw no parameter exactly.", say_code(page, "--method gibbs"));
        return;
    }
    sentence(page, "%s draws these blocks in turn, the exact ones without a transform:",
             say_code(page, "--method gibbs"));
    EACH_ITEM (Block, block, blocks)
        display(page, either(page, "%s", "\\textrm{%s}"),
                notate_text(page->notation, describe_block(page->arena, block)));
}

void explain_methods(Explanation *page)
{
    heading(page, "Methods");
    if (page->stand_ins.count)
        sentence(page, "Sizes can change what follows. For want of data, it takes %s.",
                 say_list(page, page->stand_ins));
    if (!page->written) {
        sentence(page, "The compiler needs more of the data to say: %s.",
                 say_refusal(page, page->fit.refusal));
        return;
    }
    describe_verdict(page, "modelc fit", &page->fit);
    if (page->fit.model)
        describe_closed_forms(page);
    describe_verdict(page, "modelc sample", &page->sample);
    describe_blocks(page);
}
