#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

#include "data/checked.h"

/* Makes Ctrl-C and its kin remove unfinished results before they end the process. Call it before
 * any thread starts. */
void clean_up_on_interrupt(void);
/* While they are deferred, the first is only noted, for a run to stop at a checkpoint. */
void defer_interrupts(bool defers);
/* False if one has been noted. */
bool check_interrupt(GError **error);
/* Ends the process by the signal that was noted, if any. */
void obey_interrupt(void);

#endif
