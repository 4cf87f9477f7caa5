/* A text is rendered into a buffer of fixed room, and counted beyond it. To allocate one, it is
 * rendered twice.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/base/format.h"

typedef struct {
   char* buffer;
   size_t room, length;
} Output;

/* What stands between a % and its conversion. */
typedef struct {
   bool left, zeros, prefixed, grouped;
   size_t width, longest;
   enum { OF_INT, OF_LONG, OF_LONG_LONG } size;
} Specification;

static void put(Output* output, char c)
{
   if (output->length + 1 < output->room)
      output->buffer[output->length] = c;
   output->length++;
}

static void put_padded(Output* output, const Specification* how, const char* text, size_t length)
{
   for (size_t i = length; i < how->width && !how->left; i++)
      put(output, how->zeros ? '0' : ' ');
   for (size_t i = 0; i < length; i++)
      put(output, text[i]);
   for (size_t i = length; i < how->width && how->left; i++)
      put(output, ' ');
}

static void put_string(Output* output, const Specification* how, const char* text)
{
   size_t length = 0;
   while (length < how->longest && text[length])
      length++;
   put_padded(output, how, text, length);
}

static void put_number(Output* output, const Specification* how, uint64_t number, unsigned base,
                       bool negative)
{
   char digits[32];
   size_t start = sizeof digits;
   for (unsigned n = 0; n == 0 || number > 0; n++, number /= base) {
      if (how->grouped && n > 0 && n % 3 == 0)
         digits[--start] = ',';
      digits[--start] = "0123456789abcdef"[number % base];
   }
   if (how->prefixed) {
      digits[--start] = 'x';
      digits[--start] = '0';
   }
   if (negative)
      digits[--start] = '-';
   put_padded(output, how, digits + start, sizeof digits - start);
}

/* Returns where the conversion stands. */
static const char* read_specification(const char* at, va_list* arguments, Specification* how)
{
   *how = (Specification){.longest = SIZE_MAX};
   for (; *at && ht_strchr("-0#'", *at); at++) {
      how->left |= *at == '-';
      how->zeros |= *at == '0';
      how->prefixed |= *at == '#';
      how->grouped |= *at == '\'';
   }
   for (; *at >= '0' && *at <= '9'; at++)
      how->width = how->width * 10 + (size_t)(*at - '0');
   if (at[0] == '.' && at[1] == '*') {
      how->longest = (size_t)va_arg(*arguments, int);
      at += 2;
   }
   for (; *at == 'l' || *at == 'z'; at++)
      how->size++;
   return at;
}

static void convert(Output* output, const Specification* how, char conversion, va_list* arguments)
{
   if (conversion == '%') {
      put(output, '%');
   } else if (conversion == 'c') {
      put(output, (char)va_arg(*arguments, int));
   } else if (conversion == 's') {
      put_string(output, how, va_arg(*arguments, const char*) ?: "(null)");
   } else if (conversion == 'd') {
      const int64_t number = how->size == OF_INT    ? va_arg(*arguments, int)
                             : how->size == OF_LONG ? va_arg(*arguments, long)
                                                    : va_arg(*arguments, long long);
      put_number(output, how, number < 0 ? -(uint64_t)number : (uint64_t)number, 10, number < 0);
   } else {
      ht_assert(conversion == 'u' || conversion == 'x');
      const uint64_t number = how->size == OF_INT    ? va_arg(*arguments, unsigned)
                              : how->size == OF_LONG ? va_arg(*arguments, unsigned long)
                                                     : va_arg(*arguments, unsigned long long);
      put_number(output, how, number, conversion == 'u' ? 10 : 16, false);
   }
}

/* Returns the length of the whole text. */
static size_t render(char* buffer, size_t room, const char* format, va_list given)
{
   Output output = {buffer, room, 0};
   va_list arguments;
   va_copy(arguments, given);
   for (const char* at = format; *at; at++) {
      if (*at == '%') {
         Specification how;
         at = read_specification(at + 1, &arguments, &how);
         convert(&output, &how, *at, &arguments);
      } else {
         put(&output, *at);
      }
   }
   va_end(arguments);
   if (room > 0)
      buffer[HT_MIN(output.length, room - 1)] = '\0';
   return output.length;
}

static char* appended(char* text, const char* format, va_list arguments)
{
   const size_t length = text ? ht_strlen(text) : 0, room = render(NULL, 0, format, arguments) + 1;
   text = ht_realloc("ht.format", text, length + room);
   render(text + length, room, format, arguments);
   return text;
}

char* ht_vformat(const char* format, va_list arguments)
{
   return appended(NULL, format, arguments);
}

char* ht_format(const char* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   char* text = ht_vformat(format, arguments);
   va_end(arguments);
   return text;
}

size_t ht_format_into(char* buffer, size_t room, const char* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   const size_t length = render(buffer, room, format, arguments);
   va_end(arguments);
   return HT_MIN(length, room - 1);
}

void ht_append(char** text, const char* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   *text = appended(*text, format, arguments);
   va_end(arguments);
}

void ht_print(HtPrinter* print, const char* format, ...)
{
   va_list arguments;
   va_start(arguments, format);
   char* text = ht_vformat(format, arguments);
   va_end(arguments);
   print(text);
   ht_free(text);
}
