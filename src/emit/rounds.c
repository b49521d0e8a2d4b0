/* Writes the loop of an `iterate` or a recurrence. In a vector, lanes that are done keep their
 * state while the others go on. */
#include "emit/writer.h"

#include "base/rounding.h"
#include "ir/iterate.h"

#include <inttypes.h>

static const char *state_type(const Part *part, bool as_vector)
{
    return part->start->type == TYPE_INTEGER && !as_vector ? "long"
                                                           : spell_type(part->start, as_vector);
}

/* Returns the lanes that go on, or null for a scalar loop. */
static const char *write_exits(Writer *writer, Scope *loop, Node *done)
{
    const char *is_done = write_as(writer, loop, done, loop->is_vector).text,
               *failure = loop->states[0];
    if (!loop->is_vector) {
        write_line(loop, "if (%s) break;", is_done);
        write_line(loop, "if (%s == %d) { %s = NAN; break; }", loop->counter, MAX_ROUNDS, failure);
        return nullptr;
    }
    const char *going = new_name(writer, nullptr, "going");
    write_line(loop->parent, "masks %s = -1;", going);
    write_line(loop, "%s &= !(%s);", going, is_done);
    write_line(loop, "if (!any(%s)) break;", going);
    write_line(loop, "if (%s == %d) { %s = %s ? (reals)(NAN) : %s; break; }", loop->counter,
               MAX_ROUNDS, failure, going, failure);
    return going;
}

/* Opens a counted loop. Returns the lanes that go on, or null if all do. */
static const char *write_count(Writer *writer, Scope *loop)
{
    Node *round = (Node *)loop->index, *extent = round->operands[0];
    loop->extent = write_extent(writer, loop->parent, extent);
    if (!is_vector(loop->parent, extent))
        return nullptr;
    return TEXT("(%s)",
                write_as(writer, loop, ir_binary(writer->ir, IR_LT, round, extent), true).text);
}

/* A tape keeps a condition as a real. */
static Type taped_type(Type type)
{
    return type == TYPE_INTEGER ? type : TYPE_REAL;
}

static void write_to_tape(Writer *writer, Scope *scope, const Scope *loop, const Part *part, int k,
                          const char *position)
{
    const char *value = loop->states[k];
    if (part->start->type == TYPE_BOOL)
        value =
            loop->is_vector ? TEXT("%s ? (reals)(1) : (reals)(0)", value) : TEXT("(real)%s", value);
    if (loop->is_vector)
        write_line(scope, "JOIN(vstore, WIDTH)(%s, %s, %s);", value, position, loop->tapes[k]);
    else
        write_line(scope, "%s[%s] = %s;", loop->tapes[k], position, value);
}

/* It is private while the budget lasts. */
static void declare_tape(Writer *writer, Scope *loop, const Node *tape, int64_t length)
{
    const Layout *layout = writer->emission->layout;
    bool is_whole = taped_type(tape->type) == TYPE_INTEGER;
    int64_t bytes = (length * (is_whole || writer->emission->model->is_double ? 8 : 4) + 7) / 8 * 8;
    const char *type = is_whole ? "long" : "real";
    const char *name = loop->tapes[tape->tag] = new_name(writer, tape->hint, "tape");
    const Step *home = g_hash_table_lookup(writer->homes, tape);
    if (home) {
        const char *offset = write_value(writer, loop->parent, home->operands[0]).text;
        write_line(loop->parent, "global %s *%s = %s + (%s);", type, name, home->text, offset);
    } else if (writer->private_tape_bytes + bytes <= layout->most_private_tape_bytes) {
        write_line(loop->parent, "%s %s[%" PRId64 "];", type, name, length);
        writer->private_tape_bytes += bytes;
    } else {
        write_line(loop->parent, "global %s *%s = (global %s *)(problem->tapes + %" PRId64 "L);",
                   type, name, type, writer->scratch_tape_bytes);
        writer->scratch_tape_bytes += bytes;
    }
}

