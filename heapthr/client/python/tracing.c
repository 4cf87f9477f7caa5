/* Events from a trace function, which only a thread itself can set, and of which it has one.
 *
 * While some thread waits for ours, because it is about to start or the program has set its own, we
 * stand in for the function that evaluates frames, and so get to run in that thread. We don't stay
 * there, since 3.11 would then use the C stack for each Python call. Valgrind wraps the two
 * functions that tell of new threads: one starts Python's own, and the other admits an extension's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/python/events.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static bool tracing, standing_in;
static _Atomic unsigned long n_waiting; /* a thread that ends lowers it without the GIL */
static pthread_key_t waiting;           /* set in each thread that it counts */
static PyEvalFunction* real_evaluate;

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

static void end_wait(void* was_waiting)
{
   pthread_setspecific(waiting, NULL);
   n_waiting -= was_waiting != NULL;
}

/* Whether a thread state is newer than any that was asked about before. */
static bool is_newest(uint64_t state_id)
{
   static uint64_t newest;
   const bool newer = state_id > newest;
   newest = newer ? state_id : newest;
   return newer;
}

static void trace_this_thread(void)
{
   end_wait(pthread_getspecific(waiting));
   own.state_id = PyThreadState_GetID(PyThreadState_Get());
   (void)is_newest(own.state_id);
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

static PyObject* evaluate(PyThreadState* thread, void* frame, int throwing)
{
   if (!throwing && (is_new_state() || (own.status == DISPLACED && !program_traces())))
      trace_this_thread();
   PyInterpreterState* interpreter = PyInterpreterState_Main();
   if (n_waiting == 0 && _PyInterpreterState_GetEvalFrameFunc(interpreter) == evaluate) {
      _PyInterpreterState_SetEvalFrameFunc(interpreter, real_evaluate);
      standing_in = false;
   }
   return real_evaluate(thread, frame, throwing);
}

static void wait_for_thread(void)
{
   n_waiting++;
   if (standing_in)
      return;
   standing_in = true;
   real_evaluate = _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Main());
   _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), evaluate);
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
   pthread_setspecific(waiting, &waiting);
   wait_for_thread();
}

void ht_python_trace(void)
{
   tracing = true;
   pthread_key_create(&waiting, end_wait);
   trace_this_thread();
}

void ht_python_trace_audit(const char* event)
{
   if (own.status == TRACED && strcmp(event, "sys.settrace") == 0 && in_main_interpreter())
      give_way();
}

/* Valgrind reads from a wrapper's symbol what it wraps: here, a function in any object. */
#define QUOTED(symbol) #symbol
#define SYMBOL(symbol) QUOTED(symbol)
#define WRAPS(name) SYMBOL(I_WRAP_SONAME_FNNAME_ZU(Za, name))
long wrap_thread_start(void (*function)(void*),
                       void* argument) __asm__(WRAPS(PyThread_start_new_thread));
int wrap_gil_ensure(void) __asm__(WRAPS(PyGILState_Ensure));

typedef struct {
   void (*function)(void*);
   void* argument;
} Start;

static void start_waiting(void* boxed)
{
   const Start start = *(Start*)boxed;
   free(boxed);
   pthread_setspecific(waiting, &waiting);
   start.function(start.argument);
}

/* Python makes a thread's state before it starts the thread. One with no state, such as
 * faulthandler's, runs no Python, or comes by PyGILState_Ensure. */
static bool has_state_ready(void)
{
   if (!tracing || !PyGILState_Check() || !in_main_interpreter())
      return false;
   return is_newest(PyThreadState_GetID(PyInterpreterState_ThreadHead(PyInterpreterState_Main())));
}

/* The new thread can't run Python before this one lets go of the GIL. */
long wrap_thread_start(void (*function)(void*), void* argument)
{
   OrigFn original;
   long thread;
   VALGRIND_GET_ORIG_FN(original);
   Start* start = has_state_ready() ? malloc(sizeof *start) : NULL;
   if (!start) {
      CALL_FN_W_WW(thread, original, function, argument);
      return thread;
   }
   *start = (Start){function, argument};
   CALL_FN_W_WW(thread, original, start_waiting, start);
   if (thread == -1)
      free(start);
   else
      wait_for_thread();
   return thread;
}

int wrap_gil_ensure(void)
{
   OrigFn original;
   int state;
   VALGRIND_GET_ORIG_FN(original);
   CALL_FN_W_v(state, original);
   if (tracing && is_new_state() && in_main_interpreter() && !PyEval_GetFrame())
      trace_this_thread();
   return state;
}
