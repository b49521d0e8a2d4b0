/* The numeric types that inputs and results are stored in. */
#include "public/modelc.h"

#include <stdint.h>
#include <string.h>

#define EACH_TYPE(X)                                                                               \
    X(MODELC_INT8, int8_t)                                                                         \
    X(MODELC_UINT8, uint8_t)                                                                       \
    X(MODELC_INT16, int16_t)                                                                       \
    X(MODELC_UINT16, uint16_t)                                                                     \
    X(MODELC_INT32, int32_t)                                                                       \
    X(MODELC_UINT32, uint32_t)                                                                     \
    X(MODELC_INT64, int64_t)                                                                       \
    X(MODELC_UINT64, uint64_t)                                                                     \
    X(MODELC_FLOAT32, float)                                                                       \
    X(MODELC_FLOAT64, double)

size_t modelc_type_size(modelc_type type)
{
#define SIZE(code, stored) [code] = sizeof(stored),
    static const size_t sizes[] = {EACH_TYPE(SIZE)};
    return sizes[type];
}

void modelc_convert(void *target, modelc_type target_type, const void *source,
                    modelc_type source_type, size_t count)
{
    if (target_type == source_type) {
        memcpy(target, source, count * modelc_type_size(source_type));
        return;
    }
#define COPY(wanted, stored)                                                                       \
    for (size_t k = 0; k < count; k++)                                                             \
        ((wanted *)target)[k] = (wanted)((const stored *)source)[k];
#define CONVERT(code, stored)                                                                      \
    case code:                                                                                     \
        if (target_type == MODELC_FLOAT32) {                                                       \
            COPY(float, stored)                                                                    \
        } else {                                                                                   \
            COPY(double, stored)                                                                   \
        }                                                                                          \
        break;
    switch (source_type) {
        EACH_TYPE(CONVERT)
    }
}
