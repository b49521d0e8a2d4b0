/* The memory at which a team's work-groups meet. runtime/kernels/device_team.cl explains it. */
#ifndef HOST_BOARD_H
#define HOST_BOARD_H

#include "runtime/host/launch.h"

/* Both succeed at once for a plan whose teams need no board. */
bool board_create(const Device *device, Pass *pass, char **error);
/* False, with an error and `pass->is_broken`, if a team has given up waiting. */
bool board_is_sound(Trip *trip);

#endif
