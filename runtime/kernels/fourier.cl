/* Lets a complex transform of whole arrays stand in for the others. The host defines `real` and
 * `real2`. `full` has the three axes' lengths, and `kept` those in `memory`, which may be folded.
 */

static ulong place_in(ulong4 lengths, ulong4 at)
{
    return ((at.w * lengths.x + at.x) * lengths.y + at.y) * lengths.z + at.z;
}

/* The fourth is the array's number. */
static ulong4 subscripts_in(ulong4 lengths, ulong place)
{
    ulong row = place / lengths.z, plane = row / lengths.y;
    return (ulong4)(plane % lengths.x, row % lengths.y, place % lengths.z, plane / lengths.x);
}

kernel void widen(global const real *memory, ulong first, global real2 *whole, ulong4 full,
                  ulong4 kept)
{
    ulong4 at = subscripts_in(full, get_global_id(0));
    at.xyz = select(full.xyz - at.xyz, at.xyz, at.xyz < kept.xyz);
    whole[get_global_id(0)] = (real2)(memory[first + place_in(kept, at)], 0);
}

/* `kept.w` is 2 to keep the imaginary parts, and else 1. */
kernel void narrow(global real *memory, ulong first, global const real *whole, ulong4 full,
                   ulong4 kept)
{
    ulong k = get_global_id(0);
    memory[first + k] = whole[2 * place_in(full, subscripts_in(kept, k / kept.w)) + k % kept.w];
}
