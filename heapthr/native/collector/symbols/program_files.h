/* Opens files that the program names. The collector may be root and the program anyone's, so a path
 * is followed inside the program's root and with its user's rights, and only to a regular file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_COLLECTOR_SYMBOLS_PROGRAM_FILES_H
#define HT_COLLECTOR_SYMBOLS_PROGRAM_FILES_H

#include "engine/host/port.h"
#include "native/collector/maps.h"

#include <sys/types.h>

void ht_program_files_start(pid_t pid);

/* Each returns a descriptor to read from, or -1. A path may be relative to the program's folder, or
 * name one of its descriptors, as /proc/self/fd/3 does. */
int ht_program_open(const char* path);
/* Follows a link in the program's folder in /proc, such as "exe". */
int ht_program_open_link(const char* name);

/* The path of an open file, with no symbolic link in it. The caller frees it. */
char* ht_path_of_descriptor(int fd);

typedef enum { HT_MAPPED, HT_NOT_MAPPED, HT_CANT_TELL } HtMappingAnswer;

/* Reads /proc/PID/maps, but for no more than a small share of the time. `mapping` holds until the
 * next call. */
HtMappingAnswer ht_program_mapping_at(uint64_t address, HtKernelRegion* mapping);

#endif
