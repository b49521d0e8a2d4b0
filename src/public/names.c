/* The version, and the words for the enumerations of modelc.h. */
#include "public/modelc.h"

#include "runtime/kernels/contract.h"

const char *modelc_version(void)
{
    return PACKAGE_VERSION;
}

const char *modelc_status_name(unsigned code)
{
#define STATUS_WORD(NAME, word) word,
    static const char *const WORDS[] = {EACH_STATUS(STATUS_WORD)};
    return code < STATUS_COUNT ? WORDS[code] : nullptr;
}

const char *modelc_method_name(modelc_method method)
{
    static const char *const NAMES[MODELC_METHOD_COUNT] = {"auto",
                                                           "lm",
                                                           "powell",
                                                           "nelder-mead",
                                                           "subplex",
                                                           "lbfgs",
                                                           "metropolis",
                                                           "random-walk",
                                                           "adaptive-random-walk",
                                                           "scam",
                                                           "adaptive-metropolis",
                                                           "adaptive-independence",
                                                           "t-walk",
                                                           "gibbs",
                                                           "nuts",
                                                           "hmc"};
    return (unsigned)method < MODELC_METHOD_COUNT ? NAMES[method] : nullptr;
}

const char *modelc_target_name(modelc_target target)
{
    static const char *const NAMES[] = {"portable", "cpu", "gpu", "nvidia"};
    return (unsigned)target <= MODELC_TARGET_NVIDIA ? NAMES[target] : nullptr;
}
