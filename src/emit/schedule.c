/* Orders a routine's values into statements and loops. A value is written when it is first needed,
 * in the outermost scope that binds its indices. */
#include "emit/writer.h"

#include "ir/iterate.h"

#include <string.h>

enum { LONGEST_INLINED = 56, INDENT = 4 };

void write_line(Scope *scope, const char *format, ...)
{
    g_string_append_printf(scope->text, "%*s", INDENT * scope->depth, "");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(scope->text, format, arguments);
    va_end(arguments);
    g_string_append_c(scope->text, '\n');
}

const Scope *binder_of(const Scope *scope, int64_t slot)
{
    while (!scope->index || scope->index->tag != slot)
        scope = scope->parent;
    return scope;
}

bool is_vector(const Scope *scope, const Node *node)
{
    if (scope->is_abreast && (node->reads & (READS_PROBLEM | READS_PARAMETERS)))
        return true;
    for (Slots left = node->free; scope && left; scope = scope->parent) {
        Slots bound = scope->index ? SLOT(scope->index->tag) : 0;
        if (scope->is_vector && (left & bound) &&
            (!scope->is_abreast || reads_state(node, scope->index->tag)))
            return true;
        left &= ~bound;
    }
    return false;
}

Scope *home_of(Scope *scope, const Node *node)
{
    while (scope->parent && !(scope->index && (node->free & SLOT(scope->index->tag))))
        scope = scope->parent;
    return scope;
}

static Scope *outermost_scope(Writer *writer)
{
    Scope *scope = NEW(writer->arena, Scope);
    *scope =
        (Scope){.depth = 1, .text = arena_string(writer->arena), .names = arena_map(writer->arena)};
    return scope;
}

Scope *open_scope(Writer *writer, Scope *parent, const Node *index)
{
    Scope *scope = outermost_scope(writer);
    scope->parent = parent;
    scope->index = index;
    scope->depth += parent->depth;
    scope->is_divided = parent->is_divided;
    scope->is_abreast = parent->is_abreast;
    return scope;
}

void close_scope(Scope *scope, const char *opening)
{
    write_line(scope->parent, "%s {", opening);
    g_string_append(scope->parent->text, scope->text->str);
    write_line(scope->parent, "}");
}

const char *new_name(Writer *writer, const char *hint, const char *otherwise)
{
    return spell_name(writer->arena, hint, otherwise, ++writer->name_count);
}

const char *write_extent(Writer *writer, Scope *scope, Node *extent)
{
    const char *count = write_value(writer, scope, extent).text;
    if (extent->op == IR_CONSTANT || extent->op == IR_SIZE)
        return count;
    if (is_vector(scope, extent))
        count = TEXT("longest_lane(%s)", count);
    if (extent->high > MAX_EXTENT)
        count = TEXT("(int)clamp((long)(%s), 0L, %dL)", count, MAX_EXTENT);
    const char *name = new_name(writer, nullptr, "count");
    write_line(scope, "const int %s = %s;", name, count);
    return name;
}

Scope *open_loop(Writer *writer, Scope *parent, Node *index, LoopKind kind)
{
    Scope *loop = open_scope(writer, parent, index);
    loop->extent = write_extent(writer, parent, index->operands[0]);
    loop->counter = new_name(writer, nullptr, kind == LOOP_PLAIN ? "j" : "i");
    loop->is_divided |= kind != LOOP_PLAIN;
    loop->is_vector =
        (kind == LOOP_WIDE || kind == LOOP_LANES) && writer->emission->layout->width > 1;
    return loop;
}

/* Short bodies are repeated more, so that their loads overlap. */
static int unrolling(const Layout *layout, const Scope *loop)
{
    enum { MOST_TIMES = 16, MOST_LINES = 256 };
    bool has_loops = strstr(loop->text->str, "for (") || strstr(loop->text->str, "standard_error(");
    int lines = 0, times = loop->is_vector || has_loops ? 1 : MOST_TIMES;
    for (const char *at = loop->text->str; *at; at++)
        lines += *at == '\n';
    while (times > 1 && times * lines > MOST_LINES / (spans_groups(layout) ? 2 : 1))
        times /= 2;
    return times;
}

