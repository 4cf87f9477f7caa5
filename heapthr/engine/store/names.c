/* The pattern is made absolute and has its %q expanded once, at the start. A traced exec starts the
 * recorder anew, so what the names depend on, and the process's place in its run, travel in an
 * option.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/names.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/model/settings.h"
#include "engine/base/linux.h"
#include "engine/frames/frames.h"
#include "engine/host/process.h"
#include "engine/model/family.h"
#include "engine/model/settings.h"

typedef HT_VECTOR(char) Characters;

static struct {
   unsigned long long is_child;
   unsigned long long n_execs;  /* that left a file */
   unsigned long long sequence; /* for %n */
   unsigned long long repeat;   /* how many earlier processes of the run had this one's name */
   unsigned long long first_namespace; /* of pids: that of the run's first process */
   const char* pattern;                /* with no specifier but %p, %n and %% */
} lineage;

static char* name;
/* Where this recorder began in another namespace than the run, its pids may be another's too. */
static unsigned long long other_namespace;

static void append(Characters* text, const char* string, bool escaped)
{
   for (; *string; string++) {
      if (escaped && *string == '%')
         *ht_push(*text) = '%';
      *ht_push(*text) = *string;
   }
}

/* The NAME of the %q{NAME} that starts here. The caller frees it. */
static char* variable_at(const char* specifier)
{
   return ht_format("%.*s", (int)ht_strcspn(specifier + 3, "}"), specifier + 3);
}

/* What is wrong with the specifier that starts here, or NULL. */
static const char* fault_of(const char* specifier)
{
   if (specifier[1] != 'q')
      return specifier[1] && ht_strchr("pn%", specifier[1])
                ? NULL
                : "A % must be followed by p, n, q{VAR} or another %.";
   if (specifier[2] != '{' || !ht_strchr(specifier, '}'))
      return "A %q must be followed by a variable's name in braces, as in %q{HOME}.";
   char* variable = variable_at(specifier);
   const char* fault = ht_process_getenv(variable)
                          ? NULL
                          : ht_format("The environment variable %s is not set.", variable);
   ht_free(variable);
   return fault;
}

static void check(const char* option, const char* pattern)
{
   const char* fault = pattern[0] == '~' ? "The name begins with '~', which the shell doesn't "
                                           "expand after '='. Write $HOME, or ./~ if you mean it."
                                         : NULL;
   for (const char* at = pattern; !fault && (at = ht_strchr(at, '%')); at += 2)
      fault = fault_of(at);
   if (fault)
      ht_refuse(ht_format("%s=%s", option, pattern), fault);
}

const char* ht_names_settle(const char* option, const char* pattern)
{
   check(option, pattern);
   Characters rest = {0}, whole = {0};
   while (*pattern) {
      if (ht_starts_with(pattern, "%q")) {
         char* variable = variable_at(pattern);
         append(&rest, ht_process_getenv(variable), true);
         ht_free(variable);
         pattern = ht_strchr(pattern, '}') + 1;
         continue;
      }
      if (*pattern == '%')
         *ht_push(rest) = *pattern++;
      *ht_push(rest) = *pattern++;
   }
   *ht_push(rest) = '\0';
   if (rest.at[0] != '/') {
      const char* folder = ht_process()->folder;
      append(&whole, folder && !ht_streq(folder, "/") ? folder : "", true);
      append(&whole, "/", false);
   }
   append(&whole, rest.at, false);
   *ht_push(whole) = '\0';
   ht_free(rest.at);
   return whole.at;
}

/* Frees `path`. */
static char* with_prefix(char* path, const char* word, unsigned long long number)
{
   char* base = path + (ht_last_component(path) - path);
   base[-1] = '\0';
   char* result = ht_format("%s/%s%llu.%s", path, word, number, base);
   ht_free(path);
   return result;
}

