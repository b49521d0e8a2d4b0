/* The generated interface of NUTS and HMC. */
#ifndef MODEL_HAMILTONIAN_H
#define MODEL_HAMILTONIAN_H

#include "model/interface.h"

/* Whether some prior's arguments depend on parameters. */
bool is_hierarchical(const Model *model);
bool has_whole_parameter(const Model *model);
void add_start_test(Model *model, Interface *interface);
Interface build_hamiltonian_interface(Model *model, Results results, Summing summing);

#endif
