# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes one profile of several, so that every query and format serves many processes unchanged.

An *image* is one program's life in one process: it begins with the start of the run, a fork or an
exec, and has one profile. A block is an image's *own* if the image allocated it. What an image
inherited by a fork belongs to the ancestor that allocated it, and passes to an *heir* among the
descendants when that ancestor ends. docs/processes.md has the rules as users meet them.

    sources      which files to read, and which to leave out
    catalog      one set of strings, objects, frames and nodes for all files
    history      the values of a table's rows from snapshot to snapshot
    curves       live bytes over time, with their lower and upper bounds
    image        what is kept of one file
    family       images on one clock, as a tree of processes
    inheritance  heirs, and shared mappings
    timeline     the joint peak and timeline
    moments      the joint snapshots
    shares       an image's live bytes by site, at any moment
    tables       the joint sites, snapshots and the tables that refer to them
    windows      a window's peak and survivors
    notes        what the reader must know
    joint        the steps in order
"""
