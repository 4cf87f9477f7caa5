# SPDX-License-Identifier: GPL-2.0-or-later
"""heapthr_control: talks to programs while they run.

`process` reads /proc, `reach` decides whether a call is safe, and `vgdb` makes it. `status` and
`top` show the answers, `receive` takes profiles from a socket, and `cli` is the command.
"""