void close_loop(Writer *writer, Scope *loop, LoopKind kind)
{
    const char *counter = loop->counter, *extent = loop->extent;
    if (kind == LOOP_PLAIN)
        close_scope(loop,
                    TEXT("for (int %s = 0; %s < %s; %s++)", counter, counter, extent, counter));
    else if (kind == LOOP_LANES || kind == LOOP_ROWS)
        close_scope(loop, TEXT("%s (%s, %s)", kind == LOOP_ROWS ? "SHARE_ROWS" : "EACH_VECTOR",
                               counter, extent));
    else
        close_scope(loop, TEXT("SHARE_OUT (%s, %s, %s, %d)", counter, extent,
                               kind == LOOP_WIDE ? "WIDTH" : "1",
                               unrolling(writer->emission->layout, loop)));
}

void find_reductions(Writer *writer, Scope *scope, Node *node, Slots inner, GHashTable *seen)
{
    if (!node || !g_hash_table_add(seen, node))
        return;
    bool is_inner = (node->free & inner) != 0;
    if (!is_inner && home_of(scope, node) != scope)
        return;
    if (!is_inner && ir_is_reduction(node))
        PUSH(writer->arena, scope->reductions, node);
    Slots below =
        (is_inner ? inner : 0) | (ir_binds_index(node) ? SLOT(node->operands[0]->tag) : 0);
    for (int k = 0; k < 3; k++)
        find_reductions(writer, scope, node->operands[k], below, seen);
}

static void find_step_reductions(Writer *writer, Scope *scope, Steps steps, Slots inner,
                                 GHashTable *seen)
{
    EACH_ITEM (Step *, item, steps) {
        const Step *step = *item;
        Slots below = inner | (step->index ? SLOT(step->index->tag) : 0);
        for (int k = 0; k < 3; k++)
            find_reductions(writer, scope, step->operands[k], inner, seen);
        find_reductions(writer, scope, step->condition, below, seen);
        find_step_reductions(writer, scope, step->body, below, seen);
    }
}

static bool needs_no_name(const Scope *scope, const Node *node)
{
    return node->op == IR_CONSTANT || node->op == IR_SIZE || node->op == IR_KNOWN_COST ||
           ((node->op == IR_STORED || node->op == IR_CACHED) && !scope->is_abreast) ||
           node->op == IR_STATE || node->op == IR_VARIABLE ||
           (node->op == IR_INDEX && !is_vector(scope, node));
}

Code write_value(Writer *writer, Scope *scope, Node *node)
{
    if (needs_no_name(scope, node))
        return spell(writer, scope, node);
    Scope *home = home_of(scope, node);
    if (ir_is_loop(node) && !g_hash_table_contains(home->names, node))
        write_rounds(writer, home, node);
    const char *name = g_hash_table_lookup(home->names, node);
    if (name || ir_is_reduction(node))
        return (Code){name ? name : write_reduction(writer, home, node), BINDS_TIGHTLY};
    Code code = spell(writer, home, node);
    /* Its operands can have led to a loop that needed it as well. */
    name = g_hash_table_lookup(home->names, node);
    if (name)
        return (Code){name, BINDS_TIGHTLY};
    /* A gather names its offsets once for each lane, so vectors of integers are never inlined. */
    bool as_vector = is_vector(home, node);
    if (home == scope && GPOINTER_TO_INT(g_hash_table_lookup(writer->uses, node)) == 1 &&
        !node->hint && strlen(code.text) <= LONGEST_INLINED &&
        !(as_vector && node->type == TYPE_INTEGER))
        return code;
    name = new_name(writer, node->hint, "v");
    GHashTable *lines = writer->emission->lines;
    const char *line = lines ? g_hash_table_lookup(lines, node->hint) : nullptr;
    write_line(home, "const %s %s = %s;%s", spell_type(node, as_vector), name, code.text,
               line ? TEXT(" /* %s */", line) : "");
    g_hash_table_insert(home->names, node, (char *)name);
    return (Code){name, BINDS_TIGHTLY};
}

/* The reductions that later steps will need can share a wide loop's values. */
static Nodes riders_of(Writer *writer, Scope *scope, const Step *step)
{
    bool is_whole = step->kind == LOOP_WIDE && ir_is_constant(step->condition, true);
    EACH_ITEM (Node *, item, scope->reductions)
        if (is_whole && is_wide_reduction(*item) && (*item)->operands[0] == step->index &&
            (scope->is_abreast || kind_of_reduction(writer, scope, (Nodes){item, 1}) == LOOP_WIDE))
            return loop_mates(writer, scope, *item);
    return (Nodes){};
}

