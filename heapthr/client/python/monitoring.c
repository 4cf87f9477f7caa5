/* Events from sys.monitoring, which covers every thread, needs no frame objects, and leaves room
 * for debuggers and other profilers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/python/events.h"

/* The identifiers that the documentation assigns to no kind of tool. */
enum { FIRST_FREE_TOOL = 3, LAST_FREE_TOOL = 4 };

static PyObject* none; /* immortal, so it is returned with no new reference */

/* Each callback's first argument is the code. The second is the line, or an offset in the code. */

static PyObject* on_enter(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   PyObject* code = arguments[0];
   ht_python_enter(code, code, PyCode_Addr2Line(code, (int)PyLong_AsLong(arguments[1])));
   return none;
}

static PyObject* on_throw(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   ht_python_send_delegators();
   return on_enter(self, arguments, n_arguments);
}

static PyObject* on_line(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   ht_python_at_line(arguments[0], PyLong_AsLong(arguments[1]));
   return none;
}

static PyObject* on_leave(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   ht_python_leave(arguments[0]);
   return none;
}

/* Each has its event's name. */
static PyMethodDef callbacks[] = {
   {"PY_START", on_enter, METH_FASTCALL, NULL},  {"PY_RESUME", on_enter, METH_FASTCALL, NULL},
   {"PY_THROW", on_throw, METH_FASTCALL, NULL},  {"LINE", on_line, METH_FASTCALL, NULL},
   {"PY_RETURN", on_leave, METH_FASTCALL, NULL}, {"PY_YIELD", on_leave, METH_FASTCALL, NULL},
   {"PY_UNWIND", on_leave, METH_FASTCALL, NULL},
};

static bool succeeded(PyObject* result)
{
   PyErr_Clear();
   Py_DecRef(result);
   return result != NULL;
}

static bool listen_as(int tool, PyObject* monitoring, PyObject* events)
{
   if (!succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "heapthr")))
      return false;
   long all = 0;
   for (size_t i = 0; i < sizeof callbacks / sizeof *callbacks; i++) {
      const long event = ht_python_number(events, callbacks[i].name);
      if (!succeeded(PyObject_CallMethod(monitoring, "register_callback", "ilN", tool, event,
                                         PyCFunction_NewEx(&callbacks[i], NULL, NULL))))
         return false;
      all |= event;
   }
   return succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool, all));
}

bool ht_python_monitor(PyObject* monitoring)
{
   none = Py_BuildValue("");
   PyObject* events = PyObject_GetAttrString(monitoring, "events");
   bool listening = false;
   for (int tool = LAST_FREE_TOOL; events && !listening && tool >= FIRST_FREE_TOOL; tool--)
      listening = listen_as(tool, monitoring, events);
   return succeeded(events) && listening;
}
