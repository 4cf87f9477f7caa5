/* The core's own printing makes a call for each character, which is too slow for millions of
 * numbers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/sink.h"

enum { BUFFER_szB = 128 * 1024, LONGEST_NUMBER = 20 };

static HChar buffer[BUFFER_szB];
static SizeT used;
static HtDrain drain;
static Int error;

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

Bool ht_sink_has_failed(void)
{
   return error != 0;
}

Int ht_sink_close(void)
{
   flush();
   return error;
}

void ht_put_char(HChar c)
{
   if (HT_UNLIKELY(used == BUFFER_szB))
      flush();
   buffer[used++] = c;
}

void ht_put(const HChar* string)
{
   while (*string)
      ht_put_char(*string++);
}

void ht_put_number(uint64_t number)
{
   if (HT_UNLIKELY(used + LONGEST_NUMBER > BUFFER_szB))
      flush();
   UInt length = 1;
   for (uint64_t limit = 10; length < LONGEST_NUMBER && number >= limit; limit *= 10)
      length++;
   used += length;
   for (HChar* digit = buffer + used; length > 0; length--, number /= 10)
      *--digit = (HChar)('0' + number % 10);
}

typedef struct {
   UInt code; /* for a byte that isn't UTF-8, the lone surrogate U+DCxx */
   UInt szB;
} Character;

static Bool is_surrogate(UInt code)
{
   return code >= 0xD800 && code <= 0xDFFF;
}

static Character decode(const HChar* string)
{
   static const UInt lowest_of_size[] = {0, 0, 0x80, 0x800, 0x10000};
   const UChar* bytes = (const UChar*)string;
   if (bytes[0] < 0x80)
      return (Character){bytes[0], 1};
   const Character stray = {0xDC00 + bytes[0], 1};
   if (bytes[0] < 0xC0 || bytes[0] >= 0xF8)
      return stray;
   const UInt szB = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
   UInt code = bytes[0] & (0x7F >> szB);
   for (UInt i = 1; i < szB; i++) {
      if ((bytes[i] & 0xC0) != 0x80)
         return stray;
      code = code << 6 | (bytes[i] & 0x3F);
   }
   if (code < lowest_of_size[szB] || code > 0x10FFFF || is_surrogate(code))
      return stray;
   return (Character){code, szB};
}

static void put_escape(UInt unit)
{
   ht_put("\\u");
   for (Int shift = 12; shift >= 0; shift -= 4)
      ht_put_char("0123456789abcdef"[unit >> shift & 15]);
}

void ht_put_json_string(const HChar* string)
{
   ht_put_char('"');
   while (*string) {
      const Character next = decode(string);
      string += next.szB;
      if (next.code == '"' || next.code == '\\')
         ht_put_char('\\');
      if (next.code >= ' ' && next.code <= '~') {
         ht_put_char((HChar)next.code);
      } else if (next.code <= 0xFFFF) {
         put_escape(next.code);
      } else {
         put_escape(0xD800 + ((next.code - 0x10000) >> 10));
         put_escape(0xDC00 + (next.code & 0x3FF));
      }
   }
   ht_put_char('"');
}

static Bool is_printable(UInt code)
{
   const Bool control = code < ' ' || (code >= 0x7F && code < 0xA0);
   const Bool separator = code == 0x2028 || code == 0x2029;
   return !control && !separator && !is_surrogate(code);
}

void ht_put_printable(const HChar* string)
{
   while (*string) {
      const Character next = decode(string);
      for (UInt i = 0; i < next.szB; i++, string++)
         ht_put_char(is_printable(next.code) ? *string : '?');
   }
}

void ht_make_printable(HChar* string)
{
   while (*string) {
      const Character next = decode(string);
      for (UInt i = 0; i < next.szB; i++, string++)
         if (!is_printable(next.code))
            *string = '?';
   }
}
