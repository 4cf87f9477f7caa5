/* The part of CPython's documented C API that the hook uses.
 *
 * It is declared here so that one build serves every version, with no Python headers. Objects are
 * opaque. The symbols are weak: some exist only in some versions, and none in the other programs
 * that inherit LD_PRELOAD.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CLIENT_PYTHON_API_H
#define HT_CLIENT_PYTHON_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Frames and code are objects too. */
typedef struct PyObject PyObject;
typedef struct PyThreadState PyThreadState;
typedef struct PyInterpreterState PyInterpreterState;

/* These structures and numbers are part of the stable ABI. */
typedef struct {
   ssize_t n_references;
   PyObject* type;
} PyObjectHead;

typedef struct {
   const char* name;
   PyObject* (*function)(PyObject* self, PyObject* const* arguments, ssize_t n_arguments);
   int flags;
   const char* doc;
} PyMethodDef;

typedef struct {
   int id;
   void* value;
} PySlot;

typedef struct {
   const char* name;
   int object_szB, item_szB;
   unsigned flags;
   PySlot* slots;
} PyType_Spec;

typedef struct {
   PyObjectHead head;
   void* reserved[3];
   const char *name, *doc;
   ssize_t state_szB;
   PyMethodDef* methods;
   PySlot* slots;
   void* finalisers[3];
} PyModuleDef;

enum { METH_FASTCALL = 0x80, Py_tp_dealloc = 52, Py_tp_methods = 64 };
enum { PyTrace_CALL, PyTrace_EXCEPTION, PyTrace_LINE, PyTrace_RETURN };

typedef int PyAuditHook(const char* event, PyObject* arguments, void* data);
typedef int PyTraceFunction(PyObject* data, PyObject* frame, int event, PyObject* argument);
typedef PyObject* PyEvalFunction(PyThreadState* thread, void* frame, int throwing);

#define WEAK extern __attribute__((weak))

WEAK int PySys_AddAuditHook(PyAuditHook* hook, void* data);
WEAK PyObject* PySys_GetObject(const char* name);

WEAK void Py_IncRef(PyObject* object);
WEAK void Py_DecRef(PyObject* object);
WEAK PyObject* Py_BuildValue(const char* format, ...);
WEAK PyObject* PyObject_GetAttrString(PyObject* object, const char* name);
WEAK PyObject* PyObject_CallMethod(PyObject* object, const char* name, const char* format, ...);
WEAK PyObject* PyObject_CallNoArgs(PyObject* callable);
WEAK PyObject* PyMapping_GetItemString(PyObject* mapping, const char* key);
WEAK PyObject* PyCFunction_NewEx(PyMethodDef* method, PyObject* self, PyObject* module);
WEAK long PyLong_AsLong(PyObject* number);
WEAK PyObject* PyUnicode_AsEncodedString(PyObject* text, const char* encoding, const char* errors);
WEAK char* PyBytes_AsString(PyObject* bytes);
WEAK int PyUnicode_CompareWithASCIIString(PyObject* text, const char* string);
WEAK PyObject* PyTuple_GetItem(PyObject* tuple, ssize_t index);
WEAK int PyMapping_HasKeyString(PyObject* mapping, const char* key);
WEAK int PyType_IsSubtype(PyObject* type, PyObject* base);
WEAK PyObject* PyType_FromSpec(PyType_Spec* spec);
WEAK PyObject* PyType_GenericAlloc(PyObject* type, ssize_t n_items);
WEAK void PyObject_Free(void* object);
WEAK int PyImport_AppendInittab(const char* name, PyObject* (*init)(void));
WEAK PyObject* PyModuleDef_Init(PyModuleDef* module);
WEAK PyObject* PyContextVar_New(const char* name, PyObject* fallback);
WEAK int PyContextVar_Get(PyObject* variable, PyObject* fallback, PyObject** value);
WEAK PyObject* PyContextVar_Set(PyObject* variable, PyObject* value);
WEAK PyObject PyCode_Type, PyUnicode_Type;
WEAK PyObject* PyExc_TypeError;
WEAK PyObject* PyErr_Format(PyObject* type, const char* format, ...);
WEAK void PyErr_Clear(void);
WEAK void PyErr_Fetch(PyObject** type, PyObject** value, PyObject** traceback);
WEAK void PyErr_Restore(PyObject* type, PyObject* value, PyObject* traceback);

WEAK PyObject* PyEval_GetFrame(void);
WEAK PyObject* PyFrame_GetBack(PyObject* frame);
WEAK PyObject* PyFrame_GetCode(PyObject* frame);
WEAK int PyFrame_GetLineNumber(PyObject* frame);
WEAK int PyCode_Addr2Line(PyObject* code, int offset);

/* 3.12 gave these three their PyUnstable names. */
WEAK ssize_t PyUnstable_Eval_RequestCodeExtraIndex(void (*release)(void*));
WEAK int PyUnstable_Code_GetExtra(PyObject* code, ssize_t index, void** extra);
WEAK int PyUnstable_Code_SetExtra(PyObject* code, ssize_t index, void* extra);
WEAK ssize_t _PyEval_RequestCodeExtraIndex(void (*release)(void*));
WEAK int _PyCode_GetExtra(PyObject* code, ssize_t index, void** extra);
WEAK int _PyCode_SetExtra(PyObject* code, ssize_t index, void* extra);

WEAK void PyEval_SetTrace(PyTraceFunction* function, PyObject* data);
WEAK PyThreadState* PyGILState_GetThisThreadState(void);
WEAK PyThreadState* PyThreadState_Get(void);
WEAK PyThreadState* _PyThreadState_UncheckedGet(void);
WEAK uint64_t PyThreadState_GetID(PyThreadState* thread);
WEAK PyInterpreterState* PyInterpreterState_Get(void);
WEAK PyInterpreterState* PyInterpreterState_Main(void);
WEAK PyInterpreterState* PyThreadState_GetInterpreter(PyThreadState* thread);
WEAK PyEvalFunction* _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState* interpreter);
WEAK void _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState* interpreter,
                                               PyEvalFunction* function);

static inline bool ht_python_is_instance(PyObject* object, PyObject* type)
{
   PyObject* own_type = ((PyObjectHead*)object)->type;
   return own_type == type || PyType_IsSubtype(own_type, type);
}

#endif