/* The previous round's value is still in the state, which is quicker to read than a tape. */
static bool reads_previous_round(Ir *ir, const Node *earlier)
{
    Node *round = earlier->operands[0], *extent = round->operands[0];
    Node *position = earlier->operands[1];
    while (position->op == IR_CHECKED &&
           (position->operands[1] == round || position->operands[1] == extent))
        position = position->operands[0];
    return !extent->free && position == ir_binary(ir, IR_SUB, round, ir_integer(ir, 1));
}

static void find_earlier(Ir *ir, Node *node, int64_t slot, GHashTable *seen, bool *is_read)
{
    if (!node || !(node->free & SLOT(slot)) || !g_hash_table_add(seen, node))
        return;
    if (node->op == IR_EARLIER && node->operands[0]->tag == slot && !reads_previous_round(ir, node))
        is_read[state_part(node)] = true;
    for (int k = 0; k < 3; k++)
        find_earlier(ir, node->operands[k], slot, seen, is_read);
}

static void declare_state(Writer *writer, Scope *loop, Node *iterate, Parts parts)
{
    bool *is_read_again = NEW_ARRAY(writer->arena, bool, parts.count);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    find_earlier(writer->ir, iterate->operands[1], loop->index->tag, seen, is_read_again);
    for (int k = 0; k < parts.count; k++) {
        const Part *part = &parts.items[k];
        const char *start = write_as(writer, loop->parent, part->start, loop->is_vector).text;
        loop->states[k] = new_name(writer, nullptr, k ? "state" : "failure");
        write_line(loop->parent, "%s %s = %s;", state_type(part, loop->is_vector), loop->states[k],
                   start);
        Node *tape = loop_sibling(writer->ir, iterate, IR_TAPE, k);
        if (!is_read_again[k] && !g_hash_table_contains(writer->uses, tape))
            continue;
        int lanes = loop->is_vector ? writer->emission->layout->width : 1;
        declare_tape(writer, loop, tape, tape->operands[2]->value.integer * lanes);
        /* A reading that a condition discards can be of element 0, before any round has set it. */
        write_to_tape(writer, loop->parent, loop, part, k, "0");
    }
}

static void write_next_state(Writer *writer, Scope *loop, Parts parts, const char *going)
{
    const char **nexts = NEW_ARRAY(writer->arena, const char *, parts.count);
    for (int k = 0; k < parts.count; k++) {
        const char *next = write_as(writer, loop, parts.items[k].next, loop->is_vector).text;
        if (next == loop->states[k])
            continue;
        if (going)
            next = spell_choice(writer, going, true, parts.items[k].start->type, TEXT("(%s)", next),
                                loop->states[k]);
        nexts[k] = new_name(writer, nullptr, "next");
        write_line(loop, "const %s %s = %s;", state_type(&parts.items[k], loop->is_vector),
                   nexts[k], next);
    }
    for (int k = 0; k < parts.count; k++) {
        if (nexts[k])
            write_line(loop, "%s = %s;", loop->states[k], nexts[k]);
        if (loop->tapes[k])
            write_to_tape(writer, loop, loop, &parts.items[k], k, loop->counter);
    }
}

static const char *write_loop(Writer *writer, Scope *loop, Node *iterate, Parts parts)
{
    loop->is_vector = is_vector(loop->parent, iterate);
    loop->states = NEW_ARRAY(writer->arena, const char *, parts.count);
    declare_state(writer, loop, iterate, parts);
    const char *going = is_counted(iterate) ? write_count(writer, loop)
                                            : write_exits(writer, loop, iterate->operands[2]);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    find_reductions(writer, loop, iterate->operands[1], 0, seen);
    write_next_state(writer, loop, parts, going);
    const char *goes_on = loop->extent ? TEXT(" %s < %s", loop->counter, loop->extent) : "";
    return TEXT("for (int %s = 0;%s; %s++)", loop->counter, goes_on, loop->counter);
}

