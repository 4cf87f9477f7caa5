/* Events from sys.monitoring, which covers every thread, needs no frame objects, and leaves room
 * for debuggers and other profilers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/python/events.h"

/* The identifiers that the documentation assigns to no kind of tool. */
enum { FIRST_FREE_TOOL = 3, LAST_FREE_TOOL = 4 };

static PyObject* none; /* immortal, so it is returned with no new reference */
static int own_tool;   /* 0 until we listen */
static long own_events;
static bool keyed_by_frame;

/* Each callback's first argument is the code. The second is the line, or an offset in the code.
 *
 * From 3.13 on, an extension such as Cython's can fire events with any object for the code. Its
 * function has no Python frame, and is among the native frames already, so we pass over those. */
static bool is_python(PyObject* const* arguments, ssize_t n_arguments)
{
   return n_arguments >= 2 && ht_python_is_instance(arguments[0], &PyCode_Type);
}

static const void* key_of(PyObject* code)
{
   return keyed_by_frame ? PyEval_GetFrame() : code;
}

static PyObject* on_enter(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   if (is_python(arguments, n_arguments)) {
      PyObject* code = arguments[0];
      ht_python_enter(key_of(code), code, PyCode_Addr2Line(code, (int)PyLong_AsLong(arguments[1])));
   }
   return none;
}

static PyObject* on_throw(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   if (is_python(arguments, n_arguments))
      ht_python_send_delegators();
   return on_enter(self, arguments, n_arguments);
}

static PyObject* on_line(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   if (is_python(arguments, n_arguments))
      ht_python_at_line(key_of(arguments[0]), PyLong_AsLong(arguments[1]));
   return none;
}

static PyObject* on_leave(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   if (is_python(arguments, n_arguments))
      ht_python_leave(key_of(arguments[0]));
   return none;
}

/* A C function that switched stacks returns into the middle of another stack's line. */
static PyObject* on_c_return(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   PyObject* frame = PyEval_GetFrame();
   if (frame)
      ht_python_at_line(frame, PyFrame_GetLineNumber(frame));
   return none;
}

/* Each has its event's name. */
static PyMethodDef callbacks[] = {
   {"PY_START", on_enter, METH_FASTCALL, NULL},  {"PY_RESUME", on_enter, METH_FASTCALL, NULL},
   {"PY_THROW", on_throw, METH_FASTCALL, NULL},  {"LINE", on_line, METH_FASTCALL, NULL},
   {"PY_RETURN", on_leave, METH_FASTCALL, NULL}, {"PY_YIELD", on_leave, METH_FASTCALL, NULL},
   {"PY_UNWIND", on_leave, METH_FASTCALL, NULL}, {0},
};

/* The interpreter turns these three on only together. */
static PyMethodDef switch_callbacks[] = {
   {"C_RETURN", on_c_return, METH_FASTCALL, NULL},
   {"C_RAISE", on_c_return, METH_FASTCALL, NULL},
   {"CALL", NULL, 0, NULL},
   {0},
};

static bool succeeded(PyObject* result)
{
   PyErr_Clear();
   Py_DecRef(result);
   return result != NULL;
}

static bool listen_to(PyMethodDef* callback, int tool, PyObject* monitoring)
{
   PyObject* events = PyObject_GetAttrString(monitoring, "events");
   bool registered = events != NULL;
   for (; registered && callback->name; callback++) {
      const long event = ht_python_number(events, callback->name);
      own_events |= event;
      if (callback->function)
         registered =
            succeeded(PyObject_CallMethod(monitoring, "register_callback", "ilN", tool, event,
                                          PyCFunction_NewEx(callback, NULL, NULL)));
   }
   return succeeded(events) && registered &&
          succeeded(PyObject_CallMethod(monitoring, "set_events", "il", tool, own_events));
}

bool ht_python_monitor(PyObject* monitoring)
{
   none = Py_BuildValue("");
   for (int tool = LAST_FREE_TOOL; !own_tool && tool >= FIRST_FREE_TOOL; tool--)
      if (succeeded(PyObject_CallMethod(monitoring, "use_tool_id", "is", tool, "heapthr")) &&
          listen_to(callbacks, tool, monitoring))
         own_tool = tool;
   return own_tool != 0;
}

void ht_python_monitor_switches(void)
{
   PyObject* monitoring = PySys_GetObject("monitoring");
   keyed_by_frame = true;
   if (own_tool && monitoring)
      listen_to(switch_callbacks, own_tool, monitoring);
}
