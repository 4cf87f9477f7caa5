/* The built-in module `heapthr`, which gives a script snapshot() and label().
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */

#ifndef HT_CLIENT_PYTHON_MODULE_H
#define HT_CLIENT_PYTHON_MODULE_H

#include "client/python/api.h"

#pragma GCC visibility push(hidden)

/* Call before the interpreter starts. */
void ht_python_offer_module(void);

/* The context variable that holds the labels in force. NULL until the script makes a label. */
extern PyObject* ht_python_labels;

void ht_python_send_label(void);

/* Call at every event: the thread may since have gone on to another task, which has its own label.
 * It needs the GIL. */
static inline void ht_python_follow_label(void)
{
   if (ht_python_labels)
      ht_python_send_label();
}

#pragma GCC visibility pop

#endif
