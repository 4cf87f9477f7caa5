/* Editing environments, without malloc.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "native/agent/environment.h"

#include "native/events.h"

#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"
#define AGENT_FILE "/heapthr_agent.so"

static char agent_path[PATH_MAX];
static char options_of_children[HT_MOST_OPTIONS_szB];

static bool is_named(const char* entry, const char* name)
{
   const size_t length = strlen(name);
   return strncmp(entry, name, length) == 0 && entry[length] == '=';
}

static char** find(char* const* environment, const char* name)
{
   for (char* const* entry = environment; entry && *entry; entry++)
      if (is_named(*entry, name))
         return (char**)(size_t)entry;
   return NULL;
}

char* ht_environment_value(char* const* environment, const char* name)
{
   char** entry = find(environment, name);
   return entry ? *entry + strlen(name) + 1 : NULL;
}

static void unset(char** environment, const char* name)
{
   for (char** entry = find(environment, name); entry && *entry; entry++)
      entry[0] = entry[1];
}

/* The agent's path within a list of libraries, or NULL. */
static char* agent_in(char* list, size_t* length)
{
   char* start = list ? strstr(list, AGENT_FILE) : NULL;
   if (!start)
      return NULL;
   while (start > list && !strchr(": ", start[-1]))
      start--;
   *length = strcspn(start, ": ");
   return start;
}

/* The launcher puts a colon after the agent only if the variable was set. */
static void forget_preload_in(char** environment)
{
   size_t length;
   char* list = ht_environment_value(environment, PRELOAD);
   char* agent = agent_in(list, &length);
   if (!agent)
      return;
   if (agent == list && !agent[length]) {
      unset(environment, PRELOAD);
      return;
   }
   char* const end = agent + strlen(agent);
   const char* rest = agent[length] ? agent + length + 1 : end;
   char* const place = agent[length] ? agent : agent - 1;
   memmove(place, rest, (size_t)(end - rest));
   memset(place + (end - rest), 0, (size_t)(rest - place));
}

void ht_environment_unset_preload(void)
{
   unset(environ, PRELOAD);
}

void ht_environment_settle(const char* child_options)
{
   size_t length;
   const char* agent = agent_in(ht_environment_value(environ, PRELOAD), &length);
   char** options = find(environ, HT_OPTIONS_VARIABLE);
   if (child_options && options && agent && length < sizeof agent_path) {
      memcpy(agent_path, agent, length);
      memcpy(options_of_children, child_options, strnlen(child_options, HT_MOST_OPTIONS_szB - 1));
      *options = options_of_children;
   } else {
      unset(environ, HT_OPTIONS_VARIABLE);
      forget_preload_in(environ);
   }
   unset(environ, HT_MEMFD_VARIABLE);
}

static size_t count_of(char* const* environment)
{
   size_t count = 0;
   while (environment && environment[count])
      count++;
   return count;
}

/* Two entries and the end may be added. The text of LD_PRELOAD follows them. */
enum { MORE_ENTRIES = 3 };

size_t ht_environment_room(char* const* environment)
{
   const char* list = ht_environment_value(environment, PRELOAD);
   const size_t text_szB = sizeof PRELOAD "=:" + strlen(agent_path) + (list ? strlen(list) : 0);
   return count_of(environment) + MORE_ENTRIES + text_szB / sizeof(char*) + 1;
}

char** ht_environment_traced(char** room, char* const* environment, char* options)
{
   const size_t count = count_of(environment);
   char* list = ht_environment_value(environment, PRELOAD);
   size_t n = 0, length;
   const bool has_agent = agent_in(list, &length) != NULL;
   for (size_t i = 0; i < count; i++)
      if (!is_named(environment[i], HT_OPTIONS_VARIABLE) &&
          (has_agent || !is_named(environment[i], PRELOAD)))
         room[n++] = environment[i];
   if (!has_agent) {
      room[n] = (char*)(room + count + MORE_ENTRIES);
      char* end = stpcpy(stpcpy(room[n++], PRELOAD "="), agent_path);
      if (list)
         strcpy(stpcpy(end, ":"), list);
   }
   room[n++] = options ? options : options_of_children;
   room[n] = NULL;
   return room;
}

char** ht_environment_untraced(char** room, char* const* environment)
{
   const size_t count = count_of(environment);
   char* text = (char*)(room + count + MORE_ENTRIES);
   size_t n = 0;
   for (size_t i = 0; i < count; i++)
      if (!is_named(environment[i], HT_OPTIONS_VARIABLE))
         room[n++] = environment[i];
   room[n] = NULL;
   char** preload = find(room, PRELOAD);
   if (preload)
      *preload = strcpy(text, *preload);
   forget_preload_in(room);
   return room;
}
