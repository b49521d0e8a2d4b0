/* A file that holds one trip's chains between two launches: the bytes of the device's buffers. */
#ifndef HOST_SNAPSHOT_H
#define HOST_SNAPSHOT_H

#include "runtime/host/launch.h"

size_t snapshot_bytes(const Trip *trip);
/* Replaces the file whole or not at all. */
bool snapshot_save(Trip *trip, const char *path);
/* Puts the trip where the file's chains were, which may have been meant for fewer draws. A file
 * that is missing, damaged or of other chains is passed over, since the seed gives them again.
 * False only if the device fails. */
bool snapshot_restore(Trip *trip, const char *path);

#endif
