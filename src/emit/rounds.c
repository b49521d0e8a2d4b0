/* Writes the loop of an `iterate`. In a vector, lanes that are done keep their state while the
 * others go on. */
#include "emit/writer.h"

#include "ir/iterate.h"

#define TEXT(...) arena_printf(writer->arena, __VA_ARGS__)

static const char *state_type(const Part *part, bool as_vector)
{
    return part->start->type == TYPE_INTEGER && !as_vector ? "long"
                                                           : spell_type(part->start, as_vector);
}

/* Returns the lanes that go on, or NULL for a scalar loop. */
static const char *write_exits(Writer *writer, Scope *loop, Node *done)
{
    const char *is_done = write_as(writer, loop, done, loop->is_vector).text,
               *failure = loop->states[0];
    if (!loop->is_vector) {
        write_line(loop, "if (%s) break;", is_done);
        write_line(loop, "if (%s == %d) { %s = NAN; break; }", loop->counter, MAX_ROUNDS, failure);
        return NULL;
    }
    const char *going = new_name(writer, NULL, "going");
    write_line(loop->parent, "masks %s = -1;", going);
    write_line(loop, "%s &= !(%s);", going, is_done);
    write_line(loop, "if (!any(%s)) break;", going);
    write_line(loop, "if (%s == %d) { %s = %s ? (reals)(NAN) : %s; break; }", loop->counter,
               MAX_ROUNDS, failure, going, failure);
    return going;
}

void write_rounds(Writer *writer, Scope *scope, Node *iterate)
{
    Parts parts = iterate_parts(writer->arena, iterate);
    Scope *loop = open_scope(writer, scope, iterate->operands[0]);
    loop->is_vector = is_vector(scope, iterate);
    loop->counter = new_name(writer, NULL, "round");
    loop->states = NEW_ARRAY(writer->arena, const char *, parts.count);
    for (int k = 0; k < parts.count; k++)
        g_hash_table_add(writer->in_progress, iterate_sibling(writer->ir, iterate, k));
    for (int k = 0; k < parts.count; k++) {
        const char *start = write_as(writer, scope, parts.items[k].start, loop->is_vector).text;
        loop->states[k] = new_name(writer, NULL, k ? "state" : "failure");
        write_line(scope, "%s %s = %s;", state_type(&parts.items[k], loop->is_vector),
                   loop->states[k], start);
    }
    const char *going = write_exits(writer, loop, iterate->operands[2]);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    find_reductions(writer, loop, iterate->operands[1], 0, seen);
    const char **nexts = NEW_ARRAY(writer->arena, const char *, parts.count);
    for (int k = 0; k < parts.count; k++) {
        const char *next = write_as(writer, loop, parts.items[k].next, loop->is_vector).text;
        if (next == loop->states[k])
            continue;
        if (going)
            next = spell_choice(writer, going, true, parts.items[k].start->type, TEXT("(%s)", next),
                                loop->states[k]);
        nexts[k] = new_name(writer, NULL, "next");
        write_line(loop, "const %s %s = %s;", state_type(&parts.items[k], loop->is_vector),
                   nexts[k], next);
    }
    for (int k = 0; k < parts.count; k++) {
        if (nexts[k])
            write_line(loop, "%s = %s;", loop->states[k], nexts[k]);
        Node *sibling = iterate_sibling(writer->ir, iterate, k);
        g_hash_table_insert(scope->names, sibling, (char *)loop->states[k]);
        g_hash_table_remove(writer->in_progress, sibling);
    }
    close_scope(loop, TEXT("for (int %s = 0;; %s++)", loop->counter, loop->counter));
}
