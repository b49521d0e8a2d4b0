/* Arrays of several axes are read through one flat index, whose digits are their subscripts. */
#ifndef IR_DIGITS_H
#define IR_DIGITS_H

#include "ir/rewrite.h"

/* How far the flat index moves for one step of this digit of it, or 0 if it is no digit. */
int64_t digit_stride(const Node *digit);
/* Takes apart again the digits of an index that has been replaced by a sum of them. */
Rewrite *unflattening_create(Ir *ir);
/* How far `offset` usually moves for one step of the index in `slot`, or -1 if that is unknown. */
int64_t offset_stride(const Node *offset, int64_t slot);

#endif
