/* The first step of binding: finds the array that each argument gives to each variable. */
#ifndef DATA_SOURCES_H
#define DATA_SOURCES_H

#include "data/bind.h"

/* Fills in the bindings and the main table. Every required variable then has an array. */
bool sources_collect(bound_data *bound, const bind_request *request, GError **error);

#endif
