#include <utility>

#include "module.hpp"

namespace wipecast::python {

namespace {

/// It can be freed before Python lets go of it, because a traceback must not keep a load from being abandoned.
struct Lookup {
    PyObject base;
    wipecast_lookup* pointer;
    PyObject* cache;
    Py_ssize_t keys;
    bool loads;  ///< It counts among `loads_under_way`.

    static inline PyTypeObject* type = nullptr;
    static Lookup& of(PyObject* self) { return *reinterpret_cast<Lookup*>(self); }

    void set_loading(bool loading) {
        if (std::exchange(loads, loading)) --loads_under_way;
        if (loading) ++loads_under_way;
    }
    void free() {
        wipecast_lookup_free(std::exchange(pointer, nullptr));
        set_loading(false);
    }
};

void lookup_deallocate(PyObject* self) {
    Lookup::of(self).free();
    Py_DECREF(Lookup::of(self).cache);
    free_object(self);
}

PyObject* lookup_free(PyObject* self, PyObject* /*none*/) {
    Lookup::of(self).free();
    Py_RETURN_NONE;
}

PyObject* lookup_step(PyObject* self, PyObject* /*none*/) {
    std::int32_t step = 0;
    if (!succeeded(wipecast_lookup_step(Lookup::of(self).pointer, &step))) return nullptr;
    Lookup::of(self).set_loading(step == WIPECAST_STEP_LOAD);
    return PyLong_FromLong(step);
}

PyObject* lookup_on_ready(PyObject* self, PyObject* args) {
    wipecast_tag tag = 0;
    if (PyArg_ParseTuple(args, "K", &tag) == 0) return nullptr;
    return none_if(wipecast_lookup_on_ready(Lookup::of(self).pointer, tag));
}

PyObject* lookup_wanted(PyObject* self, PyObject* /*none*/) {
    const wipecast_wanted* wanted = nullptr;
    std::size_t count = 0;
    wipecast_load load = 0;
    if (!succeeded(wipecast_lookup_wanted(Lookup::of(self).pointer, &wanted, &count, &load))) return nullptr;
    return Py_BuildValue("KN", load, list_of(std::span(wanted, count), [](const wipecast_wanted& key) {
                             return Py_BuildValue("nKK", static_cast<Py_ssize_t>(key.index), key.load, key.cached);
                         }));
}

PyObject* lookup_put(PyObject* self, PyObject* args) {
    Py_ssize_t index = 0;
    wipecast_value value = 0;
    int differs = 0;
    if (PyArg_ParseTuple(args, "npK", &index, &differs, &value) == 0) return nullptr;
    return none_if(wipecast_lookup_put(Lookup::of(self).pointer, index, value, differs));
}

PyObject* lookup_complete(PyObject* self, PyObject* /*none*/) {
    return none_if(wipecast_lookup_complete(Lookup::of(self).pointer));
}

PyObject* lookup_fail(PyObject* self, PyObject* args) {
    wipecast_value error = 0;
    if (PyArg_ParseTuple(args, "K", &error) == 0) return nullptr;
    return none_if(wipecast_lookup_fail(Lookup::of(self).pointer, error));
}

PyObject* lookup_result(PyObject* self, PyObject* /*none*/) {
    const Array<wipecast_entry> entries(Lookup::of(self).keys);
    wipecast_value error = 0;
    if (!entries || !succeeded(wipecast_lookup_result(Lookup::of(self).pointer, entries.items().data(), &error)))
        return nullptr;
    return Py_BuildValue("KN", error, list_of(entries.items(), [](const wipecast_entry& entry) {
                             return Py_BuildValue("KKK", entry.value, entry.slot, entry.generation);
                         }));
}

}  // namespace

PyObject* new_lookup(PyObject* cache, PyObject* args) {
    PyObject* texts = nullptr;
    int many = 0;
    int manner = 0;
    wipecast_load parent = 0;
    if (PyArg_ParseTuple(args, "O!piK", &PyTuple_Type, &texts, &many, &manner, &parent) == 0) return nullptr;
    const Array<wipecast_text> array(PyTuple_Size(texts));
    if (!to_texts(texts, array)) return nullptr;
    Reference self(PyType_GenericAlloc(Lookup::type, 0));
    if (!self) return nullptr;

    const std::span keys = array.items();
    Lookup& lookup = Lookup::of(self.get());
    lookup.cache = Py_NewRef(cache);
    lookup.keys = std::ssize(keys);
    const wipecast_code code =
        many == 0 && keys.size() == 1
            ? wipecast_cache_lookup(Cache::of(cache), keys.front(), manner, parent, &lookup.pointer)
            : wipecast_cache_lookup_many(Cache::of(cache), keys.data(), keys.size(), manner, parent, &lookup.pointer);
    return succeeded(code) ? self.release() : nullptr;
}

bool define_lookup(PyObject* module) {
    static std::array methods{PyMethodDef{"free", lookup_free, METH_NOARGS},
                              PyMethodDef{"step", lookup_step, METH_NOARGS},
                              PyMethodDef{"on_ready", lookup_on_ready, METH_VARARGS},
                              PyMethodDef{"wanted", lookup_wanted, METH_NOARGS},
                              PyMethodDef{"put", lookup_put, METH_VARARGS},
                              PyMethodDef{"complete", lookup_complete, METH_NOARGS},
                              PyMethodDef{"fail", lookup_fail, METH_VARARGS},
                              PyMethodDef{"result", lookup_result, METH_NOARGS},
                              PyMethodDef{}};
    std::array slots{slot(Py_tp_dealloc, lookup_deallocate), slot(Py_tp_methods, methods.data()), PyType_Slot{}};
    Lookup::type =
        add_type(module, "wipecast._native.Lookup", sizeof(Lookup), Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data());
    return Lookup::type != nullptr;
}

}  // namespace wipecast::python
