/* Spells one node in OpenCL C. In a vector loop, what depends on the index is a vector: `reals`,
 * `integers` or `masks`, as runtime/kernels/lanes.cl defines them. */
#include "emit/writer.h"

#include "ir/iterate.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LONGEST_HINT = 24 };

const char *spell_name(Arena *arena, const char *hint, const char *otherwise, int64_t number)
{
    /* Lower case and a number keep it clear of OpenCL's words and macros, and of the library's. */
    char letters[LONGEST_HINT + 1] = {};
    int length = 0;
    for (; hint && *hint && length < LONGEST_HINT; hint++)
        if (g_ascii_isalpha(*hint) || (length && (g_ascii_isdigit(*hint) || *hint == '_')))
            letters[length++] = g_ascii_tolower(*hint);
    return arena_printf(arena, "%s_%" PRId64, length ? letters : otherwise, number);
}

const char *fill_in(Arena *arena, const char *pattern, const char *const *operands)
{
    GString *text = g_string_new(nullptr);
    for (; *pattern; pattern++) {
        if (*pattern == '$')
            g_string_append(text, operands[*++pattern - '0']);
        else
            g_string_append_c(text, *pattern);
    }
    return arena_own(arena, g_string_free(text, false), g_free);
}

static bool fits_int(const Node *node)
{
    return node->low > INT32_MIN && node->high <= INT32_MAX;
}

const char *spell_type(const Node *node, bool as_vector)
{
    if (node->type == TYPE_INTEGER)
        return as_vector ? "integers" : fits_int(node) ? "int" : "long";
    if (node->type == TYPE_BOOL)
        return as_vector ? "masks" : "bool";
    return as_vector ? "reals" : "real";
}

/* The shortest text that reads back as the same number. */
static const char *spell_real(Writer *writer, double value)
{
    bool is_double = writer->emission->model->is_double;
    value = is_double ? value : (float)value;
    if (!isfinite(value))
        return isnan(value) ? "(real)NAN" : value > 0 ? "(real)INFINITY" : "-(real)INFINITY";
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (int digits = 6; digits <= 17; digits++) {
        double read = g_ascii_strtod(
            g_ascii_formatd(text, sizeof text, TEXT("%%.%dg", digits), value), nullptr);
        if ((is_double ? read : (float)read) == value)
            break;
    }
    return TEXT("%s%s%s", text, strpbrk(text, ".e") ? "" : ".0", is_double ? "" : "f");
}

static Code spell_constant(Writer *writer, const Node *node)
{
    if (node->type == TYPE_BOOL)
        return (Code){node->value.integer ? "true" : "false", BINDS_TIGHTLY};
    const char *text = node->type == TYPE_REAL
                           ? spell_real(writer, node->value.real)
                           : TEXT("%" PRId64 "%s", MAX(node->value.integer, -INT64_MAX),
                                  fits_int(node) ? "" : "L");
    return (Code){text, text[0] == '-' ? BINDS_AS_SUM : BINDS_TIGHTLY};
}

static const char *bound_as(Writer *writer, Code code, Binding needed)
{
    return code.binding >= needed ? code.text : TEXT("(%s)", code.text);
}

Code write_as(Writer *writer, Scope *scope, Node *node, bool as_vector)
{
    Code code = write_value(writer, scope, node);
    if (!as_vector || is_vector(scope, node))
        return code;
    /* A vector's true is -1, and a scalar's is 1. */
    return (Code){node->type == TYPE_BOOL
                      ? TEXT("((masks)(%s ? -1 : 0))", bound_as(writer, code, BINDS_TIGHTLY))
                      : TEXT("((%s)(%s))", spell_type(node, true), code.text),
                  BINDS_TIGHTLY};
}

static Binding binding_of(Op op)
{
    if (op == IR_ADD || op == IR_SUB || op == IR_NEG)
        return BINDS_AS_SUM;
    if (op == IR_MUL || op == IR_DIV || op == IR_QUOTIENT)
        return BINDS_AS_PRODUCT;
    return strchr(op_table[op].spelling, '(') ? BINDS_TIGHTLY : BINDS_LOOSELY;
}

static const char *pattern_of(const Node *node)
{
    const Node *a = node->operands[0], *b = node->operands[1];
    if (node->type == TYPE_INTEGER && node->op == IR_MOD)
        return a->low >= 0 && b->low >= 1 ? "(($0) % ($1))" : "WHOLE_MODULO($0, $1)";
    if (node->op == IR_QUOTIENT && b->low < 1)
        return "$0 / GREATER($1, 1)";
    return op_table[node->op].spelling;
}

