/* The pattern is made absolute and has its %q expanded once, at the start. A traced exec starts the
 * tool anew, so what the names depend on travels in an option.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/store/names.h"

#include "tool/host/clock.h"
#include "engine/store/descriptors.h"
#include "engine/frames/frames.h"

#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_options.h"

typedef HT_VECTOR(HChar) Characters;

static struct {
   ULong is_child;
   ULong n_execs;        /* that left a file */
   ULong sequence;       /* for %n */
   ULong start_s;        /* of the whole run, in Unix time */
   ULong repeat;         /* how many earlier processes of the run had this one's name */
   const HChar* pattern; /* with no specifier but %p, %n and %% */
} lineage;

static HChar* name;

static void append(Characters* text, const HChar* string, Bool escaped)
{
   for (; *string; string++) {
      if (escaped && *string == '%')
         *ht_push(*text) = '%';
      *ht_push(*text) = *string;
   }
}

const HChar* ht_names_settle(const HChar* option, const HChar* pattern)
{
   ht_free(VG_(expand_file_name)(option, pattern)); /* for its checks */
   Characters rest = {0}, whole = {0};
   while (*pattern) {
      if (VG_STREQN(2, pattern, "%q")) {
         const HChar* end = VG_(strchr)(pattern, '}');
         HChar* variable = ht_copy_string(pattern + 3);
         variable[end - pattern - 3] = '\0';
         append(&rest, VG_(getenv)(variable), True);
         ht_free(variable);
         pattern = end + 1;
         continue;
      }
      if (*pattern == '%')
         *ht_push(rest) = *pattern++;
      *ht_push(rest) = *pattern++;
   }
   *ht_push(rest) = '\0';
   if (rest.at[0] != '/') {
      const HChar* folder = VG_(get_startup_wd)();
      append(&whole, folder && !VG_STREQ(folder, "/") ? folder : "", True);
      append(&whole, "/", False);
   }
   append(&whole, rest.at, False);
   *ht_push(whole) = '\0';
   ht_free(rest.at);
   return whole.at;
}

/* Frees `path`. */
static HChar* with_prefix(HChar* path, const HChar* word, ULong number)
{
   HChar* base = path + (ht_last_component(path) - path);
   base[-1] = '\0';
   HChar* result = ht_format("%s/%s%llu.%s", path, word, number, base);
   ht_free(path);
   return result;
}

HChar* ht_names_expand(const HChar* settled)
{
   Characters text = {0};
   Bool has_pid = False;
   for (const HChar* at = settled; *at; at++) {
      if (*at != '%' || *++at == '%') {
         *ht_push(text) = *at;
         continue;
      }
      HChar digits[24];
      has_pid |= *at == 'p';
      VG_(sprintf)(digits, "%llu", *at == 'p' ? (ULong)VG_(getpid)() : lineage.sequence);
      append(&text, digits, False);
   }
   *ht_push(text) = '\0';
   HChar* path = text.at;
   if (lineage.is_child && !has_pid)
      path = with_prefix(path, "", VG_(getpid)());
   return lineage.repeat > 0 ? with_prefix(path, "again", lineage.repeat) : path;
}

static void expand(void)
{
   ht_free(name);
   name = ht_names_expand(lineage.pattern);
}

static Bool is_settled(const HChar* pattern)
{
   for (const HChar* at = pattern; *at; at++)
      if (*at == '%' && (!*++at || !VG_(strchr)("pn%", *at)))
         return False;
   return pattern[0] == '/';
}

static Bool inherit(const HChar* text)
{
   ULong* const numbers[] = {&lineage.is_child, &lineage.n_execs, &lineage.sequence,
                             &lineage.start_s, &lineage.repeat};
   for (UInt i = 0; i < HT_COUNT_OF(numbers); i++) {
      HChar* end;
      *numbers[i] = VG_(strtoull10)(text, &end);
      if (*end != ',')
         return False;
      text = end + 1;
   }
   lineage.pattern = text;
   return is_settled(text);
}

HChar* ht_names_lineage(Bool wrote_before_exec)
{
   return ht_format("%llu,%llu,%llu,%llu,%llu,%s", lineage.is_child,
                    lineage.n_execs + wrote_before_exec, lineage.sequence, lineage.start_s,
                    lineage.repeat, lineage.pattern);
}

void ht_names_init(const HChar* pattern, const HChar* inherited)
{
   if (!inherited) {
      lineage.pattern = ht_names_settle("--heapthr-out-file", pattern);
      lineage.sequence = 1;
      lineage.start_s = ht_clock_start_unix_us() / 1000000;
   } else if (!inherit(inherited)) {
      VG_(fmsg)("heapthr: --exec-lineage is for the tool's own use. Leave it out.\n");
      VG_(exit)(1);
   }
   expand();
}

/* A long run can use a pid twice. */
static Bool is_taken(void)
{
   struct vg_stat status;
   return !sr_isError(VG_(stat)(name, &status)) && VKI_S_ISREG(status.mode) &&
          status.mtime >= lineage.start_s;
}

void ht_names_after_fork(void)
{
   lineage.is_child = True;
   lineage.n_execs = lineage.repeat = 0;
   lineage.sequence = 1;
   for (expand(); is_taken(); expand())
      lineage.repeat++;
}

const HChar* ht_name(void)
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

HChar* ht_name_before_exec(void)
{
   return with_prefix(ht_copy_string(name), "exec", lineage.n_execs + 1);
}
