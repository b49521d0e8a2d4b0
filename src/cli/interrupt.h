#ifndef CLI_INTERRUPT_H
#define CLI_INTERRUPT_H

/* Makes Ctrl-C and its kin remove unfinished results before they end the process. Call it before
 * any thread starts. */
void clean_up_on_interrupt(void);

#endif