static Code spell_operation(Writer *writer, Scope *scope, Node *node)
{
    const OpInfo *info = &op_table[node->op];
    bool as_vector = is_vector(scope, node);
    Binding binding = binding_of(node->op);
    /* OpenCL widens a real beside a vector by itself, but not as a function's argument. */
    bool widens = as_vector && (binding == BINDS_TIGHTLY || node->operands[0]->type != TYPE_REAL);
    const char *operands[2] = {nullptr, nullptr};
    for (int k = 0; k < info->operands; k++) {
        Code code = write_as(writer, scope, node->operands[k], widens);
        Binding needed = binding == BINDS_TIGHTLY ? BINDS_LOOSELY : binding + (k == 1);
        bool is_prefix = node->op == IR_NEG || node->op == IR_NOT;
        operands[k] = bound_as(writer, code,
                               is_prefix ? BINDS_TIGHTLY
                               : binding ? needed
                                         : BINDS_AS_SUM);
        if (k == 0 && !as_vector && node->type == TYPE_INTEGER && !fits_int(node))
            operands[k] = TEXT("(long)%s", bound_as(writer, code, BINDS_TIGHTLY));
    }
    bool is_common = node->op == IR_LOG || node->op == IR_EXP;
    if (as_vector && ((info->traits & PERIODIC) || is_common || node->op == IR_LOG1P))
        return (Code){TEXT("%s_of_lanes(%s)", info->name, operands[0]), BINDS_TIGHTLY};
    if (as_vector && node->op == IR_POW)
        return (Code){TEXT("pow_of_lanes(%s, %s)", operands[0], operands[1]), BINDS_TIGHTLY};
    bool is_lone = !as_vector && writer->emission->layout->width > 1;
    if (is_lone && is_common)
        return (Code){TEXT("lone_%s(%s)", info->name, operands[0]), BINDS_TIGHTLY};
    const char *text = fill_in(writer->arena, pattern_of(node), operands);
    if (as_vector && node->type == TYPE_BOOL && node->operands[0]->type == TYPE_INTEGER)
        return (Code){TEXT("to_masks(%s)", text), BINDS_TIGHTLY};
    return (Code){text, binding};
}

const char *spell_choice(Writer *writer, const char *condition, bool is_mask, Type type,
                         const char *if_true, const char *if_false)
{
    /* A vector's condition must have lanes as wide as its values'. */
    if (is_mask && type == TYPE_INTEGER)
        condition = TEXT("to_integers(%s)", condition);
    return TEXT("%s ? %s : %s", condition, if_true, if_false);
}

static Code spell_select(Writer *writer, Scope *scope, Node *node)
{
    bool as_vector = is_vector(scope, node);
    const char *operands[3];
    for (int k = 0; k < 3; k++)
        operands[k] = bound_as(
            writer, write_as(writer, scope, node->operands[k], as_vector && k > 0), BINDS_AS_SUM);
    return (Code){spell_choice(writer, operands[0], is_vector(scope, node->operands[0]), node->type,
                               operands[1], operands[2]),
                  BINDS_LOOSELY};
}

/* The lanes of an `iterate` share its round. */
static bool has_index_lanes(const Scope *loop)
{
    return loop->is_vector && !loop->states;
}

/* The vector loop whose index, plus something that the lanes share, is `offset`. Else null. */
static const Scope *contiguous_loop(const Scope *scope, const Node *offset)
{
    if (offset->op == IR_INDEX)
        return has_index_lanes(binder_of(scope, offset->tag)) ? binder_of(scope, offset->tag)
                                                              : nullptr;
    for (int k = 0; k < 2 && offset->op == IR_ADD; k++)
        if (!is_vector(scope, offset->operands[k]))
            return contiguous_loop(scope, offset->operands[1 - k]);
    return nullptr;
}

/* Whether the offset rises by 0 or 1 from each lane to the next. */
static bool creeps(const Scope *scope, const Node *offset)
{
    Op op = offset->op;
    if (op == IR_INDEX)
        return has_index_lanes(binder_of(scope, offset->tag));
    bool commutes = op == IR_ADD || op == IR_MIN || op == IR_MAX;
    if (commutes && !is_vector(scope, offset->operands[0]))
        return creeps(scope, offset->operands[1]);
    return (commutes || op == IR_SUB || op == IR_CHECKED) &&
           !is_vector(scope, offset->operands[1]) && creeps(scope, offset->operands[0]);
}

static const char *first_offset(Writer *writer, Scope *scope, Node *offset)
{
    if (offset->op == IR_INDEX)
        return binder_of(scope, offset->tag)->counter;
    int shared = is_vector(scope, offset->operands[0]);
    return TEXT(
        "%s + %s",
        bound_as(writer, write_value(writer, scope, offset->operands[shared]), BINDS_AS_PRODUCT),
        first_offset(writer, scope, offset->operands[1 - shared]));
}

