/* The variables by which the agent gets into a program. They stay in its environment only under
 * --trace-children=yes. A shell has its own getenv and setenv, so this works on `environ`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_AGENT_ENVIRONMENT_H
#define HT_AGENT_ENVIRONMENT_H

#include <stddef.h>

/* NULL if there is no such variable. `environment` may be NULL. */
char* ht_environment_value(char* const* environment, const char* name);

/* For a process that becomes the launcher, which needs none of the program's libraries. */
void ht_environment_unset_preload(void);

/* Leaves the environment as the program's children should get it. `child_options` is the whole
 * entry for HT_OPTIONS_VARIABLE, or NULL if they aren't traced. */
void ht_environment_settle(const char* child_options);

/* The room, in pointers, that ht_environment_traced needs for `environment`. */
size_t ht_environment_room(char* const* environment);
/* Builds in `room` a copy of `environment` under which a program is recorded. `options` is the
 * entry for HT_OPTIONS_VARIABLE, or NULL for that of a child. */
char** ht_environment_traced(char** room, char* const* environment, char* options);
/* The same for a program whose loader would fail on the agent: a copy without it. */
char** ht_environment_untraced(char** room, char* const* environment);

#endif
