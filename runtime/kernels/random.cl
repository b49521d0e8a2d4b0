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

/* Strictly between 0 and 1, and as fine near 0 as the bits allow. */
INLINE float float_uniform(uint bits)
{
    return fmin((float)bits * 0x1p-32f + 0x1p-33f, 1 - FLT_EPSILON / 2);
}

/* The model's random_uniform() number `use`. Neighbouring uses share a call of the generator. */
INLINE real uniform_at(uint2 key, int use, long element, long turn)
{
    uint4 bits =
        random_bits(key, (uint)element, (uint)turn, (uint)(turn >> 32), use / (DOUBLE ? 2 : 4));
#if DOUBLE
    ulong wide_bits = use % 2 ? upsample(bits.z, bits.w) : upsample(bits.x, bits.y);
    return fmin((double)wide_bits * 0x1p-64 + 0x1p-65, 1 - DBL_EPSILON / 2);
#else
    return float_uniform(use % 4 == 0   ? bits.x
                         : use % 4 == 1 ? bits.y
                         : use % 4 == 2 ? bits.z
                                        : bits.w);
#endif
}

#define LANE_UNIFORM(k, lane, use, element, turn)                                                  \
    uniform_at(problem->key, use, (element).lane, (turn).lane)
#define UNIFORMS_AT(use, element, turn) ((reals)(LANES(LANE_UNIFORM, use, element, turn)))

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