Code spell_load(Writer *writer, Scope *scope, Op source, Type type, const char *array, Node *offset)
{
    const char *lane_type = type == TYPE_REAL ? "real" : "long";
    if (!is_vector(scope, offset)) {
        const char *element = TEXT("%s[%s]", array, write_value(writer, scope, offset).text);
        return (Code){source == IR_PROBLEM_INPUT ? TEXT("(%s)%s", lane_type, element) : element,
                      BINDS_TIGHTLY};
    }
    const char *types = type == TYPE_REAL ? "reals" : "integers";
    const Scope *loop = contiguous_loop(scope, offset);
    if (!loop)
        return (Code){TEXT("%s(%s, %s, %s, %s)",
                           writer->has_no_team && creeps(scope, offset) ? "LOAD_NEAR" : "GATHER",
                           types, lane_type, array, write_value(writer, scope, offset).text),
                      BINDS_TIGHTLY};
    const char *first = TEXT("%s + %s", array, first_offset(writer, scope, offset));
    if (source == IR_TABLE) /* Tables are padded. */
        return (Code){TEXT("LOAD(%s)", first), BINDS_TIGHTLY};
    return (Code){TEXT("LOAD_SOME(%s, %s, %s, %s - %s)", types, lane_type, first, loop->extent,
                       loop->counter),
                  BINDS_TIGHTLY};
}

const char *spell_store(Writer *writer, Scope *scope, const Step *store)
{
    Node *offset = store->operands[0], *value = store->operands[1];
    bool as_vector = is_vector(scope, offset);
    const char *values = write_as(writer, scope, value, as_vector).text;
    if (!as_vector)
        return TEXT("%s[%s] = %s", store->text, write_value(writer, scope, offset).text, values);
    const Scope *loop = scope;
    while (!has_index_lanes(loop))
        loop = loop->parent;
    const char *types = value->type == TYPE_REAL ? "reals, real" : "integers, long";
    const char *left = TEXT("%s - %s", loop->extent, loop->counter);
    if (!contiguous_loop(scope, offset))
        return TEXT("SCATTER(%s, %s, %s, %s, %s)", types, store->text,
                    write_value(writer, scope, offset).text, values, left);
    return TEXT("STORE_SOME(%s, %s + %s, %s, %s)", types, store->text,
                first_offset(writer, scope, offset), values, left);
}

static Code spell_input(Writer *writer, Scope *scope, Node *node)
{
    const Input *input = &writer->emission->model->inputs.items[node->tag];
    const char *field =
        TEXT("input.%s", spell_name(writer->arena, input->name, "input", node->tag));
    const char *array = TEXT("problem->%s", field);
    Node *offset = node->operands[0];
    if (scope->is_abreast)
        return (Code){spell_of_lanes(writer, scope, node, field, offset), BINDS_TIGHTLY};
    Code code = spell_load(writer, scope, node->op, node->type, array, offset);
    if (input->is_transposed && is_vector(scope, offset) && contiguous_loop(scope, offset))
        code.text = TEXT("(LOOK_AHEAD(%s + %s), %s)", array, first_offset(writer, scope, offset),
                         code.text);
    return code;
}

/* A linked function takes numbers, so each lane calls it. */
static Code spell_extern(Writer *writer, Scope *scope, Node *node)
{
    int lanes = is_vector(scope, node) ? writer->emission->layout->width : 1;
    GString *calls = arena_string(writer->arena), *arguments = arena_string(writer->arena);
    for (Node *list = node->operands[0]; list->op == IR_PAIR; list = list->operands[1]) {
        Node *argument = list->operands[0];
        const char *text = write_value(writer, scope, argument).text;
        g_string_append(arguments, arguments->len ? ", " : "");
        g_string_append(arguments, is_vector(scope, argument) ? TEXT("(%s).s$0", text) : text);
    }
    for (int lane = 0; lane < lanes; lane++)
        g_string_append_printf(
            calls, "%s(real)%s(%s)", lane ? ", " : "",
            writer->emission->model->externs.items[node->tag],
            fill_in(writer->arena, arguments->str, (const char *[]){TEXT("%x", lane)}));
    return (Code){lanes > 1 ? TEXT("((reals)(%s))", calls->str) : calls->str, BINDS_TIGHTLY};
}

