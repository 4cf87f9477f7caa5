/* An entry is, line by line: {, a name, TOOLS:KIND, an optional match-leak-kinds, the frames, and
 * }. The file's text is cut into lines in place, and kept, since the entries point into it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/leaks/suppression_files.h"

#include "engine/base/descriptors.h"
#include "engine/base/format.h"
#include "engine/base/linux.h"
#include "engine/leaks/classes.h"

enum { CHUNK_szB = 64 << 10, LARGEST_FILE_szB = 256 << 20 };

#define BLANKS " \t\f\v"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

typedef struct {
   const char* path;
   char* rest;
   uint32_t number; /* of the line in hand */
   char* line;      /* NULL at the file's end */
} Reader;

/* Returns NULL, or why there is no text. It may be a pipe, so its size is not asked. */
static const char* read_text(const char* path, char** text)
{
   int fd = ht_open(AT_FDCWD, path, O_RDONLY, 0);
   if (fd < 0)
      return ht_error_text(-fd);
   const char* fault = NULL;
   size_t szB = 0, room = 0;
   for (long got = 1; got > 0 && !fault;) {
      if (szB + CHUNK_szB >= room)
         *text = ht_realloc("ht.suppressions", *text, room = 2 * (szB + CHUNK_szB));
      got = ht_call(__NR_read, fd, *text + szB, CHUNK_szB);
      if (got < 0) {
         fault = ht_error_text((int)-got);
         break;
      }
      (*text)[szB + (size_t)got] = '\0';
      if (ht_strlen(*text + szB) < (size_t)got)
         fault = "It has NUL bytes, as UTF-16 does. Save it as UTF-8";
      else if ((szB += (size_t)got) > LARGEST_FILE_szB)
         fault = ht_error_text(EFBIG);
   }
   ht_close(&fd);
   return fault;
}

static char* trimmed(char* text)
{
   text += ht_strspn(text, BLANKS);
   for (char* end = text + ht_strlen(text); end > text && ht_strchr(BLANKS, end[-1]);)
      *--end = '\0';
   return text;
}

/* Skips empty lines and comments. */
static bool next_line(Reader* reader)
{
   while (*reader->rest) {
      char* line = reader->rest;
      reader->rest += ht_strcspn(line, "\r\n");
      if (ht_starts_with(reader->rest, "\r\n"))
         *reader->rest++ = '\0';
      if (*reader->rest)
         *reader->rest++ = '\0';
      reader->number++;
      reader->line = trimmed(line);
      if (*reader->line && *reader->line != '#')
         return true;
   }
   reader->line = NULL;
   return false;
}

static bool is_at(const Reader* reader, const char* line)
{
   return reader->line && ht_streq(reader->line, line);
}

/* What follows the key in this line, or NULL if the line has another. */
static char* value_of(const Reader* reader, const char* key)
{
   return reader->line && ht_starts_with(reader->line, key) ? trimmed(reader->line + ht_strlen(key))
                                                            : NULL;
}

static char* expected(const Reader* reader, const char* what)
{
   if (!reader->line)
      return ht_format("%s ends inside an entry: expected %s.", reader->path, what);
   char* text = ht_format("%s:%u: expected %s, but found '%.*s'.", reader->path, reader->number,
                          what, 60, reader->line);
   for (char* at = text; *at; at++)
      if ((unsigned char)*at < ' ')
         *at = '?';
   return text;
}

/* `line` is as in "Memcheck,Helgrind:Leak". */
static bool is_for_leaks(char* line)
{
   char* colon = ht_strchr(line, ':');
   *colon = '\0';
   char* tools = ht_format(",%s,", trimmed(line));
   const bool found = ht_strstr(tools, ",Memcheck,") && ht_streq(trimmed(colon + 1), "Leak");
   ht_free(tools);
   return found;
}

static bool read_pattern(const Reader* reader, HtFramePattern* pattern)
{
   char* value;
   if (is_at(reader, "...")) {
      *pattern = (HtFramePattern){.kind = HT_ANY_FRAMES};
   } else if ((value = value_of(reader, "fun:"))) {
      *pattern = (HtFramePattern){.kind = HT_BY_FUNCTION, value};
   } else if ((value = value_of(reader, "obj:"))) {
      *pattern = (HtFramePattern){.kind = HT_BY_OBJECT, value};
   } else if ((value = value_of(reader, "src:"))) {
      *pattern = (HtFramePattern){.kind = HT_BY_SOURCE, value};
      char *colon = ht_strrchr(value, ':'), *end;
      if (colon) {
         pattern->line = (uint32_t)ht_strtoll(colon + 1, &end);
         if (*end || pattern->line == 0)
            return false;
         *colon = '\0';
      }
   } else {
      return false;
   }
   return true;
}

static char* read_leak_entry(Reader* reader, HtSuppression* entry)
{
   next_line(reader);
   const char* kinds = value_of(reader, "match-leak-kinds:");
   if (kinds) {
      if (!ht_leak_classes_read(kinds, &entry->classes))
         return expected(reader, HT_LEAK_KINDS_SYNTAX);
      next_line(reader);
   }
   bool names_a_frame = false;
   for (; !is_at(reader, "}"); next_line(reader)) {
      HtFramePattern pattern;
      if (!read_pattern(reader, &pattern))
         return expected(reader, "fun:NAME, obj:PATH, src:FILE, src:FILE:LINE, ... or }");
      names_a_frame |= pattern.kind != HT_ANY_FRAMES;
      *ht_push(entry->patterns) = pattern;
   }
   return names_a_frame ? NULL : expected(reader, "a frame other than ...");
}

static char* read_entry(Reader* reader, HtSuppressions* entries)
{
   if (!is_at(reader, "{"))
      return expected(reader, "{ on a line of its own");
   if (!next_line(reader) || is_at(reader, "}"))
      return expected(reader, "the entry's name");
   HtSuppression entry = {reader->line, reader->path, reader->number,
                          .classes = HT_ALL_LEAK_CLASSES};
   HtFramePattern frame;
   if (!next_line(reader) || !ht_strchr(reader->line, ':') ||
       value_of(reader, "match-leak-kinds:") || read_pattern(reader, &frame))
      return expected(reader, "a tool and kind, such as Memcheck:Leak, after the entry's name");
   if (is_for_leaks(reader->line)) {
      char* fault = read_leak_entry(reader, &entry);
      if (!fault)
         *ht_push(*entries) = entry;
      return fault;
   }
   while (!is_at(reader, "}"))
      if (!next_line(reader) || is_at(reader, "{"))
         return expected(reader, "}");
   return NULL;
}

char* ht_suppression_file_read(const char* path, HtSuppressions* entries)
{
   Reader reader = {.path = path};
   const char* unread = read_text(path, &reader.rest);
   if (unread) {
      ht_free(reader.rest);
      return ht_format("can't read the suppressions in %s: %s.", path, unread);
   }
   static HT_VECTOR(char*) texts;
   *ht_push(texts) = reader.rest;
   if (ht_starts_with(reader.rest, BYTE_ORDER_MARK))
      reader.rest += sizeof BYTE_ORDER_MARK - 1;
   char* fault = NULL;
   while (!fault && next_line(&reader))
      fault = read_entry(&reader, entries);
   return fault;
}
