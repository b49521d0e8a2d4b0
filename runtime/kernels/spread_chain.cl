/* What the kernels of a chain that is spread over the device agree on. Its sampler takes turns with
 * flows, which compute the model, and gives them their orders. */

/* A chain's scratch memory holds its vectors, and then the running summaries. */
enum { VECTOR_X, VECTOR_GRADIENT, VECTOR_MOMENTUM, VECTOR_FORCE, VECTOR_DRAW };
#define CHAIN_START(chain) ((global real *)(scratch + (chain) * (size_t)CHAIN_BYTES))
#define CHAIN_VECTOR(chain, vector) (CHAIN_START(chain) + (vector) * (size_t)VECTOR_LENGTH)
#define RUNNING_MEANS(chain) CHAIN_VECTOR(chain, CHAIN_VECTORS)
#define RUNNING_SQUARES(chain) (RUNNING_MEANS(chain) + RUNNING_LENGTH)

/* It opens the chain's state, where the host reads the order. */
typedef struct {
    int order, iteration;
    /* For a draw. */
    int has_estimate;
    real diverging, tree_depth, hamiltonian;
    /* From the flows. */
    int is_usable;
    real observations, cost;
    long counted_cost; /* In single precision: the cost in units of 1 / COUNTS_A_UNIT. */
} Dispatch;

#define DISPATCH(chain) ((global Dispatch *)(states + (chain) * (size_t)SPREAD_STATE_BYTES))
