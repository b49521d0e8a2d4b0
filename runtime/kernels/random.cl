/* Random numbers, from Philox4x32-10 (Salmon and others 2011). Each is a function of a key and a
 * counter, so none depends on what ran before it, or beside it. */

INLINE philox4x32_ctr_t random_words(uint key_low, uint key_high, uint a, uint b, uint c, uint d)
{
    philox4x32_ctr_t counter = {{a, b, c, d}};
    philox4x32_key_t key = {{key_low, key_high}};
    return philox4x32_R(10, counter, key);
}

INLINE uint4 random_bits(uint2 key, uint a, uint b, uint c, uint d)
{
    philox4x32_ctr_t words = random_words(key.x, key.y, a, b, c, d);
    return (uint4)(words.v[0], words.v[1], words.v[2], words.v[3]);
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

INLINE void fill_uniforms(uint key_low, uint key_high, int use, uint call, long turn,
                          real *uniforms)
{
    philox4x32_ctr_t words =
        random_words(key_low, key_high, call, (uint)turn, (uint)(turn >> 32), use);
    _Pragma("unroll") for (int k = 0; k < ELEMENTS_A_CALL; k++)
#if DOUBLE
        uniforms[k] = fmin((double)upsample(words.v[2 * k], words.v[2 * k + 1]) * 0x1p-64 + 0x1p-65,
                           1 - DBL_EPSILON / 2);
#else
        uniforms[k] = float_uniform(words.v[k]);
#endif
}

/* The model's random_uniform() number `use`. */
INLINE real uniform_at(uint2 key, int use, long element, long turn)
{
    real uniforms[4] = {0};
    fill_uniforms(key.x, key.y, use, (uint)element / ELEMENTS_A_CALL, turn, uniforms);
    uint k = (uint)element % ELEMENTS_A_CALL;
    return k == 0 ? uniforms[0] : k == 1 ? uniforms[1] : k == 2 ? uniforms[2] : uniforms[3];
}

#define LANE_UNIFORM(k, lane, use, element, turn)                                                  \
    uniform_at(problem->key, use, (element).lane, (turn).lane)
#define UNIFORMS_AT(use, element, turn) ((reals)(LANES(LANE_UNIFORM, use, element, turn)))

#if WIDTH > 1
#define CALLS (WIDTH / ELEMENTS_A_CALL)
#if GROUP == 1 && CALLS >= 4 /* A CPU then makes the calls side by side, in a vector. */
#define EACH_CALL(k)                                                                               \
    _Pragma("clang loop vectorize_width(4) unroll(disable)") for (int k = 0; k < CALLS; k++)
#else
#define EACH_CALL(k) _Pragma("unroll") for (int k = 0; k < CALLS; k++)
#endif

/* The same for the WIDTH elements from `first`, which is a multiple of that. */
INLINE reals uniforms_from(uint2 key, int use, uint first, long turn)
{
    real uniforms[WIDTH];
    const uint key_low = key.x, key_high = key.y;
    EACH_CALL (k)
        fill_uniforms(key_low, key_high, use, first / ELEMENTS_A_CALL + k, turn,
                      uniforms + k * ELEMENTS_A_CALL);
    return LOAD(uniforms);
}
#endif

#if ABREAST > 1
#define LANE_OWN_UNIFORM(k, lane, use, element, turn)                                              \
    uniform_at(problem[k].key, use, (element).lane, (turn).lane)
#define UNIFORMS_OF_LANES(use, element, turn) ((reals)(LANES(LANE_OWN_UNIFORM, use, element, turn)))

/* What the latest call for one of the model's random numbers gave each lane. */
typedef struct {
    long call, turn;
    real uniforms[ELEMENTS_A_CALL][WIDTH];
} Latest;

typedef struct {
    uint low[WIDTH], high[WIDTH];
} Keys;
#define KEYS_OF_LANES ((Keys){{FIELD_OF_LANES(uint, key.x)}, {FIELD_OF_LANES(uint, key.y)}})

#define SIDE_BY_SIDE(lane)                                                                         \
    _Pragma("clang loop vectorize(enable) unroll(disable)") for (int lane = 0; lane < WIDTH; lane++)

APART void call_abreast(Latest *restrict latest, const Keys *restrict keys, int use)
{
    const uint call = (uint)latest->call;
    const long turn = latest->turn;
    SIDE_BY_SIDE (lane) {
        real own[ELEMENTS_A_CALL];
        fill_uniforms(keys->low[lane], keys->high[lane], use, call, turn, own);
        _Pragma("unroll") for (int k = 0; k < ELEMENTS_A_CALL; k++) latest->uniforms[k][lane] =
            own[k];
    }
}

/* The same where all lanes want one element and turn. */
INLINE reals uniforms_abreast(Keys keys, Latest *latest, int use, uint element, long turn)
{
    if (latest->call != element / ELEMENTS_A_CALL || latest->turn != turn) {
        latest->call = element / ELEMENTS_A_CALL;
        latest->turn = turn;
        call_abreast(latest, &keys, use);
    }
    return LOAD(latest->uniforms[element % ELEMENTS_A_CALL]);
}
#endif

/* Proposals need no more than single precision, and NVIDIA's hardware functions have nearly that.
 */
#if IS_NVIDIA
#define QUICK(function) native_##function
#else
#define QUICK(function) function
#endif

#if WIDTH > 1 && GROUP == 1
#define quick_log(x) ((float)lone_log(x))

/* The sine of 2 pi turns, by Taylor's series on a quarter turn. It is several times as fast as
 * PoCL's. */
INLINE float4 sines_of_turns(float4 turns)
{
    turns = turns > 0.25f ? 0.5f - turns : turns < -0.25f ? -0.5f - turns : turns;
    float4 x = 2 * M_PI_F * turns, square = x * x, series = 0;
    float term = 1.0f / 6227020800L;
    _Pragma("unroll") for (int n = 13; n > 1; term *= -n * (n - 1), n -= 2) series =
        series * square + term;
    return x + x * square * series;
}
#else
#define quick_log QUICK(log)
#define sines_of_turns(turns) QUICK(sin)(2 * M_PI_F * (turns))
#endif

INLINE float log_uniform(uint bits)
{
    return fmin(quick_log(float_uniform(bits)), 0);
}

/* Box and Muller's transform. */
INLINE float4 normals(uint4 bits)
{
    float4 uniforms = convert_float4(bits) * 0x1p-32f + 0x1p-33f;
    float2 logarithms = (float2)(quick_log(uniforms.x), quick_log(uniforms.z));
    float4 radii = QUICK(sqrt)(fmax(-2 * logarithms.xxyy, 0));
    float4 turns = uniforms.yyww - (float4)(0.5f, 0.25f, 0.5f, 0.25f);
    return radii * sines_of_turns(turns);
}
