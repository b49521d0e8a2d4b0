/* Parameters drawn from their priors, and data from them. */
#ifndef MODEL_SIMULATION_H
#define MODEL_SIMULATION_H

#include "model/interface.h"
#include "model/spread_results.h"

typedef struct {
    Interface interface; /* What any plan needs. */
    Products products;
    Node *is_usable;
    bool has_bounds; /* A draw can break them, and is then made again. */
} Simulation;

Simulation build_simulation(Model *model, Results results);
/* Adds what it takes for a team to simulate a problem. */
void add_simulation_routines(Model *model, Simulation *simulation);

#endif
