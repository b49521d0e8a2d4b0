#include "plan/keys.h"

double range_of_key(const Node *key)
{
    return key->high - key->low + 1;
}

static void add_key(Keys *keys, Node *key)
{
    int at = 0;
    while (at < keys->count && keys->items[at]->id < key->id)
        at++;
    if (at < keys->count && keys->items[at] == key)
        return;
    keys->are_too_many |= keys->count == MOST_KEYS;
    if (keys->are_too_many)
        return;
    for (int k = keys->count++; k > at; k--)
        keys->items[k] = keys->items[k - 1];
    keys->items[at] = key;
}

static bool is_key(const KeyFinder *finder, const Node *node)
{
    bool is_subscript = node->op == IR_CHECKED || node->op == IR_MOD || node->op == IR_QUOTIENT;
    return is_subscript && node->type == TYPE_INTEGER && range_of_key(node) <= finder->widest;
}

const Keys *keys_of(KeyFinder *finder, Node *node)
{
    Keys *keys = g_hash_table_lookup(finder->known, node);
    if (keys)
        return keys;
    keys = NEW(finder->ir->arena, Keys);
    g_hash_table_insert(finder->known, node, keys);
    if (node->op == IR_INDEX) {
        add_key(keys, node);
        return keys;
    }
    keys->reads_lanes = node->op == IR_IS_LIVE;
    Slots bound = ir_binds_index(node) ? SLOT(node->operands[0]->tag) : 0;
    for (int k = 0; k < 3 && node->free && node->operands[k]; k++) {
        const Keys *inner =
            keys_of(finder, k == 0 && bound ? node->operands[0]->operands[0] : node->operands[k]);
        keys->are_too_many |= inner->are_too_many;
        keys->reads_lanes |= inner->reads_lanes;
        for (Node *const *key = inner->items; key < inner->items + inner->count; key++) {
            if (!((*key)->free & bound))
                add_key(keys, *key);
            EACH_SLOT (slot, (*key)->free & bound ? (*key)->free & ~bound : 0)
                add_key(keys, ir_free_index(*key, slot));
        }
    }
    /* In leader[kind[s]], the inner subscript can take fewer values than the outer. */
    if (node->free && is_key(finder, node) &&
        (keys->are_too_many || keys->reads_lanes || range_of_key(node) <= combinations(keys)))
        *keys = (Keys){{node}, 1, false, false};
    return keys;
}

double combinations(const Keys *keys)
{
    double count = 1;
    for (int k = 0; k < keys->count; k++)
        count *= range_of_key(keys->items[k]);
    return count;
}

Keys fewest_keys(KeyFinder *finder, Node *node)
{
    Keys found = *keys_of(finder, node), indices = {.reads_lanes = found.reads_lanes};
    EACH_SLOT (slot, node->free)
        add_key(&indices, ir_free_index(node, slot));
    return found.are_too_many ||
                   (!indices.are_too_many && combinations(&indices) < combinations(&found))
               ? indices
               : found;
}

/* The keys' values at one position in an array. */
typedef struct {
    Keys keys;
    Node *position;
    Slots hidden; /* By the loops that the rewrite has entered. */
} Place;

static Node *place_rule(Rewrite *self, Node *node)
{
    Ir *ir = self->ir;
    const Place *place = self->context;
    Node *rest = place->position;
    Slots slots = 0;
    for (int k = 0; k < place->keys.count; k++) {
        Node *key = place->keys.items[k], *range = ir_integer(ir, (int64_t)range_of_key(key));
        if (key == node && !(key->free & place->hidden))
            return ir_binary(ir, IR_ADD, ir_integer(ir, (int64_t)key->low),
                             ir_binary(ir, IR_MOD, rest, range));
        rest = ir_binary(ir, IR_QUOTIENT, rest, range);
        slots |= key->free;
    }
    if (!(node->free & slots & ~place->hidden))
        return node;
    if (!ir_binds_index(node))
        return rewrite_operands(self, node);
    Place inside = *place;
    inside.hidden |= SLOT(node->operands[0]->tag);
    return rewrite_operands(rewrite_create(ir, place_rule, &inside), node);
}

Rewrite *placing_create(Ir *ir, const Keys *keys, Node *position)
{
    Place *place = NEW(ir->arena, Place);
    *place = (Place){*keys, position, 0};
    return rewrite_create(ir, place_rule, place);
}

Node *position_of(Rewrite *self, const Keys *keys)
{
    Ir *ir = self->ir;
    Node *position = ir_integer(ir, 0);
    for (int k = keys->count; k-- > 0;) {
        Node *key = keys->items[k];
        Node *digit = ir_binary(ir, IR_SUB, rewrite(self, key), ir_integer(ir, (int64_t)key->low));
        position = ir_binary(
            ir, IR_ADD, ir_binary(ir, IR_MUL, position, ir_integer(ir, (int64_t)range_of_key(key))),
            digit);
    }
    return position;
}
