/* Each code object is marked with its function's number in the tool, so that its names are read
 * only once, and the mark goes when the code does.
 *
 * threading has no event for a thread's name. We read it when a thread starts in that module, and
 * when the setter of Thread.name returns.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/python/frames.h"

#include <string.h>

/* A mark is a function's number, above these flags. */
enum { MARKED = 1, IN_THREADING = 2, RESUMABLE = 4, FLAG_BITS = 3 };
/* As in the inspect module. */
enum { CO_GENERATOR = 0x20, CO_COROUTINE = 0x80, CO_ASYNC_GENERATOR = 0x200 };
enum { MOST_FRAMES_RESENT = 512 };

static int (*get_mark)(PyObject* code, ssize_t index, void** mark);
static int (*set_mark)(PyObject* code, ssize_t index, void* mark);
static ssize_t mark_index;
static bool keyed_by_code, stacks_switch;
static unsigned long name_setter = HT_OTHER_FRAME;

typedef struct {
   PyObject *type, *value, *traceback;
} Exception;

static Exception set_exception_aside(void)
{
   Exception exception;
   PyErr_Fetch(&exception.type, &exception.value, &exception.traceback);
   return exception;
}

static void restore_exception(Exception exception)
{
   PyErr_Restore(exception.type, exception.value, exception.traceback);
}

/* A new reference, or NULL, as `object` may be. */
static PyObject* attribute_of(PyObject* object, const char* name)
{
   PyObject* value = object ? PyObject_GetAttrString(object, name) : NULL;
   PyErr_Clear();
   return value;
}

long ht_python_number(PyObject* object, const char* attribute)
{
   PyObject* value = attribute_of(object, attribute);
   const long number = value ? PyLong_AsLong(value) : -1;
   PyErr_Clear();
   Py_DecRef(value);
   return number;
}

/* A text attribute as a new bytes object, or NULL. */
static PyObject* bytes_of(PyObject* object, const char* attribute)
{
   PyObject* text = attribute_of(object, attribute);
   PyObject* bytes = text ? PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape") : NULL;
   PyErr_Clear();
   Py_DecRef(text);
   return bytes;
}

static const char* string_of(PyObject* bytes)
{
   return bytes ? PyBytes_AsString(bytes) : "";
}

