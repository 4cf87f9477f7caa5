/* A recorder has one label for each thread, but a thread runs many tasks in turn. So the label is
 * kept in a context variable, of which each asyncio task and each greenlet has its own copy, and
 * the recorder is told whenever the running code sees another value there.
 *
 * The variable holds None, or a pair: the innermost label as bytes, and the value from before its
 * `with`. A label object thus has no state, and any number of tasks can share one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "client/python/module.h"

#include "client/heapthr.h"

enum { PAIR_TEXT, PAIR_OUTER };

typedef struct {
   PyObjectHead head;
   PyObject* text; /* bytes */
} Label;

PyObject* ht_python_labels;
static PyObject *label_type, *none;

/* The pair that this thread last sent, or NULL. The reference keeps its address from being reused.
 */
static __thread __attribute__((tls_model("initial-exec"))) PyObject* sent;

/* A new reference, or NULL outside any label. */
static PyObject* current_pair(void)
{
   PyObject* pair = NULL;
   PyContextVar_Get(ht_python_labels, NULL, &pair);
   if (pair != none)
      return pair;
   Py_DecRef(pair);
   return NULL;
}

void ht_python_send_label(void)
{
   PyObject *pair = current_pair(), *before = sent;
   if (pair != before)
      HEAPTHR_LABEL(pair ? PyBytes_AsString(PyTuple_GetItem(pair, PAIR_TEXT)) : NULL);
   sent = pair;
   Py_DecRef(before);
}

/* Gives up the reference to `value`, which is NULL after an error. */
static PyObject* set_labels(PyObject* value)
{
   PyObject* token = value ? PyContextVar_Set(ht_python_labels, value) : NULL;
   Py_DecRef(value);
   if (!token)
      return NULL;
   Py_DecRef(token);
   ht_python_send_label();
   return Py_BuildValue("");
}

static PyObject* enter_label(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   return set_labels(
      Py_BuildValue("ON", ((Label*)self)->text, current_pair() ?: Py_BuildValue("")));
}

static PyObject* exit_label(PyObject* self, PyObject* const* arguments, ssize_t n_arguments)
{
   PyObject* pair = current_pair();
   PyObject* outer = pair ? PyTuple_GetItem(pair, PAIR_OUTER) : none;
   Py_IncRef(outer);
   Py_DecRef(pair);
   return set_labels(outer);
}

static void free_label(Label* label)
{
   Py_DecRef(label->text);
   PyObject_Free(label);
   Py_DecRef(label_type);
}

static bool prepare_labels(void)
{
   static PyMethodDef methods[] = {{"__enter__", enter_label, METH_FASTCALL, NULL},
                                   {"__exit__", exit_label, METH_FASTCALL, NULL},
                                   {0}};
   static PySlot slots[] = {{Py_tp_methods, methods}, {Py_tp_dealloc, free_label}, {0}};
   static PyType_Spec spec = {.name = "heapthr.Label", .object_szB = sizeof(Label), .slots = slots};
   if (!ht_python_labels && (label_type = PyType_FromSpec(&spec))) {
      none = Py_BuildValue("");
      ht_python_labels = PyContextVar_New("heapthr.label", NULL);
   }
   return ht_python_labels != NULL;
}

/* The call's one argument as new bytes, or NULL with an exception. */
static PyObject* text_argument(const char* function, PyObject* const* arguments, ssize_t n)
{
   if (n != 1 || !ht_python_is_instance(arguments[0], &PyUnicode_Type))
      return PyErr_Format(PyExc_TypeError, "heapthr.%s() takes one argument, a str", function);
   return PyUnicode_AsEncodedString(arguments[0], "utf-8", "backslashreplace");
}

static PyObject* make_label(PyObject* module, PyObject* const* arguments, ssize_t n_arguments)
{
   PyObject* text = text_argument("label", arguments, n_arguments);
   Label* label = text && prepare_labels() ? (Label*)PyType_GenericAlloc(label_type, 0) : NULL;
   if (label)
      label->text = text;
   else
      Py_DecRef(text);
   return (PyObject*)label;
}

static PyObject* take_snapshot(PyObject* module, PyObject* const* arguments, ssize_t n_arguments)
{
   PyObject* name = text_argument("snapshot", arguments, n_arguments);
   if (!name)
      return NULL;
   HEAPTHR_SNAPSHOT(PyBytes_AsString(name));
   Py_DecRef(name);
   return Py_BuildValue("");
}

static PyObject* define_module(void)
{
   static PyMethodDef functions[] = {
      {"snapshot", take_snapshot, METH_FASTCALL,
       "snapshot(name, /)\n--\n\nRecord every counter under a name, for --at, --from and --to."},
      {"label", make_label, METH_FASTCALL,
       "label(text, /)\n--\n\nA context manager that labels the blocks allocated inside it."},
      {0}};
   static PyModuleDef module = {.head.n_references = 1,
                                .name = "heapthr",
                                .doc = "Requests to the heap profiler that runs this script.",
                                .methods = functions};
   return PyModuleDef_Init(&module);
}

void ht_python_offer_module(void)
{
   PyImport_AppendInittab("heapthr", define_module);
}
