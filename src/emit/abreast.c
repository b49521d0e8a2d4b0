/* Spells what differs in a routine whose lanes are problems: see runtime/kernels/abreast.cl. */
#include "emit/writer.h"

static const char *lane_type(const Node *node)
{
    return node->type == TYPE_BOOL ? "MASK" : node->type == TYPE_INTEGER ? "long" : "real";
}

const char *spell_of_lanes(Writer *writer, Scope *scope, const Node *node, const char *field,
                           Node *offset)
{
    const char *at = offset ? write_value(writer, scope, offset).text : nullptr;
    const char *lanes =
        at && is_vector(scope, offset)
            ? TEXT("LANES(LANE_GATHERED, %s, %s, %s)", lane_type(node), field, at)
            : TEXT("FIELD_OF_LANES(%s, %s%s)", lane_type(node), field, at ? TEXT("[%s]", at) : "");
    /* A vector's true is -1. */
    return TEXT("(%s(%s)(%s))", node->type == TYPE_BOOL ? "-" : "", spell_type(node, true), lanes);
}

/* One call of the generator serves several elements, so its results are kept for the next. */
static const char *latest_call(Writer *writer, Scope *scope, int64_t use)
{
    const char *name = g_hash_table_lookup(writer->calls, GINT_TO_POINTER(use));
    if (name)
        return name;
    while (scope->parent)
        scope = scope->parent;
    name = new_name(writer, nullptr, "latest");
    write_line(scope, "Latest %s;", name);
    write_line(scope, "%s.call = %s.turn = -1;", name, name);
    g_hash_table_insert(writer->calls, GINT_TO_POINTER(use), (char *)name);
    return name;
}

const char *spell_uniforms_of_lanes(Writer *writer, Scope *scope, Node *node)
{
    bool differ = is_vector(scope, node->operands[0]) || is_vector(scope, node->operands[1]);
    const char *element = write_as(writer, scope, node->operands[0], differ).text;
    const char *turn = write_as(writer, scope, node->operands[1], differ).text;
    if (differ)
        return TEXT("UNIFORMS_OF_LANES(%d, %s, %s)", (int)node->tag, element, turn);
    return TEXT("uniforms_abreast(KEYS_OF_LANES, &%s, %d, %s, %s)",
                latest_call(writer, scope, node->tag), (int)node->tag, element, turn);
}

static const char *spell_own_lane(Writer *writer, Scope *scope, Node *node)
{
    const char *text = write_value(writer, scope, node).text;
    if (!is_vector(scope, node))
        return text;
    const char *name = new_name(writer, node->hint, "lanes");
    write_line(scope, "const %s %s = %s;", spell_type(node, true), name, text);
    return TEXT("(IN_LANE(%s, %s)%s)", lane_type(node), name,
                node->type == TYPE_BOOL ? " != 0" : "");
}

void write_for_each_lane(Writer *writer, Scope *scope, const Step *step)
{
    const char *operands[3] = {};
    for (int k = 0; k < 3 && step->operands[k]; k++)
        operands[k] = spell_own_lane(writer, scope, step->operands[k]);
    write_line(scope, "EACH_LANE (lane) { ENTER_LANE; { %s } }",
               fill_in(writer->arena, step->text, operands));
}
