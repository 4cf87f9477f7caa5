/* heapthr_python.so, which `heapthr --python` preloads into CPython.
 *
 * It adds an audit hook before the interpreter exists, and so hears when that is about to run the
 * script, module or command. No Python code of ours runs and nothing is imported, so the script
 * starts as it always does. In any other program, and with no recorder, the library does nothing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/heapthr.h"
#include "client/python/events.h"

#include <string.h>

#define GREENLET_EXTENSION "greenlet._greenlet"

static bool has_greenlets;

static void follow_greenlets(void)
{
   has_greenlets = true;
   ht_python_expect_switches();
   ht_python_monitor_switches();
}

/* However greenlet is imported, the interpreter announces the load of its extension. */
static bool loads_greenlet(const char* event, PyObject* arguments)
{
   if (strcmp(event, "import") != 0)
      return false;
   PyObject* module = PyTuple_GetItem(arguments, 0);
   PyErr_Clear();
   return module && ht_python_is_instance(module, &PyUnicode_Type) &&
          PyUnicode_CompareWithASCIIString(module, GREENLET_EXTENSION) == 0;
}

static void start(void)
{
   PyObject* monitoring = PySys_GetObject("monitoring");
   if (!ht_python_frames_init(monitoring != NULL) ||
       (monitoring && !ht_python_monitor(monitoring))) {
      (void)HT_ASK(NOTE, "python-hook",
                   "Stacks lack Python frames, since other tools have taken the interpreter's "
                   "hooks. Run without those that sitecustomize or a .pth file starts.",
                   0);
      return;
   }
   if (!monitoring)
      ht_python_trace();
   if (PyMapping_HasKeyString(PySys_GetObject("modules"), GREENLET_EXTENSION))
      follow_greenlets();
   HEAPTHR_THREAD_NAME("MainThread");
   (void)HT_ASK(NOTE, "python-counts",
                "Counts of allocations include small, brief blocks that Python makes to report its "
                "frames. For exact counts, run without --python and with PYTHONMALLOC=malloc.",
                0);
   if (ht_python_number(PySys_GetObject("flags"), "ignore_environment") > 0)
      (void)HT_ASK(NOTE, "python-malloc",
                   "Python ignored PYTHONMALLOC=malloc, so its small objects are not in the heap "
                   "figures. Run it without -E and -I.",
                   0);
}

static int on_audit(const char* event, PyObject* arguments, void* data)
{
   static const char prefix[] = "cpython.run_";
   static bool started;
   if (started) {
      ht_python_trace_audit(event);
      if (!has_greenlets && loads_greenlet(event, arguments))
         follow_greenlets();
   } else if (strncmp(event, prefix, sizeof prefix - 1) == 0) {
      started = true;
      start();
   }
   return 0;
}

/* PyFrame_GetCode came with 3.9. */
static __attribute__((constructor)) void load(void)
{
   if (!PyFrame_GetCode || !HT_ASK(IS_RECORDED, 0, 0, 0))
      return;
   HEAPTHR_HIDE_INTERPRETER(PyFrame_GetCode);
   PySys_AddAuditHook(on_audit, NULL);
   ht_python_offer_module();
}
