/* What keeps the agent out of a program, as far as its file tells. The launcher asks of the first
 * program, and the agent of each traced one.
 *
 * Nothing here allocates or changes errno, so a child of vfork may call it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_NATIVE_OBSTACLES_H
#define HT_NATIVE_OBSTACLES_H

typedef enum {
   HT_NO_OBSTACLE,
   HT_IS_32_BIT,
   HT_USES_MUSL,
   HT_GAINS_RIGHTS,
   HT_IS_STATIC,
   HT_HAS_SANITIZER,
   HT_IS_FILTERED, /* by seccomp; only the agent of the program before can tell */
   HT_N_OBSTACLES
} HtObstacle;

/* Opens what the kernel would run for `path`: the file, or the interpreter that its #! line leads
 * to. `folder` is as for openat, and an empty path means that descriptor's own file. Returns a
 * descriptor, which can't be read if the file may only be executed, or a negative number. */
int ht_open_executable(int folder, const char* path);

/* The arguments are those of ht_open_executable. */
HtObstacle ht_obstacle_in(int folder, const char* path);

#endif
