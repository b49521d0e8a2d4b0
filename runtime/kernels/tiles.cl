/* J'WJ from many long rows. By itself, a member reads and writes its whole triangle for each row.
 * So a work-group passes its rows through local memory, and each member keeps the sums of a few
 * blocks of the triangle in registers. The team's sum then puts the blocks together. */

#if USES_TILES

/* Block (a, b) has the elements (a + m SIDE, b + n SIDE), for m and n below 4, so that neighbours
 * read neighbouring numbers. A row's weight follows it, which makes its length odd. */
#define SIDE ((P + 3) / 4)
#define TILE_BLOCKS (SIDE * (SIDE + 1) / 2)
#define OWN_BLOCKS ((TILE_BLOCKS + GROUP - 1) / GROUP)
#define COHORTS (GROUP > TILE_BLOCKS ? GROUP / TILE_BLOCKS : 1) /* Members that have one block. */
#define TILE_PITCH (4 * SIDE + 1)
#define MOST_TILE_ROWS (SIDE > 26 ? 16 : SIDE > 13 ? 32 : 64)
#define TILE_ROWS (GROUP < MOST_TILE_ROWS ? GROUP : MOST_TILE_ROWS)
#define TILE_ROOM (TILE_ROWS * TILE_PITCH)

/* More blocks than this cannot be registers anyway. */
#if OWN_BLOCKS <= 5
#define EACH_OWN_BLOCK(own) FULLY (own, OWN_BLOCKS)
#else
#define EACH_OWN_BLOCK(own) _Pragma("unroll 1") for (int own = 0; own < OWN_BLOCKS; own++)
#endif
#define FULLY(k, count) _Pragma("unroll") for (int k = 0; k < (count); k++)
#define SHARE_ROWS(i, count)                                                                       \
    for (int i = problem->team.member, i##_turn = 0; i##_turn < TURNS(count, 1);                   \
         i += TEAM, i##_turn++, pass_rows(&tiles, waiting_row, problem->team))                     \
        if (i < (count))

typedef struct {
    int a[OWN_BLOCKS], b[OWN_BLOCKS], first_row[OWN_BLOCKS];
    real sums[OWN_BLOCKS][4][4];
    real weight; /* Of the row that waits, or 0. */
} Tiles;

/* The row is apart, since a subscript that is not constant keeps a struct out of registers. */
#define OPEN_TILES                                                                                 \
    real waiting_row[P];                                                                           \
    Tiles tiles = open_tiles(problem->team)

INLINE Tiles open_tiles(Team team)
{
    Tiles tiles = {0};
    EACH_OWN_BLOCK (own) {
        int place = own * GROUP + team.member % GROUP, a = 0, b = place % TILE_BLOCKS;
        while (b > a)
            b -= ++a;
        tiles.a[own] = a;
        tiles.b[own] = b;
        tiles.first_row[own] = place / TILE_BLOCKS < COHORTS ? place / TILE_BLOCKS : TILE_ROWS;
    }
    return tiles;
}

#define ADD_TO_TILES(q, row, row_weight)                                                           \
    tiles.weight = row_weight;                                                                     \
    EACH_IN_ROW (k, FREE)                                                                          \
    waiting_row[k] = row[k]

INLINE void pass_rows(Tiles *tiles, const real *waiting_row, Team team)
{
    local real *tile = team.exchange + EXCHANGE_LENGTH;
    _Pragma("unroll 1") for (int first = 0; first < GROUP; first += TILE_ROWS)
    {
        int place = team.member % GROUP - first;
        group_barrier();
        if (place >= 0 && place < TILE_ROWS) {
            EACH_IN_ROW (k, 4 * SIDE)
                tile[place * TILE_PITCH + k] = k < FREE && tiles->weight != 0 ? waiting_row[k] : 0;
            tile[place * TILE_PITCH + 4 * SIDE] = tiles->weight;
        }
        group_barrier();
        EACH_OWN_BLOCK (own) {
            real sums[4][4] = {0};
            local const real *a = tile + tiles->a[own], *b = tile + tiles->b[own];
            UNROLL(4)
            for (int at = tiles->first_row[own]; at < TILE_ROWS; at += COHORTS)
                FULLY (m, 4) {
                    real scaled = tile[at * TILE_PITCH + 4 * SIDE] * a[at * TILE_PITCH + m * SIDE];
                    FULLY (n, 4)
                        sums[m][n] += scaled * b[at * TILE_PITCH + n * SIDE];
                }
            FULLY (m, 4)
                FULLY (n, 4)
                    tiles->sums[own][m][n] += sums[m][n];
        }
    }
    tiles->weight = 0;
}

#define CLOSE_TILES(q) close_tiles(&tiles, q)

/* Sharers that have the same block take turns. */
INLINE void close_tiles(const Tiles *tiles, Quadratic *q)
{
    _Pragma("unroll 1") for (int turn = 0; turn < (SHARERS > 1 ? COHORTS : 1); turn++)
    {
        EACH_OWN_BLOCK (own)
            FULLY (m, 4)
                FULLY (n, 4) {
                    int a = tiles->a[own] + m * SIDE, b = tiles->b[own] + n * SIDE;
                    if (max(a, b) < FREE && (m >= n || tiles->a[own] != tiles->b[own]) &&
                        (SHARERS == 1 || tiles->first_row[own] == turn))
                        CURVATURE(q, max(a, b), min(a, b)) += tiles->sums[own][m][n];
                }
        sharers_barrier(q->team);
    }
}

#else

#define TILE_ROOM 0
#define OPEN_TILES
#define SHARE_ROWS(i, count) SHARE_OUT(i, count, 1, 1)
#define ADD_TO_TILES(q, row, weight) add_outer_product(q, row, row, weight)
#define CLOSE_TILES(q)

#endif
