/* A table arrives row by row, and leaves column by column once a chunk is full.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "engine/formats/json.h"

#include "engine/model/texts.h"

enum { CHUNK_ROWS = 8192 };

static uint64_t n_records;

static struct {
   const char* name;
   const HtColumn* columns;
   uint32_t n_columns;
   uint64_t first; /* of the chunk */
   uint32_t n_rows;
   uint64_t* cells; /* row after row */
   uint32_t room;   /* in rows */
} table;

void ht_json_begin(void)
{
   n_records = 0;
}

void ht_json_end(void)
{
   ht_json_record_begin("end");
   ht_json_number("records", n_records);
   ht_json_record_end();
}

static void put_value(uint64_t value)
{
   if (value == HT_NULL)
      ht_put("null");
   else
      ht_put_number(value);
}

void ht_json_record_begin(const char* kind)
{
   ht_put("#ht {\"record\":");
   ht_put_json_string(kind);
}

void ht_json_key(const char* key)
{
   ht_put_char(',');
   ht_put_json_string(key);
   ht_put_char(':');
}

void ht_json_number(const char* key, uint64_t number_or_null)
{
   ht_json_key(key);
   put_value(number_or_null);
}

void ht_json_string(const char* key, const char* string)
{
   ht_json_key(key);
   ht_put_json_string(string);
}

void ht_json_record_end(void)
{
   ht_put("}\n");
   n_records++;
}

static void begin_chunk(const char* name, uint64_t first, uint32_t n_rows)
{
   ht_json_record_begin("table");
   ht_json_string("name", name);
   ht_json_number("first", first);
   ht_json_number("rows", n_rows);
   ht_json_key("columns");
   ht_put_char('{');
}

static void end_chunk(void)
{
   ht_put_char('}');
   ht_json_record_end();
}

static bool can_be_left_out(uint32_t index)
{
   const HtColumn* column = &table.columns[index];
   const uint64_t* row = table.cells;
   for (uint32_t i = 0; i < table.n_rows; i++, row += table.n_columns) {
      const uint64_t assumed = column->assumed == HT_ASSUME_ZERO ? 0
                               : column->assumed == HT_ASSUME_NULL
                                  ? HT_NULL
                                  : row[column->minuend] - row[column->subtrahend];
      if (row[index] != assumed)
         return false;
   }
   return true;
}

static void write_chunk(void)
{
   if (table.n_rows > 0 && !ht_sink_has_failed()) {
      begin_chunk(table.name, table.first, table.n_rows);
      const char* separator = "";
      for (uint32_t column = 0; column < table.n_columns; column++) {
         if (can_be_left_out(column))
            continue;
         ht_put(separator);
         separator = ",";
         ht_put_json_string(table.columns[column].name);
         ht_put_char(':');
         for (uint32_t row = 0; row < table.n_rows; row++) {
            ht_put_char(row == 0 ? '[' : ',');
            put_value(table.cells[row * table.n_columns + column]);
         }
         ht_put_char(']');
      }
      end_chunk();
   }
   table.first += table.n_rows;
   table.n_rows = 0;
}

void ht_table_begin(const char* name, const HtColumn* columns, uint32_t n_columns)
{
   table.name = name;
   table.columns = columns;
   table.n_columns = n_columns;
   table.first = 0;
}

void ht_table_add(const uint64_t* values)
{
   if (table.n_rows == table.room) {
      table.room = table.room ? 2 * table.room : 64;
      table.cells =
         ht_realloc("ht.table", table.cells, table.room * table.n_columns * sizeof *table.cells);
   }
   uint64_t* row = table.cells + table.n_rows * table.n_columns;
   for (uint32_t column = 0; column < table.n_columns; column++)
      row[column] = values[column];
   if (++table.n_rows == CHUNK_ROWS)
      write_chunk();
}

void ht_table_end(void)
{
   write_chunk();
   ht_free(table.cells);
   table.cells = NULL;
   table.room = 0;
}

void ht_table_of_texts(void)
{
   for (HtText first = 0; first < ht_text_count(); first += CHUNK_ROWS) {
      const uint32_t n_rows = HT_MIN(CHUNK_ROWS, ht_text_count() - first);
      begin_chunk("strings", first, n_rows);
      ht_put("\"text\":");
      for (HtText text = first; text < first + n_rows; text++) {
         ht_put_char(text == first ? '[' : ',');
         ht_put_json_string(text ? ht_text(text) : "");
      }
      ht_put_char(']');
      end_chunk();
   }
}
