/* For formulas, where `ir` is in scope: K(0.5) is a real, N(1) an integer, and F(EXP, a) and
 * G(ADD, a, b) are operations. */
#ifndef IR_SHORTHAND_H
#define IR_SHORTHAND_H

#include "ir/ir.h"

#define K(value) ir_real(ir, value)
#define N(value) ir_integer(ir, value)
#define F(NAME, a) ir_unary(ir, IR_##NAME, a)
#define G(NAME, a, b) ir_binary(ir, IR_##NAME, a, b)

#endif