static void write_steps(Writer *writer, Scope *scope, Steps steps);

static void write_block(Writer *writer, Scope *scope, const Step *step)
{
    if (!step->index) {
        const char *condition = write_value(writer, scope, step->condition).text;
        Scope *inside = open_scope(writer, scope, nullptr);
        write_steps(writer, inside, step->body);
        close_scope(inside, TEXT("if (%s)", condition));
        return;
    }
    LoopKind kind = scope->is_abreast ? LOOP_PLAIN : step->kind;
    Scope *loop = open_loop(writer, scope, step->index, kind);
    loop->is_divided |= step->opening != nullptr;
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    find_reductions(writer, loop, step->condition, 0, seen);
    find_step_reductions(writer, loop, step->body, 0, seen);
    if (!ir_is_constant(step->condition, true))
        write_line(loop, "if (!(%s)) continue;", write_value(writer, loop, step->condition).text);
    write_steps(writer, loop, step->body);
    if (step->opening)
        close_scope(
            loop, fill_in(writer->arena, step->opening,
                          (const char *[]){loop->counter,
                                           TEXT("%d", unrolling(writer->emission->layout, loop))}));
    else
        finish_loop(writer, loop, riders_of(writer, scope, step), kind);
}

static void write_statement(Writer *writer, Scope *scope, const Step *step)
{
    const char *operands[3] = {};
    for (int k = 0; k < 3 && step->operands[k]; k++)
        operands[k] = write_value(writer, scope, step->operands[k]).text;
    write_line(scope, "%s", fill_in(writer->arena, step->text, operands));
}

static void write_steps(Writer *writer, Scope *scope, Steps steps)
{
    EACH_ITEM (Step *, item, steps) {
        const Step *step = *item;
        if (!step->text)
            write_block(writer, scope, step);
        else if (step->effect == EFFECT_STORE)
            write_line(scope, "%s;", spell_store(writer, scope, step));
        else if (step->effect == EFFECT_HOME)
            write_value(writer, scope, step->operands[1]);
        else
            (scope->is_abreast ? write_for_each_lane : write_statement)(writer, scope, step);
    }
}

static void count_use(Writer *writer, Node *node)
{
    if (!node)
        return;
    int uses = GPOINTER_TO_INT(g_hash_table_lookup(writer->uses, node));
    g_hash_table_insert(writer->uses, node, GINT_TO_POINTER(uses + 1));
    for (int k = 0; k < 3 && uses == 0; k++)
        count_use(writer, node->operands[k]);
}

static void count_step_uses(Writer *writer, Steps steps)
{
    EACH_ITEM (Step *, item, steps) {
        for (int k = 0; k < 3; k++)
            count_use(writer, (*item)->operands[k]);
        if ((*item)->effect == EFFECT_HOME)
            g_hash_table_insert(writer->homes, (*item)->operands[1], *item);
        count_use(writer, (*item)->index);
        count_use(writer, (*item)->condition);
        count_step_uses(writer, (*item)->body);
    }
}

static Body write_body(const Emission *emission, Steps steps, bool is_serial, bool is_abreast)
{
    Arena *arena = emission->model->arena;
    Writer writer = {emission->model->ir,
                     arena,
                     emission,
                     arena_map(arena),
                     arena_map(arena),
                     arena_map(arena),
                     arena_map(arena),
                     .has_no_team = is_serial || is_abreast};
    Scope *root = outermost_scope(&writer);
    root->is_abreast = is_abreast;
    if (is_abreast)
        write_line(root, "OPEN_LANES;");
    count_step_uses(&writer, steps);
    find_step_reductions(&writer, root, steps, 0, arena_map(arena));
    write_steps(&writer, root, steps);
    return (Body){root->text->str, writer.scratch_tape_bytes};
}

Body write_serial_steps(const Emission *emission, Steps steps)
{
    return write_body(emission, steps, true, false);
}

void write_routine(const Emission *emission, const Routine *routine, GString *out)
{
    Body body =
        write_body(emission, routine->steps, false, runs_abreast(emission->layout, routine));
    emission->layout->tape_bytes = MAX(emission->layout->tape_bytes, body.tape_bytes);
    g_string_append_printf(out, "\n/* %s */\nINLINE %s\n{\n%s}\n", routine->comment,
                           routine->header, body.text);
}
