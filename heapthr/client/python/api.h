/* The part of CPython's documented C API that the hook uses.
 *
 * It is declared here so that one build serves every version, with no Python headers. Objects are
 * opaque. The symbols are weak: some exist only in some versions, and none in the other programs
 * that inherit LD_PRELOAD.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef HT_CLIENT_PYTHON_API_H
#define HT_CLIENT_PYTHON_API_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Frames and code are objects too. */
typedef struct PyObject PyObject;
typedef struct PyThreadState PyThreadState;
typedef struct PyInterpreterState PyInterpreterState;

/* Part of the stable ABI. */
typedef struct {
   const char* name;
   PyObject* (*function)(PyObject* self, PyObject* const* arguments, ssize_t n_arguments);
   int flags;
   const char* doc;
} PyMethodDef;

enum { METH_FASTCALL = 0x80 };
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
WEAK int PyGILState_Check(void);
WEAK PyThreadState* PyThreadState_Get(void);
WEAK uint64_t PyThreadState_GetID(PyThreadState* thread);
WEAK PyInterpreterState* PyInterpreterState_Get(void);
WEAK PyInterpreterState* PyInterpreterState_Main(void);
WEAK PyThreadState* PyInterpreterState_ThreadHead(PyInterpreterState* interpreter);
WEAK PyEvalFunction* _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState* interpreter);
WEAK void _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState* interpreter,
                                               PyEvalFunction* function);

#endif
