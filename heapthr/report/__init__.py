# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports on heapthr's profiles.

Data flows one way. `reader` checks a file and makes a `profile.Profile` of columns; `query` picks
threads, a metric and a moment from it, as a `view.View`; `groups` and `tree` sum a view up; and a
module of `formats` writes the result. `cli` is heapthr_print. Imports are relative, so that the
package works under any name.
"""

VERSION = "0.1.0"
