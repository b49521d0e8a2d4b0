/* Results on standard output: an aligned table, or for a large batch a summary. */
#ifndef CLI_SCREEN_H
#define CLI_SCREEN_H

#include "data/sink.h"

result_sink *screen_sink_new(const result_set *set, GError **error);

#endif
