# SPDX-License-Identifier: GPL-2.0-or-later
"""From a profile and the options to the figures that a format shows."""
