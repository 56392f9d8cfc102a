#include "module.hpp"

namespace wipecast::python {

namespace {

PyObject* cache_close(PyObject* self, PyObject* /*none*/) {
    wipecast_cache_close(Cache::of(self));
    Py_RETURN_NONE;
}

PyObject* cache_fresh(PyObject* self, PyObject* /*none*/) {
    return PyBool_FromLong(wipecast_cache_fresh(Cache::of(self)));
}

PyObject* cache_verify(PyObject* self, PyObject* args) {
    double share = 0;
    if (PyArg_ParseTuple(args, "d", &share) == 0) return nullptr;
    return none_if(wipecast_cache_verify(Cache::of(self), share));
}

PyObject* cache_stats(PyObject* self, PyObject* /*none*/) {
    std::array<std::uint64_t, WIPECAST_STAT_UNANNOUNCED + 1> stats{};
    wipecast_cache_stats(Cache::of(self), stats.data(), stats.size());
    return list_of(std::span<std::uint64_t>(stats), PyLong_FromUnsignedLongLong);
}

PyObject* cache_peek(PyObject* self, PyObject* args) {
    wipecast_text key{};
    wipecast_load parent = 0;
    wipecast_entry entry{};
    if (PyArg_ParseTuple(args, "O&K", to_text, &key, &parent) == 0) return nullptr;
    if (!succeeded(wipecast_cache_peek(Cache::of(self), key, parent, &entry))) return nullptr;
    return PyLong_FromUnsignedLongLong(entry.value);
}

}  // namespace

PyObject* new_cache(PyObject* node, PyObject* args) {
    wipecast_text entity{};
    PyObject* pairs = nullptr;
    int wait = 0;
    if (PyArg_ParseTuple(args, "O&O!p", to_text, &entity, &PyList_Type, &pairs, &wait) == 0) return nullptr;
    const Options options = to_options(pairs);
    wipecast_cache* cache = nullptr;
    const auto make = [&] { return wipecast_cache_new(Node::of(node), entity, options.get(), wait, &cache); };
    return options && succeeded(without_gil(make)) ? Cache::wrap(cache, node) : nullptr;
}

bool define_cache(PyObject* module) {
    static std::array methods{PyMethodDef{"close", cache_close, METH_NOARGS},
                              PyMethodDef{"fresh", cache_fresh, METH_NOARGS},
                              PyMethodDef{"verify", cache_verify, METH_VARARGS},
                              PyMethodDef{"stats", cache_stats, METH_NOARGS},
                              PyMethodDef{"peek", cache_peek, METH_VARARGS},
                              PyMethodDef{"lookup", new_lookup, METH_VARARGS},
                              PyMethodDef{}};
    return Cache::define(module, "wipecast._native.Cache", methods.data());
}

}  // namespace wipecast::python
