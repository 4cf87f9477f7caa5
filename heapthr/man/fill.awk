# Fills in a man page from the manual, so that each option is described in one place.
#
# A line "@ROWS PAGE PATTERN" becomes a list of those rows of the Markdown page's tables whose first
# cell is code that matches the pattern. The last cell is the meaning; a column headed "default"
# follows it in brackets.
#
# SPDX-License-Identifier: GPL-2.0-or-later

function replaced(text, old, new,    done, at) {
   for (done = ""; (at = index(text, old)) > 0; text = substr(text, at + length(old)))
      done = done substr(text, 1, at - 1) new
   return done text
}

function roff(text,    link, count, parts, i) {
   while (match(text, /\[[^]]*\]\([^)]*\)/)) {
      link = substr(text, RSTART + 1, RLENGTH - 2)
      text = substr(text, 1, RSTART - 1) substr(link, 1, index(link, "](") - 1) \
         substr(text, RSTART + RLENGTH)
   }
   text = replaced(replaced(text, "\\", "\\e"), BAR, "|")
   count = split(text, parts, "`")
   text = "\\&"
   for (i = 1; i <= count; i++)
      text = text (i % 2 ? replaced(parts[i], "**", "") : "\\fB" replaced(parts[i], "-", "\\-") "\\fP")
   return text
}

function list_rows(page, pattern,    line, count, cells, i, default_column, rows) {
   while ((getline line < page) > 0) {
      if (line !~ /^\|/) {
         default_column = 0
         continue
      }
      line = replaced(line, "\\|", BAR)
      count = split(line, cells, / *\| */) - 1
      for (i = 2; i <= count; i++)
         if (tolower(cells[i]) == "default")
            default_column = i
      if (cells[2] !~ "^`" pattern)
         continue
      rows++
      print ".TP\n" roff(cells[2]) "\n" roff(cells[count - (count == default_column)])
      if (default_column && cells[default_column] != "")
         print roff("[" cells[default_column] "]")
   }
   close(page)
   if (!rows) {
      print page " has no table row that starts with `" pattern > "/dev/stderr"
      exit 1
   }
}

BEGIN { BAR = "\001" }

$1 == "@ROWS" {
   list_rows(docs "/" $2, $3)
   next
}

{ print replaced($0, "@VERSION@", version) }
