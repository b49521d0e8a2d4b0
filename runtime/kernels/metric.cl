/* Learns the mass matrix from a window of draws and their gradients.
 *
 * T is chosen so that, in its space, the draws and the gradients have the same covariance. That
 * minimises the Fisher divergence from a standard normal, and for a normal posterior it is exact as
 * soon as the draws span it, wherever they lie. A diagonal T matches only the variances. */

#define PRODUCT(side, row, column) ELEMENT(KEPT_PRODUCTS + (side) * P + (row), column)
#define SWEEPS (6 + FREE / 8)

INLINE void clear_vectors(Store store, int first, int end)
{
    SLOWLY (vector, first, end)
        SLOWLY_EACH_BLOCK (b)
            KEPT(vector, b) = 0;
}

/* Welford's update, for the `count`-th draw of a window. `apart` is spare. */
INLINE void add_to_window(Store store, int side, const Vector *v, int count, Vector *apart)
{
    real share = 1 / (real)count;
    EACH_BLOCK (b) {
        apart->block[b] = v->block[b] - KEPT(KEPT_MEANS + side, b);
        KEPT(KEPT_MEANS + side, b) += share * apart->block[b];
        KEPT(KEPT_SQUARES + side, b) += (1 - share) * apart->block[b] * apart->block[b];
        if (DENSE)
            KEPT(KEPT_CANDIDATE, b) = (1 - share) * apart->block[b];
    }
    pass_elements(store);
    SLOWLY (row, 0, DENSE_ROWS) {
        real factor = ELEMENT(KEPT_CANDIDATE, row);
        EACH_BLOCK (b)
            KEPT(KEPT_PRODUCTS + side * P + row, b) += factor * apart->block[b];
    }
    pass_elements(store);
}

/* Adds `share` of row `from` to row `to` of a symmetric matrix, and the same for its columns. */
INLINE void shear(Store store, int side, int to, int from, real share)
{
    SLOWLY (b, 0, BLOCKS)
        KEPT(KEPT_PRODUCTS + side * P + to, b) += share * KEPT(KEPT_PRODUCTS + side * P + from, b);
    pass_elements(store);
    if (KEEPS(to))
        PRODUCT(side, to, to) += share * PRODUCT(side, to, from);
    EACH_COORDINATE (k)
        PRODUCT(side, k, to) = PRODUCT(side, to, k);
    pass_elements(store);
}

/* Lowers the sum of the two covariances' traces, by one element of T at a time. Each such step has
 * a closed form, and none can make T singular. */
INLINE void match_covariances(Store store)
{
    SLOWLY (turn, 0, SWEEPS * FREE) {
        int a = turn % FREE;
        SLOWLY (c, a + 1, FREE) {
            real share =
                (PRODUCT(0, a, c) - PRODUCT(1, a, c)) / (PRODUCT(0, a, a) + PRODUCT(1, c, c));
            pass_elements(store);
            SLOWLY (b, 0, BLOCKS)
                KEPT(KEPT_COLUMNS + a, b) += share * KEPT(KEPT_COLUMNS + c, b);
            SLOWLY (side, 0, 2)
                shear(store, side, side ? a : c, side ? c : a, side ? share : -share);
        }
        real stretch = sqrt(sqrt(PRODUCT(0, a, a) / PRODUCT(1, a, a)));
        stretch = stretch > 0 && isfinite(stretch) ? stretch : 1;
        pass_elements(store);
        EACH_COORDINATE (k) {
            ELEMENT(KEPT_COLUMNS + a, k) *= stretch;
            PRODUCT(0, a, k) /= stretch;
            PRODUCT(0, k, a) /= stretch;
            PRODUCT(1, a, k) *= stretch;
            PRODUCT(1, k, a) *= stretch;
        }
        pass_elements(store);
    }
}

/* Returns false if the chain has not moved. */
INLINE bool learn_scales(Store store, int count)
{
    /* The two variances' product is at least 1, unless the support has an edge or the chain has
     * seen little of it. The longer the window, the more that is blamed on an edge. */
    real haste = 100 / (real)count, slack = 1 + haste * haste * haste * haste;
    real moved = 0;
    EACH_COORDINATE (k) {
        real spread = ELEMENT(KEPT_SQUARES, k) / count;
        real stiffness = fmax(ELEMENT(KEPT_SQUARES + 1, k) / count, 1 / (slack * spread));
        real scale = sqrt(sqrt(spread) / sqrt(stiffness));
        bool is_known = scale > 0 && isfinite(scale) && !model_is_held(k);
        moved += is_known;
        if (is_known)
            ELEMENT(KEPT_STIFFNESS, k) = stiffness;
        if (is_known && !MASS_IS_GIVEN)
            ELEMENT(KEPT_SCALE, k) = scale;
        ELEMENT(KEPT_SQUARES, k) = is_known ? spread : 0;
    }
    join_sums(store, &moved, 1);
    return moved > 0;
}

/* Sets a dense T from the scales, and from the products of `count` draws if that is not 0. */
INLINE void learn_correlations(Store store, int count)
{
    real crowding = FREE / (real)max(count, 1);
    real ridge = 1 + fmax(R(0.01) * crowding * crowding, 1000 * EPSILON);
    clear_vectors(store, KEPT_COLUMNS, KEPT_ROWS);
    pass_elements(store);
    SLOWLY (a, 0, FREE) {
        real scale = ELEMENT(KEPT_SCALE, a);
        bool is_known = count && ELEMENT(KEPT_SQUARES, a) > 0;
        EACH_COORDINATE (c) {
            if (c >= a)
                continue;
            bool are_known = is_known && ELEMENT(KEPT_SQUARES, c) > 0;
            real area = scale * ELEMENT(KEPT_SCALE, c);
            PRODUCT(0, c, a) = PRODUCT(0, a, c) = are_known ? PRODUCT(0, a, c) / area / count : 0;
            PRODUCT(1, c, a) = PRODUCT(1, a, c) = are_known ? PRODUCT(1, a, c) * area / count : 0;
        }
        if (!KEEPS(a))
            continue;
        ELEMENT(KEPT_COLUMNS + a, a) = scale;
        PRODUCT(0, a, a) = PRODUCT(1, a, a) =
            is_known ? ridge * ELEMENT(KEPT_SQUARES, a) / scale / scale : 1;
    }
    pass_elements(store);
    if (count)
        match_covariances(store);
    SLOWLY (a, 0, FREE)
        EACH_COORDINATE (c)
            ELEMENT(KEPT_ROWS + a, c) = ELEMENT(KEPT_COLUMNS + c, a);
    pass_elements(store);
}

INLINE void clear_window(Store store)
{
    clear_vectors(store, KEPT_MEANS, KEPT_SCALE);
    clear_vectors(store, KEPT_PRODUCTS, KEPT_COUNT);
}
