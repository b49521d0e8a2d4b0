/* Finds the data that the host must know, however large they are: those that give a size, and those
 * that it sorts into cells. It runs when a model is first lowered, where every datum is an input
 * that is tagged with its symbol. */
#include "front/lowering.h"

#include "ir/candidates.h"

void keep_on_host(Lowering *lowering, Node *node)
{
    if (lowering->model->has_batch || !(node->reads & READS_PROBLEM))
        return;
    Nodes nodes = ir_collect(lowering->ir, node);
    EACH_ITEM (Node *, part, nodes)
        if ((*part)->op == IR_PROBLEM_INPUT)
            lowering->program->symbols.items[(*part)->tag]->stays_on_host = true;
}

void note_binning(Lowering *lowering, const Node *index, Node *body, Node *condition)
{
    if (index && !lowering->model->has_batch && picks_one_of_many(index, body, condition)) {
        keep_on_host(lowering, body);
        keep_on_host(lowering, condition);
    }
}