char* ht_names_expand(const char* settled)
{
   Characters text = {0};
   bool has_pid = false;
   for (const char* at = settled; *at; at++) {
      if (*at != '%' || *++at == '%') {
         *ht_push(text) = *at;
         continue;
      }
      char digits[24];
      has_pid |= *at == 'p';
      ht_format_into(digits, sizeof digits, "%llu",
                     *at == 'p' ? (unsigned long long)ht_process_pid() : lineage.sequence);
      append(&text, digits, false);
   }
   *ht_push(text) = '\0';
   char* path = text.at;
   if (lineage.is_child && !has_pid)
      path = with_prefix(path, "", ht_process_pid());
   if (other_namespace > 0)
      path = with_prefix(path, "ns", other_namespace);
   return lineage.repeat > 0 ? with_prefix(path, "again", lineage.repeat) : path;
}

static void expand(void)
{
   ht_free(name);
   name = ht_names_expand(lineage.pattern);
}

static bool is_settled(const char* pattern)
{
   for (const char* at = pattern; *at; at++)
      if (*at == '%' && (!*++at || !ht_strchr("pn%", *at)))
         return false;
   return pattern[0] == '/';
}

static bool inherit(const char* text)
{
   unsigned long long run = 0, parent_pid = 0;
   unsigned long long* const numbers[] = {
      &lineage.is_child, &lineage.n_execs, &lineage.sequence,       &run,
      &parent_pid,       &lineage.repeat,  &lineage.first_namespace};
   for (uint32_t i = 0; i < HT_COUNT_OF(numbers); i++) {
      char* end;
      *numbers[i] = ht_strtoll(text, &end);
      if (*end != ',')
         return false;
      text = end + 1;
   }
   ht_family.run = run;
   ht_family.parent_pid = (uint32_t)parent_pid ?: (uint32_t)ht_process_parent_pid();
   lineage.pattern = text;
   return is_settled(text);
}

char* ht_names_lineage(bool wrote_before_exec)
{
   return ht_format("%llu,%llu,%llu,%llu,%u,%llu,%llu,%s", lineage.is_child,
                    lineage.n_execs + wrote_before_exec, lineage.sequence,
                    (unsigned long long)ht_family.run, ht_family.parent_pid, lineage.repeat,
                    lineage.first_namespace, lineage.pattern);
}

char* ht_names_option_for_spawned(void)
{
   return ht_format(HT_LINEAGE_OPTION "=1,0,1,%llu,0,0,%llu,%s", (unsigned long long)ht_family.run,
                    lineage.first_namespace, lineage.pattern);
}

/* A long run can use a pid or a namespace's number twice. */
static bool is_taken(void)
{
   HtFileStatus status;
   return ht_stat(name, &status) == 0 && S_ISREG(status.mode) &&
          status.mtime_s >= ht_family.run / 1000000;
}

/* The number of this process's pid namespace, as lsns shows it, or 0 without /proc. */
static unsigned long long own_namespace(void)
{
   HtFileStatus status;
   return ht_stat("/proc/self/ns/pid", &status) == 0 ? status.inode : 0;
}

void ht_names_init(const char* pattern, const char* inherited)
{
   if (!inherited) {
      lineage.pattern = ht_names_settle("--heapthr-out-file", pattern);
      lineage.sequence = 1;
      lineage.first_namespace = own_namespace();
   } else if (!inherit(inherited)) {
      ht_refuse(NULL, HT_LINEAGE_OPTION " is for the tool's own use. Leave it out.");
   }
   other_namespace = own_namespace() != lineage.first_namespace ? own_namespace() : 0;
   for (expand(); other_namespace > 0 && is_taken(); expand())
      lineage.repeat++;
}

void ht_names_after_fork(void)
{
   lineage.is_child = true;
   lineage.n_execs = lineage.repeat = 0;
   lineage.sequence = 1;
   for (expand(); is_taken(); expand())
      lineage.repeat++;
}

const char* ht_name(void)
{
   return name;
}

void ht_names_advance(void)
{
   lineage.sequence++;
   expand();
}

void ht_names_use_default(void)
{
   lineage.pattern = ht_names_settle("--heapthr-out-file", "heapthr.out.%p");
   expand();
}

char* ht_name_before_exec(void)
{
   return with_prefix(ht_copy_string(name), "exec", lineage.n_execs + 1);
}
