/* A result is set to NaN where it needs a missing value. Arithmetic often does that by itself, and
 * the test, which can be a whole reduction, is then dropped. */
#ifndef MODEL_NAN_SPREAD_H
#define MODEL_NAN_SPREAD_H

#include "ir/rewrite.h"

Node *without_needless_tests(Ir *ir, Node *value);

#endif
