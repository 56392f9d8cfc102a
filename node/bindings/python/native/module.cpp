#include "module.hpp"

namespace wipecast::python {

namespace {

PyObject* version(PyObject* /*module*/, PyObject* /*none*/) { return PyUnicode_FromString(wipecast_version()); }

PyObject* load_depends_on(PyObject* /*module*/, PyObject* args) {
    wipecast_load load = 0;
    wipecast_text entity{};
    wipecast_text key{};
    if (PyArg_ParseTuple(args, "KO&O&", &load, to_text, &entity, to_text, &key) == 0) return nullptr;
    return none_if(wipecast_load_depends_on(load, entity, key));
}

PyObject* load_dont_store(PyObject* /*module*/, PyObject* args) {
    wipecast_load load = 0;
    if (PyArg_ParseTuple(args, "K", &load) == 0) return nullptr;
    wipecast_load_dont_store(load);
    Py_RETURN_NONE;
}

PyObject* load_bytes(PyObject* /*module*/, PyObject* args) {
    wipecast_load load = 0;
    Py_ssize_t count = 0;
    if (PyArg_ParseTuple(args, "Kn", &load, &count) == 0) return nullptr;
    wipecast_load_bytes(load, count);
    Py_RETURN_NONE;
}

PyObject* make_module() {
    static std::array functions{PyMethodDef{"version", version, METH_NOARGS},
                                PyMethodDef{"new_node", new_node, METH_VARARGS},
                                PyMethodDef{"load_depends_on", load_depends_on, METH_VARARGS},
                                PyMethodDef{"load_dont_store", load_dont_store, METH_VARARGS},
                                PyMethodDef{"load_bytes", load_bytes, METH_VARARGS},
                                PyMethodDef{}};
    static PyModuleDef definition{PyModuleDef_HEAD_INIT, "wipecast._native", nullptr, -1, functions.data()};
    Reference module(PyModule_Create(&definition));
    for (const auto define : {define_node, define_cache, define_lookup, define_reader}) {
        if (!module || !define(module.get())) return nullptr;
    }
    return module.release();
}

}  // namespace

}  // namespace wipecast::python

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): Python fixes this name.
PyMODINIT_FUNC PyInit__native() { return wipecast::python::make_module(); }
