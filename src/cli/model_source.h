/* Compiles the model that a command names. */
#ifndef CLI_MODEL_SOURCE_H
#define CLI_MODEL_SOURCE_H

#include "cli/options.h"

#include <jansson.h>

/* The first operand, under all the conditions of --where. */
modelc_model *load_model(const command_options *options, GError **error);
/* The same, with the standard files that a run's description holds, unless that is null. So a run
 * outlasts changes to the standard library. A user's own files are read as they are now. */
modelc_model *load_model_of_run(const command_options *options, const json_t *run, GError **error);
/* The same, but the model's own text is the description's too. */
modelc_model *recompile_model_of_run(const command_options *options, const json_t *run,
                                     GError **error);
/* The model with no --where: itself if there is none. Null after an error. */
modelc_model *without_filter(modelc_model *model, const command_options *options, GError **error);
/* Warns if a standard file of the model is not the library's present one. */
void warn_of_kept_sources(const modelc_model *model);

#endif
