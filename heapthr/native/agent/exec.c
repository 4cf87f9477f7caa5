/* The wrappers of exec and posix_spawn. An exec ends the program, so its profile is written first.
 * Under --trace-children=yes, the next program gets the agent whatever environment it is given.
 *
 * A child of vfork comes here on its parent's memory. It must change nothing, and map nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/environment.h"
#include "native/agent/filters.h"
#include "native/agent/fork.h"
#include "native/agent/send.h"
#include "native/agent/wrappers.h"
#include "native/common/obstacles.h"
#include "native/common/path_search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

typedef char* const* Words;

typedef struct {
   enum { BY_PATH, BY_SEARCH, BY_DESCRIPTOR, IN_FOLDER } way;
   int fd, flags;
   const char* path;
   Words arguments;
} Exec;

static int run_real(const Exec* exec, Words environment);

/* Shells try each folder of the path in turn. */
static bool is_bound_to_fail(const Exec* exec)
{
   return (exec->way == BY_PATH || (exec->way == BY_SEARCH && strchr(exec->path, '/'))) &&
          ht_system(SYS_faccessat, AT_FDCWD, exec->path, X_OK) == -ENOENT;
}

/* A child of vfork has its parent's gate. */
static void notice_spawning(void)
{
   HtShared* shared = HT_LOAD(ht_gate.shared);
   if (shared && !ht_settings.trace_children)
      HT_STORE(shared->has_spawned, 1);
}

/*--- Programs that can't be traced ---*/

static bool can_run(int folder, const char* path)
{
   return !path[0] || ht_system(SYS_faccessat, folder, path, X_OK) == 0;
}

static bool judge_if_runnable(const char* path, void* obstacle)
{
   if (!can_run(AT_FDCWD, path))
      return false;
   *(HtObstacle*)obstacle = ht_obstacle_in(AT_FDCWD, path);
   return true;
}

static HtObstacle obstacle_on_path(const char* name)
{
   HtObstacle obstacle = HT_NO_OBSTACLE;
   ht_search_path(ht_environment_value(environ, "PATH"), name, judge_if_runnable, &obstacle);
   return obstacle;
}

static HtObstacle obstacle_of(const Exec* exec)
{
   const int folder = exec->way == BY_PATH || exec->way == BY_SEARCH ? AT_FDCWD : exec->fd;
   if (ht_agent_filters_bar_collector())
      return HT_IS_FILTERED;
   if (exec->way == BY_SEARCH && !strchr(exec->path, '/'))
      return obstacle_on_path(exec->path);
   return can_run(folder, exec->path) ? ht_obstacle_in(folder, exec->path) : HT_NO_OBSTACLE;
}

/* Tells the collector if the agent can't get into the next program, and returns why not. */
static HtObstacle announce_obstacle(const Exec* exec)
{
   enum { NAME_szB = 127 };
   const HtObstacle obstacle = obstacle_of(exec);
   if (obstacle) {
      const char* name = exec->path[0] ? exec->path : "A program run by its descriptor";
      const size_t length = strlen(name), kept = length < NAME_szB ? length : NAME_szB;
      char payload[1 + NAME_szB] = {(char)obstacle};
      memcpy(payload + 1, name + length - kept, kept);
      ht_send_call(HT_CALL_UNRECORDED, payload, 1 + kept, NULL, 0);
   }
   return obstacle;
}

/* A static program passes the agent on to its own children. The others would complain of it, or
 * fail. */
static Words traced(char** room, Words environment, char* options, HtObstacle obstacle)
{
   return obstacle != HT_NO_OBSTACLE && obstacle != HT_IS_STATIC
             ? ht_environment_untraced(room, environment)
             : ht_environment_traced(room, environment, options);
}

/*--- Exec ---*/

static int run(const Exec* exec, Words environment)
{
   ht_wrappers_resolve();
   HtShared* shared = ht_session_of_process();
   const HtObstacle obstacle =
      ht_settings.trace_children ? announce_obstacle(exec) : HT_NO_OBSTACLE;
   const bool is_bare = shared && ht_fork_is_bare(shared);
   if (shared && !is_bare && is_bound_to_fail(exec))
      return run_real(exec, environment);

   if (!shared)
      notice_spawning();
   static char reply[HT_MOST_OPTIONS_szB];
   char* options = NULL;
   if (is_bare)
      HT_STORE(shared->execs_bare, 1);
   else if (shared && ht_send_call(HT_CALL_EXEC, NULL, 0, reply, sizeof reply - 1) > 0)
      options = reply;

   char* room[ht_settings.trace_children ? ht_environment_room(environment) : 1];
   if (ht_settings.trace_children)
      environment = traced(room, environment, options, obstacle);
   const int result = run_real(exec, environment);
   if (shared) {
      HT_STORE(shared->execs_bare, 0);
      ht_send(HT_EVENT_EXEC_FAILED, 0, is_bare, NULL, 0);
   }
   return result;
}

