/* Orders a routine's values into statements and loops. A value is written when it is first needed,
 * in the outermost scope that binds its indices, and reductions over one index share a loop. */
#include "emit/writer.h"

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
    for (Slots left = node->free; scope && left; scope = scope->parent) {
        Slots bound = scope->index ? SLOT(scope->index->tag) : 0;
        if (scope->is_vector && (left & bound))
            return true;
        left &= ~bound;
    }
    return false;
}

static Scope *home_of(Scope *scope, const Node *node)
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
    const char *name = new_name(writer, NULL, "count");
    write_line(scope, "const int %s = %s;", name, count);
    return name;
}

static Scope *open_loop(Writer *writer, Scope *parent, Node *index, LoopKind kind)
{
    Scope *loop = open_scope(writer, parent, index);
    loop->extent = write_extent(writer, parent, index->operands[0]);
    loop->counter = new_name(writer, NULL, kind == LOOP_PLAIN ? "j" : "i");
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

static void close_loop(Writer *writer, Scope *loop, LoopKind kind)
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

static bool can_share_loop(const Node *a, const Node *b)
{
    return ir_is_reduction(b) && a->operands[0] == b->operands[0] && a->free == b->free &&
           is_wide_reduction(a) == is_wide_reduction(b);
}

typedef struct {
    Writer *writer;
    Scope *scope;
    const Node *like;
    GHashTable *known;
} Waiting;

/* A reduction under `node` that must be finished before a loop like `like` can compute `node`. */
static Node *waits_for(Waiting *waiting, Node *node)
{
    void *blocker = NULL;
    if (g_hash_table_lookup_extended(waiting->known, node, NULL, &blocker))
        return blocker;
    for (int k = 0; k < op_table[node->op].operands && !blocker; k++) {
        Node *operand = node->operands[k];
        const Scope *home = operand->free ? waiting->scope : home_of(waiting->scope, operand);
        if (g_hash_table_contains(home->names, operand))
            continue;
        bool blocks = can_share_loop(waiting->like, operand) ||
                      g_hash_table_contains(waiting->writer->in_progress, operand);
        blocker = blocks ? operand : waits_for(waiting, operand);
    }
    g_hash_table_insert(waiting->known, node, blocker);
    return blocker;
}

static Nodes loop_mates(Writer *writer, Scope *scope, const Node *reduction)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    Waiting waiting = {writer, scope, reduction, known};
    Nodes mates = {0};
    EACH_ITEM (Node *, item, scope->reductions)
        if (can_share_loop(reduction, *item) && !g_hash_table_contains(scope->names, *item) &&
            !g_hash_table_contains(writer->in_progress, *item) && !waits_for(&waiting, *item))
            PUSH(writer->arena, mates, *item);
    return mates;
}

static Accumulator declare_accumulator(Writer *writer, Scope *scope, Node *node)
{
    bool has_lanes =
        !writer->has_no_team && is_wide_reduction(node) && writer->emission->layout->width > 1;
    Accumulator accumulator = {node, has_lanes || is_vector(scope, node),
                               .total = new_name(writer, node->hint, "total")};
    Node *neutral = ir_neutral(writer->ir, node->op, node->operands[1]->type);
    const char *whole = accumulator.is_vector ? "integers" : "long";
    write_line(scope, "%s %s = %s;",
               neutral->type == TYPE_REAL ? spell_type(neutral, accumulator.is_vector) : whole,
               accumulator.total, spell(writer, scope, neutral).text);
    if (node->op == IR_ARGMIN || node->op == IR_ARGMAX) {
        accumulator.position = new_name(writer, node->hint, "position");
        write_line(scope, "%s %s = -1;", whole, accumulator.position);
    }
    return accumulator;
}

static void write_element(Writer *writer, Scope *loop, Accumulator *accumulator)
{
    Node *node = accumulator->node, *index = node->operands[0], *condition = node->operands[2];
    if (is_vector(loop->parent, index->operands[0])) /* The loop runs as far as its longest lane. */
        condition = ir_binary(writer->ir, IR_AND,
                              ir_binary(writer->ir, IR_LT, index, index->operands[0]), condition);
    if (!ir_is_constant(condition, true))
        accumulator->condition = write_as(writer, loop, condition, accumulator->is_vector).text;
    accumulator->element = write_as(writer, loop, node->operands[1], accumulator->is_vector).text;
}

static void assign(Writer *writer, Scope *scope, const Accumulator *accumulator, const char *target,
                   Type type, const char *value)
{
    if (accumulator->is_vector && accumulator->condition)
        value =
            spell_choice(writer, TEXT("(%s)", accumulator->condition), true, type, value, target);
    write_line(scope, "%s = %s;", target, value);
}

static void accumulate(Writer *writer, Scope *scope, const Accumulator *accumulator)
{
    Op combiner = ir_combiner(accumulator->node->op);
    Type type = accumulator->node->operands[1]->type;
    const char *total = accumulator->total, *element = accumulator->element;
    if (accumulator->position) {
        const char *position = accumulator->position;
        const char *is_better = TEXT("(%s) %s %s", element, combiner == IR_MIN ? "<" : ">", total);
        if (accumulator->is_vector)
            is_better = TEXT("to_integers(%s)", is_better);
        assign(writer, scope, accumulator, position, TYPE_INTEGER,
               TEXT("((%s < 0) | (%s) ? (long)%s : %s)", position, is_better,
                    binder_of(scope, accumulator->node->operands[0]->tag)->counter, position));
    }
    if (combiner == IR_ADD && !(accumulator->is_vector && accumulator->condition))
        write_line(scope, "%s += %s;", total, element);
    else
        assign(writer, scope, accumulator, total, type,
               fill_in(writer->arena, op_table[combiner].spelling,
                       (const char *[]){total, TEXT("(%s)", element)}));
}

