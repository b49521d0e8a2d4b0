/* Whole numbers of any type, rounded up. Each reads `part` more than once. */
#ifndef BASE_ROUNDING_H
#define BASE_ROUNDING_H

/* How many parts of that size hold the whole. */
#define PARTS_OF(whole, part) (((whole) + (part) - 1) / (part))
#define ROUND_UP(whole, part) (PARTS_OF(whole, part) * (part))

#endif