static bool has_suffix(const char* text, const char* suffix)
{
   const size_t length = strlen(text), suffix_length = strlen(suffix);
   return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static bool is_name_setter(PyObject* code, const char* function)
{
   return (strcmp(function, "name") == 0 || strcmp(function, "Thread.name") == 0) &&
          ht_python_number(code, "co_argcount") == 2;
}

/* Tracebacks leave the import machinery out too: its memory belongs to the `import` line. */
static bool is_import_machinery(const char* file)
{
   static const char prefix[] = "<frozen importlib._bootstrap";
   return strncmp(file, prefix, sizeof prefix - 1) == 0;
}

static __attribute__((noinline)) uintptr_t new_mark(PyObject* code)
{
   const Exception exception = set_exception_aside();
   PyObject* name = bytes_of(code, "co_qualname") ?: bytes_of(code, "co_name");
   PyObject* path = bytes_of(code, "co_filename");
   const char *function = string_of(name), *file = string_of(path);

   const unsigned long number = is_import_machinery(file) ? 0 : HT_ASK(FUNCTION, function, file, 0);
   uintptr_t mark = number << FLAG_BITS | MARKED;
   if (ht_python_number(code, "co_flags") & (CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR))
      mark |= RESUMABLE;
   if (has_suffix(file, "/threading.py")) {
      mark |= IN_THREADING;
      if (is_name_setter(code, function))
         name_setter = number;
   }
   set_mark(code, mark_index, (void*)mark);
   Py_DecRef(name);
   Py_DecRef(path);
   restore_exception(exception);
   return mark;
}

static inline uintptr_t mark_of(PyObject* code)
{
   void* mark = NULL;
   get_mark(code, mark_index, &mark);
   return mark ? (uintptr_t)mark : new_mark(code);
}

/* The running function is a method of a Thread: the calling one if it `starts`, or else any. */
static __attribute__((noinline)) void send_thread_name(bool starts)
{
   const Exception exception = set_exception_aside();
   PyObject* locals = attribute_of(PyEval_GetFrame(), "f_locals");
   PyObject* thread = locals ? PyMapping_GetItemString(locals, "self") : NULL;
   const long lwp = starts ? 0 : ht_python_number(thread, "native_id");
   PyObject* name = lwp >= 0 ? bytes_of(thread, "name") : NULL;
   if (name)
      (void)HT_ASK(NAME_THREAD, lwp, string_of(name), 0);
   Py_DecRef(name);
   Py_DecRef(thread);
   Py_DecRef(locals);
   restore_exception(exception);
}

bool ht_python_frames_init(bool keys_are_code)
{
   const bool renamed = PyUnstable_Code_GetExtra != NULL;
   keyed_by_code = keys_are_code;
   get_mark = renamed ? PyUnstable_Code_GetExtra : _PyCode_GetExtra;
   set_mark = renamed ? PyUnstable_Code_SetExtra : _PyCode_SetExtra;
   if (!get_mark)
      return false;
   mark_index =
      renamed ? PyUnstable_Eval_RequestCodeExtraIndex(NULL) : _PyEval_RequestCodeExtraIndex(NULL);
   return mark_index >= 0;
}

bool ht_python_is_resumable(PyObject* code)
{
   return mark_of(code) & RESUMABLE;
}

/* Borrowed from the frame. */
static PyObject* code_of(PyObject* frame)
{
   PyObject* code = PyFrame_GetCode(frame);
   Py_DecRef(code);
   return code;
}

static const void* key_of(PyObject* frame)
{
   return keyed_by_code ? code_of(frame) : frame;
}

/* `frames` has the innermost first. Their references are given up. */
static void send_frames(PyObject** frames, int n, bool as_links)
{
   while (n > 0) {
      PyObject* frame = frames[--n];
      const uintptr_t mark = mark_of(code_of(frame));
      const uintptr_t key = as_links ? HT_LINK_KEY : (uintptr_t)key_of(frame);
      const int line = PyFrame_GetLineNumber(frame);
      (void)HT_ASK(ENTER, key, line, mark >> FLAG_BITS);
      Py_DecRef(frame);
   }
}

/* Any frames past the limit are sent when those inside them have returned. */
static __attribute__((noinline)) void resend_from(PyObject* frame)
{
   PyObject* frames[MOST_FRAMES_RESENT];
   int n = 0;
   for (Py_IncRef(frame); frame && n < MOST_FRAMES_RESENT; frame = PyFrame_GetBack(frame))
      frames[n++] = frame;
   Py_DecRef(frame);

   (void)HT_ASK(LEAVE_ALL, 0, 0, 0);
   send_frames(frames, n, false);
}

void ht_python_resend(void)
{
   const Exception exception = set_exception_aside();
   resend_from(PyEval_GetFrame());
   restore_exception(exception);
}

static bool is_innermost_in_tool(PyObject* frame)
{
   const void* key = key_of(frame);
   const int line = PyFrame_GetLineNumber(frame);
   return HT_ASK(AT_LINE, key, line, 0);
}

/* A greenlet's first frame has no caller, though the tool still has the frames that started it. */
static void check_callers(void)
{
   const Exception exception = set_exception_aside();
   PyObject* frame = PyEval_GetFrame();
   PyObject* caller = frame ? PyFrame_GetBack(frame) : NULL;
   if (!caller || !is_innermost_in_tool(caller))
      resend_from(caller);
   Py_DecRef(caller);
   restore_exception(exception);
}

/* Each thread's frames are sent again at its next event, whose key the tool doesn't know. */
void ht_python_expect_switches(void)
{
   stacks_switch = true;
   keyed_by_code = false;
}

void ht_python_enter(const void* key, PyObject* code, int line)
{
   if (stacks_switch)
      check_callers();
   ht_python_follow_label();
   const uintptr_t mark = mark_of(code);
   if (HT_ASK(ENTER, key, line, mark >> FLAG_BITS) == 1 && mark & IN_THREADING)
      send_thread_name(true);
}

void ht_python_leave(const void* key)
{
   const unsigned long function = HT_ASK(LEAVE, key, 0, 0);
   if (function == HT_OTHER_FRAME) {
      ht_python_resend();
      (void)HT_ASK(LEAVE, key, 0, 0);
   } else if (function == name_setter) {
      send_thread_name(false);
   }
   ht_python_follow_label();
}

void ht_python_send_delegators(void)
{
   if (stacks_switch)
      return; /* check_callers sends them */
   const Exception exception = set_exception_aside();
   PyObject* frames[MOST_FRAMES_RESENT];
   int n = 0;
   PyObject* frame = PyEval_GetFrame();
   for (frame = frame ? PyFrame_GetBack(frame) : NULL;
        frame && n < MOST_FRAMES_RESENT && !is_innermost_in_tool(frame);
        frame = PyFrame_GetBack(frame))
      frames[n++] = frame;
   /* In 3.9, the chain ends after one delegator. Otherwise, a switch of stacks was missed. */
   if (!frame && n > 0 && !ht_python_is_resumable(code_of(frames[n - 1])))
      (void)HT_ASK(LEAVE_ALL, 0, 0, 0);
   Py_DecRef(frame);
   if (n > 0)
      send_frames(frames, n, true);
   restore_exception(exception);
}
