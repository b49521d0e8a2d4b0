/* What an expression stands for while it is lowered. An array is never stored: it is its element,
 * written as a function of an index, so reading it fuses it into the reader. */
#ifndef FRONT_VALUE_H
#define FRONT_VALUE_H

#include "ir/rewrite.h"

typedef enum { VALUE_SCALAR, VALUE_TUPLE, VALUE_ARRAY, VALUE_FUNCTION } ValueKind;

typedef struct Value {
    ValueKind kind;
    Node *node;                 /* A scalar, or an array's index. */
    struct Value *element;      /* Of an array. */
    LIST(struct Value *) items; /* Of a tuple. */
    struct Statement *function; /* That was given as an argument. */
    Slots free;
    int size; /* How many values it is made of. */
} Value;

Value *value_scalar(Ir *ir, Node *node);
Value *value_array(Ir *ir, Node *index, Value *element);
/* An array with an axis for each of `indices`, outermost first. */
Value *value_nested(Ir *ir, Node *const *indices, int rank, Value *element);
Value *value_tuple(Ir *ir, Value **items, int count);

Node *value_extent(const Value *array);
int value_rank(const Value *value);
/* The element under all its axes. */
const Value *value_innermost(const Value *value);
/* "a number", "an array", ..., for messages. */
const char *value_description(const Value *value);

/* `position` must be in range. */
Value *value_at(Ir *ir, Value *array, Node *position);
/* Null if the two differ in shape. */
Value *value_select(Ir *ir, Node *condition, Value *if_true, Value *if_false);
/* Whether two extents are known to differ. */
bool extents_differ(const Node *a, const Node *b);

#endif
