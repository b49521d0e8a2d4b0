/* Lets a complex transform stand in for a real one. The host defines `real` and `real2`. */

kernel void widen(global const real *memory, ulong first, global real2 *whole)
{
    size_t k = get_global_id(0);
    whole[k] = (real2)(memory[first + k], 0);
}

/* Keeps the first `kept` elements of each row of `length`. */
kernel void halve(global real2 *memory, ulong first, global const real2 *whole, ulong length)
{
    size_t k = get_global_id(0), kept = length / 2 + 1;
    memory[first + k] = whole[k / kept * length + k % kept];
}
