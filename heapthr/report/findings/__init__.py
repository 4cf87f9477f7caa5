# SPDX-License-Identifier: GPL-2.0-or-later
"""Conclusions drawn from a view: what grows, who keeps it, and which limit it breaks."""