/* clang-format off */
HT_WRAPPER(int, execve, (const char* path, Words arguments, Words environment))
   { return run(&(Exec){BY_PATH, 0, 0, path, arguments}, environment); }
HT_WRAPPER(int, execv, (const char* path, Words arguments))
   { return run(&(Exec){BY_PATH, 0, 0, path, arguments}, environ); }
HT_WRAPPER(int, execvpe, (const char* file, Words arguments, Words environment))
   { return run(&(Exec){BY_SEARCH, 0, 0, file, arguments}, environment); }
HT_WRAPPER(int, execvp, (const char* file, Words arguments))
   { return run(&(Exec){BY_SEARCH, 0, 0, file, arguments}, environ); }
HT_WRAPPER(int, fexecve, (int fd, Words arguments, Words environment))
   { return run(&(Exec){BY_DESCRIPTOR, fd, 0, "", arguments}, environment); }
HT_WRAPPER(int, execveat, (int fd, const char* path, Words arguments, Words environment, int flags))
   { return run(&(Exec){IN_FOLDER, fd, flags, path, arguments}, environment); }
/* clang-format on */

static int run_real(const Exec* exec, Words environment)
{
   switch (exec->way) {
   case BY_PATH:
      return real_execve(exec->path, exec->arguments, environment);
   case BY_SEARCH:
      return real_execvpe(exec->path, exec->arguments, environment);
   case BY_DESCRIPTOR:
      return real_fexecve(exec->fd, exec->arguments, environment);
   default:
      return (int)syscall(SYS_execveat, exec->fd, exec->path, exec->arguments, environment,
                          exec->flags);
   }
}

/*--- With the arguments in a list ---*/

static int run_listed(Exec exec, char* first, va_list rest, bool has_environment)
{
   va_list counted;
   size_t count = 0;
   va_copy(counted, rest);
   for (const char* word = first; word; word = va_arg(counted, char*))
      count++;
   va_end(counted);
   char* arguments[count + 1];
   arguments[0] = first;
   for (size_t i = 1; i <= count; i++)
      arguments[i] = va_arg(rest, char*);
   exec.arguments = arguments;
   return run(&exec, has_environment ? va_arg(rest, Words) : environ);
}

#define LISTED(name, how, has_environment)                                           \
   HT_WRAPPER(int, name, (const char* path, char* first, ...))                       \
   {                                                                                 \
      va_list rest;                                                                  \
      va_start(rest, first);                                                         \
      const int result =                                                             \
         run_listed((Exec){.way = how, .path = path}, first, rest, has_environment); \
      va_end(rest);                                                                  \
      return result;                                                                 \
   }

LISTED(execl, BY_PATH, false)
LISTED(execle, BY_PATH, true)
LISTED(execlp, BY_SEARCH, false)

/*--- Spawning ---*/

#define SPAWNING(name, how)                                                                        \
   HT_WRAPPER(int, name,                                                                           \
              (pid_t * pid, const char* path, const posix_spawn_file_actions_t* actions,           \
               const posix_spawnattr_t* attributes, Words arguments, Words environment))           \
   {                                                                                               \
      char* room[ht_settings.trace_children ? ht_environment_room(environment) : 1];               \
      if (ht_settings.trace_children)                                                              \
         environment =                                                                             \
            traced(room, environment, NULL, announce_obstacle(&(Exec){.way = how, .path = path})); \
      notice_spawning();                                                                           \
      return HT_REAL(name)(pid, path, actions, attributes, arguments, environment);                \
   }

SPAWNING(posix_spawn, BY_PATH)
SPAWNING(posix_spawnp, BY_SEARCH)

/* These two spawn from inside libc, with the process's own environment. */

HT_WRAPPER(int, system, (const char* command))
{
   notice_spawning();
   return HT_REAL(system)(command);
}

HT_WRAPPER(void*, popen, (const char* command, const char* mode))
{
   notice_spawning();
   return HT_REAL(popen)(command, mode);
}
