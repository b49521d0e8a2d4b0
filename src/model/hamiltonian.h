/* The generated interface of NUTS and HMC. */
#ifndef MODEL_HAMILTONIAN_H
#define MODEL_HAMILTONIAN_H

#include "model/interface.h"

/* Whether some prior's arguments depend on parameters. */
bool is_hierarchical(const Model *model);
Interface build_hamiltonian_interface(Model *model, Results results, Summing summing);

#endif
