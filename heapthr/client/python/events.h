/* The two ways to hear of calls, lines and returns. Each start needs the GIL.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CLIENT_PYTHON_EVENTS_H
#define HT_CLIENT_PYTHON_EVENTS_H

#include "client/python/frames.h"

#pragma GCC visibility push(hidden)

/* From 3.12 on. `monitoring` is sys.monitoring. False if it refuses us. */
bool ht_python_monitor(PyObject* monitoring);
/* Adds the events that ht_python_expect_switches needs. Does nothing if we don't monitor. */
void ht_python_monitor_switches(void);

/* Up to 3.11. The second must then hear of every audit event. */
void ht_python_trace(void);
void ht_python_trace_audit(const char* event);

#pragma GCC visibility pop

#endif
