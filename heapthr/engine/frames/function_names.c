/* Takes a demangled name apart, far enough to match it as a user would write it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/frames/function_names.h"

#include "engine/model/texts.h"

static void cut_at(char* name, const char* mark)
{
   char* found = ht_strstr(name, mark);
   if (found != NULL && found != name)
      *found = '\0';
}

static void erase(char* from, const char* to)
{
   ht_memmove(from, to, ht_strlen(to) + 1);
}

/* Erases each stretch from `start` through the next `end`. */
static void erase_all(char* name, const char* start, const char* end)
{
   char *from, *to;
   while ((from = ht_strstr(name, start)) != NULL && (to = ht_strstr(from, end)) != NULL)
      erase(from, to + ht_strlen(end));
}

/* The bracket that `closing` closes, or NULL, as for the > of `operator->`. */
static char* opening_of(const char* name, char* closing)
{
   const char open = *closing == ')' ? '(' : '<';
   int depth = 0;
   for (long i = closing - name; i >= 0; i--) {
      depth += (name[i] == *closing) - (name[i] == open);
      if (depth == 0)
         return closing - (closing - name - i);
   }
   return NULL;
}

static void cut_parameters(char* name)
{
   char* closing = ht_strrchr(name, ')');
   char* opening = closing == NULL ? NULL : opening_of(name, closing);
   if (opening != NULL && opening != name)
      *opening = '\0';
}

static bool starts_operator(const char* text)
{
   return ht_strncmp(text, "operator", 8) == 0 && text[8] != '\0' &&
          ht_strchr(" <>-(", text[8]) != NULL;
}

/* A template function's name starts with its return type. */
static void erase_return_type(char* name)
{
   const char* start = name;
   int depth = 0;
   for (const char* at = name; *at != '\0' && !starts_operator(at); at++) {
      depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
      if (*at == ' ' && depth == 0)
         start = at + 1;
   }
   erase(name, start);
}

static void erase_template_arguments(char* name)
{
   for (long i = (long)ht_strlen(name) - 1; i > 0; i--) {
      char* opening = name[i] == '>' ? opening_of(name, &name[i]) : NULL;
      if (opening != NULL && opening != name) {
         erase(opening, &name[i + 1]);
         i = opening - name;
      }
   }
}

HtFunctionName ht_function_name_parse(const char* symbol)
{
   HtFunctionName name = {.full = ht_copy_string(symbol)};
   cut_at(name.full, " [clone ");
   cut_at(name.full, "@");
   static const char* const clones[] = {".part.", ".isra.",      ".constprop.", ".lto_priv.",
                                        ".llvm.", ".localalias", ".cold"};
   for (uint32_t i = 0; i < HT_COUNT_OF(clones); i++)
      cut_at(name.full, clones[i]);

   name.plain = ht_copy_string(name.full);
   erase_all(name.plain, "[abi:", "]");
   cut_parameters(name.plain);
   const size_t length = ht_strlen(name.plain);
   if (length > 0 && name.plain[length - 1] == '>')
      erase_return_type(name.plain);

   name.bare = ht_copy_string(name.plain);
   erase_all(name.bare, "(anonymous namespace)", "::");
   erase_template_arguments(name.bare);
   return name;
}

void ht_function_name_free(HtFunctionName* name)
{
   ht_free(name->full);
   ht_free(name->plain);
   ht_free(name->bare);
}

bool ht_function_name_matches(const HtFunctionName* name, const char* pattern)
{
   return ht_glob_matches(pattern, name->full) || ht_glob_matches(pattern, name->plain) ||
          ht_glob_matches(pattern, name->bare);
}

static const char* without_scope(const char* name)
{
   int depth = 0;
   for (const char* at = name; *at; at++) {
      depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
      if (depth == 0 && at[0] == ':' && at[1] == ':')
         name = at + 2;
   }
   return name;
}

bool ht_function_name_matches_inlined(const HtFunctionName* name, const char* pattern)
{
   HtFunctionName wanted = ht_function_name_parse(pattern);
   const char* own_name = without_scope(wanted.plain);
   const bool matches = ht_streq(own_name, name->plain) || ht_streq(own_name, name->bare);
   ht_function_name_free(&wanted);
   return matches;
}
