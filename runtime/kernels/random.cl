/* Random numbers, from Philox4x32-10 (Salmon and others 2011). Each is a function of a key and a
 * counter, so none depends on what ran before it, or beside it. */

INLINE uint4 random_bits(uint2 key, uint a, uint b, uint c, uint d)
{
    philox4x32_ctr_t counter = {{a, b, c, d}};
    philox4x32_key_t whole_key = {{key.x, key.y}};
    counter = philox4x32_R(10, counter, whole_key);
    return (uint4)(counter.v[0], counter.v[1], counter.v[2], counter.v[3]);
}

/* A key of its own for one chain, or one attempt, of the problem at `position` before masking. */
INLINE uint2 problem_key(Options options, ulong position, uint chain)
{
    uint2 seed = (uint2)(options.seed_low, options.seed_high);
    return random_bits(seed, (uint)position, (uint)(position >> 32), chain, 0).xy;
}

/* The last word of a counter keeps a chain's uses of random numbers apart. */
enum { FOR_MOVES, FOR_NORMALS, FOR_STARTS, FOR_OUTPUTS };

/* Strictly between 0 and 1, and as fine near 0 as the bits allow. */
INLINE float float_uniform(uint bits)
{
    return fmin((float)bits * 0x1p-32f + 0x1p-33f, 1 - FLT_EPSILON / 2);
}

/* One call of the generator serves this many neighbouring elements. */
#define ELEMENTS_A_CALL (DOUBLE ? 2 : 4)

INLINE void fill_uniforms(uint2 key, int use, uint call, long turn, real *uniforms)
{
    uint4 bits = random_bits(key, call, (uint)turn, (uint)(turn >> 32), use);
    uint words[] = {bits.x, bits.y, bits.z, bits.w};
    _Pragma("unroll") for (int k = 0; k < ELEMENTS_A_CALL; k++)
#if DOUBLE
        uniforms[k] = fmin((double)upsample(words[2 * k], words[2 * k + 1]) * 0x1p-64 + 0x1p-65,
                           1 - DBL_EPSILON / 2);
#else
        uniforms[k] = float_uniform(words[k]);
#endif
}

/* The model's random_uniform() number `use`. */
INLINE real uniform_at(uint2 key, int use, long element, long turn)
{
    real uniforms[4] = {0};
    fill_uniforms(key, use, (uint)element / ELEMENTS_A_CALL, turn, uniforms);
    uint k = (uint)element % ELEMENTS_A_CALL;
    return k == 0 ? uniforms[0] : k == 1 ? uniforms[1] : k == 2 ? uniforms[2] : uniforms[3];
}

#define LANE_UNIFORM(k, lane, use, element, turn)                                                  \
    uniform_at(problem->key, use, (element).lane, (turn).lane)
#define UNIFORMS_AT(use, element, turn) ((reals)(LANES(LANE_UNIFORM, use, element, turn)))

#if WIDTH > 1
/* The same for the WIDTH elements from `first`, which is a multiple of that. */
INLINE reals uniforms_from(uint2 key, int use, uint first, long turn)
{
    real uniforms[WIDTH + ELEMENTS_A_CALL];
    _Pragma("unroll") for (int k = 0; k < WIDTH; k += ELEMENTS_A_CALL)
        fill_uniforms(key, use, first / ELEMENTS_A_CALL + k / ELEMENTS_A_CALL, turn, uniforms + k);
    return LOAD(uniforms);
}
#endif

/* Proposals need no more than single precision, and NVIDIA's hardware functions have nearly that.
 */
#if IS_NVIDIA
#define QUICK(function) native_##function
#else
#define QUICK(function) function
#endif

INLINE float log_uniform(uint bits)
{
    return fmin(QUICK(log)(float_uniform(bits)), 0);
}

/* Box and Muller's transform. Its functions take vectors, which a CPU computes much faster. */
INLINE float4 normals(uint4 bits)
{
    float4 uniforms = convert_float4(bits) * 0x1p-32f + 0x1p-33f;
    float4 radii = QUICK(sqrt)(fmax(-2 * QUICK(log)(uniforms.xxzz), 0));
    float4 turns = uniforms.yyww - (float4)(0.5f, 0.25f, 0.5f, 0.25f);
    return radii * QUICK(sin)(2 * M_PI_F * turns);
}
