/* Events from a trace function, which only a thread itself can set, and of which it has one.
 *
 * While some thread waits for ours, because it is about to start or the program has set its own, we
 * stand in for the function that evaluates frames, and so get to run in that thread. We don't stay
 * there, since 3.11 would then use the C stack for each Python call. A thread that is
 * about to run Python, be it Python's own or an extension's, first stores its new thread state with
 * pthread_setspecific. So we wrap that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#define _GNU_SOURCE 1
#include "client/python/events.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* A thread that begins or ends its wait does not hold the GIL. */
static _Atomic bool tracing, standing_in;
static _Atomic unsigned long n_waiting;
static pthread_key_t waiting;                 /* set in each thread that it counts */
static _Atomic pthread_key_t state_key = -1U; /* the interpreter's, for thread states */
static PyEvalFunction* _Atomic real_evaluate;

static __thread __attribute__((tls_model("initial-exec"))) struct {
   uint64_t state_id; /* of the thread state that the rest is about; 0 for none */
   enum { SETTING, TRACED, DISPLACED } status;
} own;

/* A throw looks like any other resumption until this event, so the frame is then entered anew. */
static void on_exception(PyObject* frame)
{
   PyObject* code = PyFrame_GetCode(frame);
   if (ht_python_is_resumable(code)) {
      ht_python_leave(frame);
      ht_python_send_delegators();
      ht_python_enter(frame, code, PyFrame_GetLineNumber(frame));
   }
   Py_DecRef(code);
}

static int on_event(PyObject* data, PyObject* frame, int event, PyObject* argument)
{
   if (event == PyTrace_LINE) {
      ht_python_at_line(frame, PyFrame_GetLineNumber(frame));
   } else if (event == PyTrace_CALL) {
      PyObject* code = PyFrame_GetCode(frame);
      ht_python_enter(frame, code, PyFrame_GetLineNumber(frame));
      Py_DecRef(code);
   } else if (event == PyTrace_RETURN) {
      ht_python_leave(frame);
   } else if (event == PyTrace_EXCEPTION) {
      on_exception(frame);
   }
   return 0;
}

static bool is_new_state(void)
{
   return own.state_id != PyThreadState_GetID(PyThreadState_Get());
}

static bool in_main_interpreter(void)
{
   return PyInterpreterState_Get() == PyInterpreterState_Main();
}

static int set_specific(pthread_key_t key, const void* value)
{
   static int (*_Atomic real)(pthread_key_t, const void*);
   if (!real)
      real = dlsym(RTLD_NEXT, "pthread_setspecific");
   return real(key, value);
}

static void end_wait(void* was_waiting)
{
   set_specific(waiting, NULL);
   n_waiting -= was_waiting != NULL;
}

static void trace_this_thread(void)
{
   end_wait(pthread_getspecific(waiting));
   own.state_id = PyThreadState_GetID(PyThreadState_Get());
   own.status = SETTING;
   PyEval_SetTrace(on_event, NULL);
   own.status = TRACED;
   ht_python_resend();
}

static bool program_traces(void)
{
   PyObject* gettrace = PySys_GetObject("gettrace");
   own.status = SETTING; /* in case the program has put a Python function there */
   PyObject* function = gettrace ? PyObject_CallNoArgs(gettrace) : NULL;
   own.status = DISPLACED;
   PyErr_Clear();
   PyObject* none = Py_BuildValue("");
   const bool traces = function != none;
   Py_DecRef(none);
   Py_DecRef(function);
   return traces;
}

static PyEvalFunction evaluate;

/* Any number of threads may do this at once. */
static void stand_in(void)
{
   if (standing_in)
      return;
   PyEvalFunction* current = _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Main());
   if (current != evaluate) {
      real_evaluate = current;
      _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), evaluate);
   }
   standing_in = true;
}

static PyObject* evaluate(PyThreadState* thread, void* frame, int throwing)
{
   if (!throwing && (is_new_state() || (own.status == DISPLACED && !program_traces())))
      trace_this_thread();
   PyInterpreterState* interpreter = PyInterpreterState_Main();
   if (n_waiting == 0 && _PyInterpreterState_GetEvalFrameFunc(interpreter) == evaluate) {
      _PyInterpreterState_SetEvalFrameFunc(interpreter, real_evaluate);
      standing_in = false;
      if (n_waiting > 0)
         stand_in();
   }
   return real_evaluate(thread, frame, throwing);
}

static void begin_wait(void)
{
   n_waiting += !pthread_getspecific(waiting);
   set_specific(waiting, &waiting);
   stand_in();
}

static void give_way(void)
{
   own.status = DISPLACED;
   (void)HT_ASK(LEAVE_ALL, 0, 0, 0);
   (void)HT_ASK(NOTE, "python-trace",
                "The program called sys.settrace, as debuggers and coverage tools do. While a "
                "thread had that trace function, its stacks lack Python frames. Run without it, or "
                "with Python 3.12 or later.",
                0);
   begin_wait();
}

void ht_python_trace(void)
{
   pthread_key_create(&waiting, end_wait);
   tracing = true;
   trace_this_thread();
}

void ht_python_trace_audit(const char* event)
{
   if (own.status == TRACED && strcmp(event, "sys.settrace") == 0 && in_main_interpreter())
      give_way();
}

/* A forked child stores the state that it is running in. */
static bool is_state_to_trace(const void* value)
{
   PyThreadState* state = PyGILState_GetThisThreadState();
   return state && state == value && state != _PyThreadState_UncheckedGet() &&
          PyThreadState_GetInterpreter(state) == PyInterpreterState_Main();
}

int wrap_set_specific(pthread_key_t key, const void* value) __asm__("pthread_setspecific");

int wrap_set_specific(pthread_key_t key, const void* value)
{
   const int error = set_specific(key, value);
   if (tracing && is_state_to_trace(value)) {
      state_key = key;
      begin_wait();
   } else if (tracing && !value && key == state_key) {
      end_wait(pthread_getspecific(waiting));
   }
   return error;
}