/* What ir_array makes has no state, so a vector of its elements can be computed at once. */
static const char *write_array(Writer *writer, Scope *loop, Node *array, Parts parts)
{
    int width = writer->emission->layout->width;
    int64_t length = array->operands[2]->value.integer;
    loop->is_vector = width > 1;
    loop->extent = write_extent(writer, loop->parent, array->operands[2]);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    find_reductions(writer, loop, array->operands[1], 0, seen);
    for (int k = 1; k < parts.count; k++) {
        const char *value = write_as(writer, loop, parts.items[k].next, loop->is_vector).text;
        declare_tape(writer, loop, loop_sibling(writer->ir, array, IR_TAPE, k),
                     ROUND_UP(length, width));
        if (loop->is_vector)
            write_line(loop, "JOIN(vstore, WIDTH)(%s, 0, %s + %s);", value, loop->tapes[k],
                       loop->counter);
        else
            write_line(loop, "%s[%s] = %s;", loop->tapes[k], loop->counter, value);
    }
    return TEXT("for (int %s = 0; %s < %s; %s += WIDTH)", loop->counter, loop->counter,
                loop->extent, loop->counter);
}

void write_rounds(Writer *writer, Scope *scope, Node *iterate)
{
    Parts parts = loop_parts(writer->arena, iterate);
    Scope *loop = open_scope(writer, scope, iterate->operands[0]);
    loop->counter = new_name(writer, nullptr, is_array(iterate) ? "k" : "round");
    loop->tapes = NEW_ARRAY(writer->arena, const char *, parts.count);
    Nodes siblings = {};
    for (int k = 0; k < 2 * parts.count; k++)
        PUSH(writer->arena, siblings,
             loop_sibling(writer->ir, iterate, k % 2 ? IR_TAPE : IR_ITERATE, k / 2));
    EACH_ITEM (Node *, sibling, siblings)
        g_hash_table_add(writer->in_progress, *sibling);
    const char *opening = (is_array(iterate) && !scope->is_abreast ? write_array : write_loop)(
        writer, loop, iterate, parts);
    EACH_ITEM (Node *, sibling, siblings) {
        const char **names = (*sibling)->op == IR_TAPE ? loop->tapes : loop->states;
        g_hash_table_insert(scope->names, *sibling,
                            names ? (char *)names[(*sibling)->tag] : nullptr);
        g_hash_table_remove(writer->in_progress, *sibling);
    }
    close_scope(loop, opening);
}

const char *spell_own_element(Writer *writer, Scope *scope, Type type, const char *array,
                              Node *position)
{
    const char *at = write_value(writer, scope, position).text;
    if (!is_vector(scope, position))
        return TEXT("JOIN(vload, WIDTH)(%s, %s)", at, array);
    return TEXT("OWN_LANES(%s, %s, %s)", type == TYPE_REAL ? "reals, real" : "integers, long",
                array, at);
}

Code spell_history(Writer *writer, Scope *scope, Node *node)
{
    Node *source = node->operands[0], *position = node->operands[1];
    if (node->op == IR_EARLIER && reads_previous_round(writer->ir, node))
        return (Code){binder_of(scope, source->tag)->states[state_part(node)], BINDS_TIGHTLY};
    const char *tape = node->op == IR_ELEMENT
                           ? write_value(writer, scope, source).text
                           : binder_of(scope, source->tag)->tapes[state_part(node)];
    Type type = taped_type(node->type);
    bool has_lanes = node->op == IR_ELEMENT ? is_vector(scope, source)
                                            : binder_of(scope, source->tag)->is_vector;
    const char *text = has_lanes ? spell_own_element(writer, scope, type, tape, position)
                                 : spell_load(writer, scope, node->op, type, tape, position).text;
    return (Code){node->type == TYPE_BOOL ? TEXT("(%s != 0)", text) : text, BINDS_TIGHTLY};
}
