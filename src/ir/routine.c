#include "ir/routine.h"

static Step *add_step(Ir *ir, Steps *steps, Step fields)
{
    Step *step = NEW(ir->arena, Step);
    *step = fields;
    PUSH(ir->arena, *steps, step);
    return step;
}

void add_statement(Ir *ir, Steps *steps, const char *text, Node *a, Node *b, Node *c)
{
    add_step(ir, steps, (Step){.text = text, .operands = {a, b, c}});
}

void add_store(Ir *ir, Steps *steps, const char *array, Node *offset, Node *value)
{
    add_step(ir, steps, (Step){array, {offset, value}, .effect = EFFECT_STORE});
}

void add_home(Ir *ir, Steps *steps, const char *array, Node *offset, Node *tape)
{
    add_step(ir, steps, (Step){array, {offset, tape}, .effect = EFFECT_HOME});
}

Steps *add_loop(Ir *ir, Steps *steps, LoopKind kind, Node *index, Node *condition)
{
    condition = condition ? condition : ir_bool(ir, true);
    if (!index && ir_is_constant(condition, true))
        return steps;
    return &add_step(ir, steps, (Step){.kind = kind, .index = index, .condition = condition})->body;
}

Steps *add_term_loops(Ir *ir, Steps *steps, const Term *term)
{
    for (int k = term->loop_count; k-- > 0;)
        steps = add_loop(ir, steps, LOOP_PLAIN, term->loops[k], nullptr);
    return steps;
}

void add_steps(Ir *ir, Steps *steps, Steps more)
{
    EACH_ITEM (Step *, step, more)
        PUSH(ir->arena, *steps, *step);
}

bool is_long_loop(const Node *index)
{
    return index && index->operands[0]->high >= LONG_LOOP;
}

bool is_wide_reduction(const Node *node)
{
    return ir_is_reduction(node) && !node->free && node->type == TYPE_REAL;
}

void rewrite_steps(Rewrite *self, Steps steps)
{
    EACH_ITEM (Step *, item, steps) {
        Step *step = *item;
        for (int k = 0; k < 3; k++)
            step->operands[k] = rewrite(self, step->operands[k]);
        step->index = rewrite(self, step->index);
        step->condition = rewrite(self, step->condition);
        rewrite_steps(self, step->body);
    }
}

static Steps copied_steps(Ir *ir, Steps steps)
{
    Steps copy = {};
    EACH_ITEM (Step *, step, steps)
        add_step(ir, &copy, **step)->body = copied_steps(ir, (*step)->body);
    return copy;
}

Steps rewritten_steps(Rewrite *self, Steps steps)
{
    Steps copy = copied_steps(self->ir, steps);
    rewrite_steps(self, copy);
    return copy;
}

Steps returning(Ir *ir, Node *value)
{
    Steps steps = {};
    add_statement(ir, &steps, "return $0;", value, nullptr, nullptr);
    return steps;
}
