# SPDX-License-Identifier: GPL-2.0-or-later
"""Names for frames, threads and types."""
