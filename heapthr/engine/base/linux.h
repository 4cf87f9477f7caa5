/* The kernel's constants and structures, for code that makes raw system calls. No function that
 * these headers declare may be called. Include this from .c files only, since Valgrind's headers
 * define some of the same names.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_BASE_LINUX_H
#define HT_BASE_LINUX_H

#include "engine/host/port.h"

#include <asm/unistd.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>

#endif
