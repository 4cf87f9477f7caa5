/* The formatter is too slow for millions of numbers, so they are put straight into the buffer.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/sink.h"

enum { BUFFER_szB = 128 * 1024, LONGEST_NUMBER = 20 };

static char buffer[BUFFER_szB];
static size_t used;
static HtDrain drain;
static int error;

static void flush(void)
{
   if (!error && used > 0)
      error = drain(buffer, used);
   used = 0;
}

void ht_sink_open(HtDrain new_drain)
{
   drain = new_drain;
   error = 0;
}

bool ht_sink_has_failed(void)
{
   return error != 0;
}

int ht_sink_close(void)
{
   flush();
   return error;
}

void ht_put_char(char c)
{
   if (HT_UNLIKELY(used == BUFFER_szB))
      flush();
   buffer[used++] = c;
}

void ht_put(const char* string)
{
   while (*string)
      ht_put_char(*string++);
}

void ht_put_number(uint64_t number)
{
   if (HT_UNLIKELY(used + LONGEST_NUMBER > BUFFER_szB))
      flush();
   uint32_t length = 1;
   for (uint64_t limit = 10; length < LONGEST_NUMBER && number >= limit; limit *= 10)
      length++;
   used += length;
   for (char* digit = buffer + used; length > 0; length--, number /= 10)
      *--digit = (char)('0' + number % 10);
}

typedef struct {
   uint32_t code; /* for a byte that isn't UTF-8, the lone surrogate U+DCxx */
   uint32_t szB;
} Character;

static bool is_surrogate(uint32_t code)
{
   return code >= 0xD800 && code <= 0xDFFF;
}

static Character decode(const char* string)
{
   static const uint32_t lowest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
   const uint8_t* bytes = (const uint8_t*)string;
   if (bytes[0] < 0x80)
      return (Character){bytes[0], 1};
   const Character stray = {0xDC00 + bytes[0], 1};
   if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
      return stray;
   const uint32_t szB = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
   uint32_t code = bytes[0] & (0x7F >> szB);
   for (uint32_t i = 1; i < szB; i++) {
      if ((bytes[i] & 0xC0) != 0x80)
         return stray;
      code = code << 6 | (bytes[i] & 0x3F);
   }
   if (code < lowest_of_size[szB] || code > 0x10FFFF || is_surrogate(code))
      return stray;
   return (Character){code, szB};
}

static void put_escape(uint32_t unit)
{
   ht_put("\\u");
   for (int shift = 12; shift >= 0; shift -= 4)
      ht_put_char("0123456789abcdef"[unit >> shift & 15]);
}

void ht_put_json_string(const char* string)
{
   if (!string) {
      ht_put("null");
      return;
   }
   ht_put_char('"');
   while (*string) {
      const Character next = decode(string);
      string += next.szB;
      if (next.code == '"' || next.code == '\\')
         ht_put_char('\\');
      if (next.code >= ' ' && next.code <= '~') {
         ht_put_char((char)next.code);
      } else if (next.code <= 0xFFFF) {
         put_escape(next.code);
      } else {
         put_escape(0xD800 + ((next.code - 0x10000) >> 10));
         put_escape(0xDC00 + (next.code & 0x3FF));
      }
   }
   ht_put_char('"');
}

void ht_put_json_words(HtWords words)
{
   ht_put_char('[');
   for (size_t i = 0; i < words.n; i++) {
      ht_put(i == 0 ? "" : ",");
      ht_put_json_string(words.at[i]);
   }
   ht_put_char(']');
}

static bool is_printable(uint32_t code)
{
   const bool control = code < ' ' || (code >= 0x7F && code < 0xA0);
   const bool separator = code == 0x2028 || code == 0x2029;
   return !control && !separator && !is_surrogate(code);
}

void ht_put_printable(const char* string)
{
   while (*string) {
      const Character next = decode(string);
      for (uint32_t i = 0; i < next.szB; i++, string++)
         ht_put_char(is_printable(next.code) ? *string : '?');
   }
}

void ht_make_printable(char* string)
{
   while (*string) {
      const Character next = decode(string);
      for (uint32_t i = 0; i < next.szB; i++, string++)
         if (!is_printable(next.code))
            *string = '?';
   }
}
