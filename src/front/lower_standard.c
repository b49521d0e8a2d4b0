/* Lets the compiler call a function of the standard library that the model did not. */
#include "front/lower_standard.h"

#include "front/lowering.h"

#include <string.h>

static const Statement *standard_function(const Program *program, const char *name)
{
    EACH_ITEM (Statement *, item, program->statements) {
        const Statement *statement = *item;
        if (statement->kind == STATEMENT_FUNCTION && statement->span.source->is_standard &&
            strcmp(statement->name, name) == 0)
            return statement;
    }
    g_assert_not_reached();
}

Node *lower_standard_call(const Program *program, Model *model, const char *name,
                          Node *const *arguments, Node *index, int first_use)
{
    const Statement *function = standard_function(program, name);
    Lowering lowering = lowering_for(program, model);
    lowering.random_uses = first_use;
    if (index) {
        lowering.open = SLOT(index->tag);
        lowering.indices[index->tag] = index;
    }
    for (int k = 0; k < function->arguments.count; k++)
        bind_scalar(&lowering, function->arguments.items[k]->symbol, arguments[k]);
    Node *returned = nullptr;
    EACH_ITEM (Statement *, statement, function->body) {
        if ((*statement)->kind == STATEMENT_LET)
            lower_let(&lowering, *statement);
        if ((*statement)->kind == STATEMENT_RETURN)
            returned = lower_scalar(&lowering, (*statement)->value);
    }
    return returned;
}
