#pragma once

#include <Python.h>

#include <array>

#include "convert.hpp"

namespace wipecast::python {

/// Adds a type to the module, and keeps it for good. `name` and `methods` must last as long.
inline PyTypeObject* add_type(PyObject* module, const char* name, int size, unsigned long flags, PyType_Slot* slots) {
    PyType_Spec spec{.name = name, .basicsize = size, .flags = static_cast<unsigned>(flags), .slots = slots};
    auto* type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
    return type != nullptr && PyModule_AddType(module, type) == 0 ? type : nullptr;
}

template <typename Function>
PyType_Slot slot(int number, Function* function) {
    return {.slot = number, .pfunc = reinterpret_cast<void*>(function)};
}

/// The last step of a deallocator.
inline void free_object(PyObject* self) {
    PyTypeObject* type = Py_TYPE(self);
    reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
    Py_DECREF(reinterpret_cast<PyObject*>(type));
}

/// A Python object that owns a handle of the C interface.
template <typename T, void (*Free)(T*)>
struct Handle {
    PyObject base;
    T* pointer;
    PyObject* owner;  ///< Kept alive, so that the node is freed last: only that may wait.

    static inline PyTypeObject* type = nullptr;

    static T*& of(PyObject* self) { return reinterpret_cast<Handle*>(self)->pointer; }

    static PyObject* wrap(T* pointer, PyObject* owner) {
        PyObject* self = PyType_GenericAlloc(type, 0);
        if (self == nullptr) {
            Free(pointer);
            return nullptr;
        }
        of(self) = pointer;
        reinterpret_cast<Handle*>(self)->owner = Py_XNewRef(owner);
        return self;
    }

    static void deallocate(PyObject* self) {
        Free(of(self));
        Py_XDECREF(reinterpret_cast<Handle*>(self)->owner);
        free_object(self);
    }

    static bool define(PyObject* module, const char* name, PyMethodDef* methods) {
        std::array slots{slot(Py_tp_dealloc, deallocate), slot(Py_tp_methods, methods), PyType_Slot{}};
        type = add_type(module, name, sizeof(Handle), Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data());
        return type != nullptr;
    }
};

}  // namespace wipecast::python
