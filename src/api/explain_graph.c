/* The graphical model, with plates, in Graphviz's DOT. */
#include "api/explain.h"

#include <string.h>

static const char FROM_DEFAULT[] = " [style=dashed]";

typedef struct Plate {
    const char *size; /* Null for the whole graph. */
    Symbols names;
    LIST(struct Plate *) inner;
} Plate;

typedef struct {
    Explanation *page;
    GHashTable *edges; /* Their lines, so that each is drawn once. */
} Drawing;

/* In quotes, only these three characters mean something to a label. */
static const char *quoted(const Explanation *page, const char *text)
{
    GString *label = arena_string(page->arena);
    g_string_append(label, notate_text(page->notation, text));
    g_string_replace(label, "\\", "\\\\", 0);
    g_string_replace(label, "\"", "\\\"", 0);
    g_string_replace(label, "&", "&amp;", 0);
    return arena_printf(page->arena, "\"%s\"", label->str);
}

/* Arrows pass through the other values, such as the arguments of parts. */
static bool is_drawn(const Explanation *page, const Symbol *name)
{
    unsigned feeds = page->reach->feeds[name->id];
    bool matters = feeds & (FEEDS_DENSITY | FEEDS_OUTPUT);
    if (name->kind != SYMBOL_VALUE)
        return matters || is_own(page, name->span);
    return matters && name->declaration->left && is_own(page, name->span);
}

static const char *style_of(const Explanation *page, const Symbol *name)
{
    if (name->kind == SYMBOL_PARAM && !given_input(page, name->name))
        return "shape=ellipse";
    if (name->kind == SYMBOL_VALUE)
        return "shape=ellipse, peripheries=2";
    return name->is_observed ? "shape=ellipse, style=filled, fillcolor=gray80" : "shape=box";
}

static Plate *inner_plate(Arena *arena, Plate *outer, const char *size)
{
    EACH_ITEM (Plate *, inner, outer->inner)
        if (strcmp((*inner)->size, size) == 0)
            return *inner;
    Plate *plate = NEW(arena, Plate);
    plate->size = size;
    PUSH(arena, outer->inner, plate);
    return plate;
}

/* A plate for each axis. A parameter's can also be a plain number. */
static void place(Arena *arena, Plate *plate, Symbol *name)
{
    for (int axis = 0; axis < MAX_RANK; axis++) {
        const char *size = axis_name(name, axis);
        if (!size && name->kind == SYMBOL_PARAM && axis < name->declaration->items.count)
            size = notate((Notation){arena, false}, written_axis(name->declaration, axis));
        if (!size)
            break;
        plate = inner_plate(arena, plate, size);
    }
    PUSH(arena, plate->names, name);
}

static void draw_plate(Explanation *page, const Plate *plate, int depth, int *count)
{
    int indent = 2 * depth;
    EACH_ITEM (Symbol *, name, plate->names)
        g_string_append_printf(page->out, "%*s%s [%s];\n", indent, "", quoted(page, (*name)->name),
                               style_of(page, *name));
    EACH_ITEM (Plate *, inner, plate->inner) {
        g_string_append_printf(page->out, "%*ssubgraph cluster_%d {\n%*s  label=%s;\n", indent, "",
                               (*count)++, indent, "", quoted(page, (*inner)->size));
        draw_plate(page, *inner, depth + 1, count);
        g_string_append_printf(page->out, "%*s}\n", indent, "");
    }
}

static void draw_arrows(Drawing *drawing, Symbols parents, const char *child)
{
    Explanation *page = drawing->page;
    EACH_ITEM (Symbol *, parent, parents) {
        const char *from = quoted(page, (*parent)->name);
        char *line = arena_printf(page->arena, "  %s -> %s;\n", from, child);
        if (!g_hash_table_add(drawing->edges, line))
            continue;
        if (is_drawn(page, *parent))
            g_string_append(page->out, line);
        else
            draw_arrows(drawing, page->reach->parents[(*parent)->id], child);
    }
}

/* Arrows point at what is observed or, where that is not one name, at a square for the term. */
static void draw_term(Drawing *drawing, const Statement *term, int number)
{
    Explanation *page = drawing->page;
    Symbols left = reach_reads(page->reach, term->left);
    const char *child = arena_printf(page->arena, "%d", number);
    if (left.count == 1 && is_drawn(page, left.items[0])) {
        child = quoted(page, left.items[0]->name);
    } else {
        const char *label = term->kind == STATEMENT_SAMPLE   ? term->value->name
                            : term->kind == STATEMENT_TARGET ? "target"
                                                             : "objective";
        g_string_append_printf(
            page->out,
            "  %s [shape=box, style=filled, fillcolor=black, fontcolor=white, label=%s];\n", child,
            quoted(page, label));
        draw_arrows(drawing, left, child);
    }
    draw_arrows(drawing, reach_reads(page->reach, term->value), child);
}

void explain_graph(Explanation *page)
{
    Plate whole = {};
    int plates = 0, terms = 0;
    EACH_ITEM (Symbol *, name, page->reach->names)
        if (is_drawn(page, *name))
            place(page->arena, &whole, *name);
    g_string_append(page->out,
                    "digraph model {\n"
                    "  graph [fontname=Helvetica, labelloc=b, labeljust=r, style=rounded];\n"
                    "  node [fontname=Helvetica];\n");
    draw_plate(page, &whole, 1, &plates);
    Drawing drawing = {page, arena_name_map(page->arena)};
    EACH_ITEM (Symbol *, name, page->reach->names)
        if (is_drawn(page, *name))
            draw_arrows(&drawing, page->reach->parents[(*name)->id],
                        arena_printf(page->arena, "%s%s", quoted(page, (*name)->name),
                                     (*name)->kind == SYMBOL_DATA ? FROM_DEFAULT : ""));
    EACH_ITEM (Statement *, statement, page->program->statements)
        if (is_likelihood(*statement))
            draw_term(&drawing, *statement, terms++);
    g_string_append(page->out, "}\n");
}
