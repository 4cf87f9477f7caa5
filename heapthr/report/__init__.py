# SPDX-License-Identifier: GPL-2.0-or-later
"""Reports on heapthr's profiles.

Data flows one way. `profile` checks a file and holds it as columns, and `join` makes one profile of
several. `symbols` names and classifies frames. `query` picks threads, stacks, a metric and a moment,
as a `View`, and sums that up in groups and trees; `findings` judges it; and a module of `formats`
writes the result. `cli` is heapthr_print, and `remote` is heapthr_control. Imports are relative, so
that the package works under any name. The glossary in docs/architecture.md defines the terms.
"""

VERSION = "0.1.0"