/* Scalars with one condition share an `if`. */
static void accumulate_all(Writer *writer, Scope *loop, const Accumulator *accumulators, int count)
{
    for (int first = 0, last; first < count; first = last) {
        const char *condition =
            accumulators[first].is_vector ? NULL : accumulators[first].condition;
        Scope *scope = condition ? open_scope(writer, loop, NULL) : loop;
        for (last = first; last < count && g_strcmp0(accumulators[last].condition,
                                                     accumulators[first].condition) == 0;
             last++)
            accumulate(writer, scope, &accumulators[last]);
        if (condition)
            close_scope(scope, TEXT("if (%s)", condition));
    }
}

/* Adds the reductions to an open loop, and closes it. */
static void finish_loop(Writer *writer, Scope *loop, Nodes mates, LoopKind kind)
{
    Scope *scope = loop->parent;
    EACH_ITEM (Node *, mate, mates)
        g_hash_table_add(writer->in_progress, *mate);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    EACH_ITEM (Node *, mate, mates)
        for (int k = 1; k < 3; k++)
            find_reductions(writer, loop, (*mate)->operands[k], 0, seen);
    Accumulator *accumulators = NEW_ARRAY(writer->arena, Accumulator, mates.count);
    for (int k = 0; k < mates.count; k++)
        accumulators[k] = declare_accumulator(writer, scope, mates.items[k]);
    for (int k = 0; k < mates.count; k++)
        write_element(writer, loop, &accumulators[k]);
    accumulate_all(writer, loop, accumulators, mates.count);
    if (kind == LOOP_WIDE)
        sum_in_blocks(writer, loop, accumulators, mates.count);
    close_loop(writer, loop, kind);
    name_totals(writer, scope, accumulators, mates.count, kind);
}

/* Writes loops of its kind, each with all that is ready for it, until it has been in one. */
static const char *write_reduction(Writer *writer, Scope *scope, Node *node)
{
    while (!g_hash_table_contains(scope->names, node)) {
        Nodes mates = loop_mates(writer, scope, node);
        if (!mates.count)
            PUSH(writer->arena, mates, node);
        LoopKind kind = kind_of_reduction(writer, scope, mates);
        finish_loop(writer, open_loop(writer, scope, node->operands[0], kind), mates, kind);
    }
    return g_hash_table_lookup(scope->names, node);
}

static bool needs_no_name(const Scope *scope, const Node *node)
{
    return node->op == IR_CONSTANT || node->op == IR_SIZE || node->op == IR_KNOWN_COST ||
           node->op == IR_STORED || node->op == IR_CACHED || node->op == IR_STATE ||
           node->op == IR_VARIABLE || (node->op == IR_INDEX && !is_vector(scope, node));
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
    const char *line = lines ? g_hash_table_lookup(lines, node->hint) : NULL;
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
            kind_of_reduction(writer, scope, (Nodes){item, 1}) == LOOP_WIDE)
            return loop_mates(writer, scope, *item);
    return (Nodes){0};
}

static void write_steps(Writer *writer, Scope *scope, Steps steps);

static void write_block(Writer *writer, Scope *scope, const Step *step)
{
    if (!step->index) {
        const char *condition = write_value(writer, scope, step->condition).text;
        Scope *inside = open_scope(writer, scope, NULL);
        write_steps(writer, inside, step->body);
        close_scope(inside, TEXT("if (%s)", condition));
        return;
    }
    Scope *loop = open_loop(writer, scope, step->index, step->kind);
    loop->is_divided |= step->opening != NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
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
        finish_loop(writer, loop, riders_of(writer, scope, step), step->kind);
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
        if (!step->text || step->effect != EFFECT_TEXT)
            continue;
        const char *operands[3] = {NULL, NULL, NULL};
        for (int k = 0; k < 3 && step->operands[k]; k++)
            operands[k] = write_value(writer, scope, step->operands[k]).text;
        write_line(scope, "%s", fill_in(writer->arena, step->text, operands));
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

static Body write_body(const Emission *emission, Steps steps, bool has_no_team)
{
    Arena *arena = emission->model->arena;
    Writer writer = {emission->model->ir,
                     arena,
                     emission,
                     arena_map(arena),
                     arena_map(arena),
                     arena_map(arena),
                     .has_no_team = has_no_team};
    Scope *root = outermost_scope(&writer);
    count_step_uses(&writer, steps);
    find_step_reductions(&writer, root, steps, 0, arena_map(arena));
    write_steps(&writer, root, steps);
    return (Body){root->text->str, writer.scratch_tape_bytes};
}

Body write_serial_steps(const Emission *emission, Steps steps)
{
    return write_body(emission, steps, true);
}

void write_routine(const Emission *emission, const Routine *routine, GString *out)
{
    Body body = write_body(emission, routine->steps, false);
    emission->layout->tape_bytes = MAX(emission->layout->tape_bytes, body.tape_bytes);
    g_string_append_printf(out, "\n/* %s */\nINLINE %s\n{\n%s}\n", routine->comment,
                           routine->header, body.text);
}