static const char *spell_staged(Writer *writer, Scope *scope, const Node *node)
{
    Node *index = node->operands[0];
    const char *name =
        spell_name(writer->arena, node->hint, index ? "cached" : "stored", node->tag);
    if (!index)
        return scope->is_abreast ? spell_of_lanes(writer, scope, node, name, nullptr)
                                 : TEXT("problem->%s", name);
    const char *counter = binder_of(scope, index->tag)->counter;
    return scope->is_abreast ? TEXT("CACHED_ABREAST(%s, %s)", name, counter)
                             : TEXT("problem->cache->%s[%s_turn]", name, counter);
}

static const char *spell_form(Writer *writer, Scope *scope, Node *node)
{
    bool as_vector = is_vector(scope, node);
    Node *a = node->operands[0];
    const Scope *loop = node->op == IR_INDEX ? binder_of(scope, node->tag) : nullptr;
    switch (node->op) {
    case IR_SIZE:
        return "problem->rows";
    case IR_START_NUMBER:
        return "start_number";
    case IR_VARIABLE:
        return g_quark_to_string((GQuark)node->tag);
    case IR_KNOWN_COST:
        return "cost";
    case IR_STORED:
    case IR_CACHED:
        return spell_staged(writer, scope, node);
    case IR_INDEX:
        if (has_index_lanes(loop))
            return TEXT("lane_indices(%s, %s)", loop->counter, loop->extent);
        return as_vector ? TEXT("((integers)(%s))", loop->counter) : loop->counter;
    case IR_STATE:
        return binder_of(scope, a->tag)->states[state_part(node)];
    case IR_RANDOM: {
        if (scope->is_abreast)
            return spell_uniforms_of_lanes(writer, scope, node);
        const Scope *lanes = a->op == IR_INDEX ? contiguous_loop(scope, a) : nullptr;
        if (lanes && !(node->operands[1]->free & a->free))
            return TEXT(
                "uniforms_from(problem->key, %d, %s, %s.s0)", (int)node->tag, lanes->counter,
                bound_as(writer, write_as(writer, scope, node->operands[1], true), BINDS_TIGHTLY));
        const char *element = write_as(writer, scope, a, as_vector).text;
        return TEXT(as_vector ? "UNIFORMS_AT(%d, %s, %s)" : "uniform_at(problem->key, %d, %s, %s)",
                    (int)node->tag, element,
                    write_as(writer, scope, node->operands[1], as_vector).text);
    }
    case IR_IS_LIVE:
        loop = binder_of(scope, a->tag);
        return scope->is_abreast ? "((masks)(-1))"
                                 : TEXT("live_lanes(%s - %s)", loop->extent, loop->counter);
    case IR_TO_REAL:
        return TEXT(as_vector ? "to_reals(%s)" : "(real)(%s)", write_value(writer, scope, a).text);
    case IR_TO_INTEGER:
        return TEXT(as_vector ? "saturated_integers(%s)" : "convert_long_sat(%s)",
                    write_value(writer, scope, a).text);
    default: {
        const char *subscript = write_as(writer, scope, a, as_vector).text;
        return TEXT("IN_RANGE(%s, %s)", subscript,
                    write_as(writer, scope, node->operands[1], as_vector).text);
    }
    }
}

Code spell(Writer *writer, Scope *scope, Node *node)
{
    const char *table = node->type == TYPE_REAL ? "problem->table" : "problem->whole_table";
    switch (node->op) {
    case IR_CONSTANT:
        return spell_constant(writer, node);
    case IR_SELECT:
        return spell_select(writer, scope, node);
    case IR_COORDINATE:
        if (scope->is_abreast)
            return (Code){spell_own_element(writer, scope, node->type, "x", node->operands[0]),
                          BINDS_TIGHTLY};
        return spell_load(writer, scope, node->op, node->type, "x", node->operands[0]);
    case IR_PENALTY:
        return spell_load(writer, scope, node->op, node->type, "problem->penalty",
                          node->operands[0]);
    case IR_TABLE:
        return spell_load(writer, scope, node->op, node->type,
                          node->tag ? TEXT("(%s + %" PRId64 ")", table, node->tag) : table,
                          node->operands[0]);
    case IR_TEMPORARY:
        return spell_load(writer, scope, node->op, node->type,
                          TEXT("READING(ARRAY_%" PRId64 ")", node->tag / 2), node->operands[0]);
    case IR_ELEMENT:
    case IR_EARLIER:
        return spell_history(writer, scope, node);
    case IR_EXTERN:
        return spell_extern(writer, scope, node);
    case IR_PROBLEM_INPUT:
        return spell_input(writer, scope, node);
    default:
        return op_table[node->op].spelling ? spell_operation(writer, scope, node)
                                           : (Code){spell_form(writer, scope, node), BINDS_TIGHTLY};
    }
}
