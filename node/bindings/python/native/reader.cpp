// The hit path. Reader is the base of wipecast.Cache, and Function that of what `Cache.cached` returns. Whatever is
// not a hit goes to the subclass's methods, in Python.

#include <utility>

#include "module.hpp"

namespace wipecast::python {

namespace {

struct Entry {
    PyObject base;
    PyObject* value;
    std::uint64_t slot;
    std::uint64_t generation;
    wipecast_value number;
    static inline PyTypeObject* type = nullptr;
};

struct Reader {
    PyObject base;
    PyObject* entries;   ///< A dict from a key's text to its Entry.
    PyObject* cache;     ///< The Cache that judges them.
    PyObject* key_text;  ///< Gives the text of a key that is not plainly a str or an int.
    PyObject* parent;    ///< Gives the load that the caller is nested in, or None.
    static inline PyTypeObject* type = nullptr;
};

struct Function {
    PyObject base;
    PyObject* reader;
    PyObject* loader;
};

template <typename T>
T& as(PyObject* self) {
    return *reinterpret_cast<T*>(self);
}

void assign(PyObject*& member, PyObject* value) { Py_XDECREF(std::exchange(member, Py_XNewRef(value))); }

/// The slots through which the garbage collector sees a type's references.
template <typename T, PyObject* T::*... Members>
struct Collected {
    static int traverse(PyObject* self, visitproc visit, void* arg) {
        for (PyObject* member : {reinterpret_cast<PyObject*>(Py_TYPE(self)), as<T>(self).*Members...}) Py_VISIT(member);
        return 0;
    }
    static int clear(PyObject* self) {
        (assign(as<T>(self).*Members, nullptr), ...);
        return 0;
    }
    static void deallocate(PyObject* self) {
        PyObject_GC_UnTrack(self);
        clear(self);
        free_object(self);
    }
    template <typename... Slots>
    static PyTypeObject* define(PyObject* module, const char* name, Slots... own) {
        std::array slots{slot(Py_tp_traverse, traverse), slot(Py_tp_clear, clear), slot(Py_tp_dealloc, deallocate),
                         own..., PyType_Slot{}};
        return add_type(module, name, sizeof(T), Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE, slots.data());
    }
};

int entry_init(PyObject* self, PyObject* args, PyObject* /*keywords*/) {
    auto& entry = as<Entry>(self);
    PyObject* value = nullptr;
    if (PyArg_ParseTuple(args, "OKKK", &value, &entry.slot, &entry.generation, &entry.number) == 0) return -1;
    assign(entry.value, value);
    return 0;
}

PyObject* entry_number(PyObject* self, PyObject* /*none*/) {
    return PyLong_FromUnsignedLongLong(as<Entry>(self).number);
}

/// A new reference to the value, or null.
PyObject* hit_by_text(const Reader& reader, PyObject* text) {
    PyObject* found = PyDict_GetItemWithError(reader.entries, text);
    if (found == nullptr || Py_TYPE(found) != Entry::type) return nullptr;
    const auto& entry = as<Entry>(found);
    if (wipecast_cache_hit(Cache::of(reader.cache), entry.slot, entry.generation) == 0) return nullptr;
    return Py_XNewRef(entry.value);
}

/// A new reference to the value. Null is a miss, unless an exception is set.
PyObject* hit(PyObject* self, PyObject* key) {
    const auto& reader = as<Reader>(self);
    if (reader.entries == nullptr) return nullptr;
    if (loads_under_way != 0 && Reference(PyObject_CallNoArgs(reader.parent)).get() != Py_None) return nullptr;
    if (PyUnicode_CheckExact(key)) return hit_by_text(reader, key);
    const Reference text(PyLong_CheckExact(key) ? PyObject_Str(key)
                                                : PyObject_CallFunctionObjArgs(reader.key_text, key, nullptr));
    return text ? hit_by_text(reader, text.get()) : nullptr;
}

PyObject* get(PyObject* self, PyObject* key, PyObject* loader) {
    if (PyObject* value = hit(self, key)) return value;
    return PyErr_Occurred() != nullptr ? nullptr : PyObject_CallMethod(self, "_look_up", "OO", key, loader);
}

PyObject* reader_get(PyObject* self, PyObject* const* args, Py_ssize_t count, PyObject* names) {
    if (count == 2 && names == nullptr) return get(self, args[0], args[1]);
    std::array<PyObject*, 2> given{count == 1 ? args[0] : nullptr, nullptr};
    const Py_ssize_t named = names == nullptr ? 0 : PyTuple_Size(names);
    for (Py_ssize_t index = 0; index < named && count + named == 2; ++index) {
        PyObject* name = PyTuple_GetItem(names, index);
        if (PyUnicode_CompareWithASCIIString(name, "key") == 0) given[0] = args[count + index];
        if (PyUnicode_CompareWithASCIIString(name, "loader") == 0) given[1] = args[count + index];
    }
    if (given[0] != nullptr && given[1] != nullptr) return get(self, given[0], given[1]);
    PyErr_SetString(PyExc_TypeError, "get() takes two arguments: key and loader");
    return nullptr;
}

PyObject* reader_hit(PyObject* self, PyObject* key) {
    if (PyObject* value = hit(self, key)) return value;
    return PyErr_Occurred() != nullptr ? nullptr : Py_NewRef(self);
}

PyObject* reader_serve(PyObject* self, PyObject* args) {
    PyObject* cache = nullptr;
    PyObject* entries = nullptr;
    PyObject* key_text = nullptr;
    PyObject* parent = nullptr;
    if (PyArg_ParseTuple(args, "O!O!OO", Cache::type, &cache, &PyDict_Type, &entries, &key_text, &parent) == 0)
        return nullptr;
    auto& reader = as<Reader>(self);
    assign(reader.key_text, key_text);
    assign(reader.parent, parent);
    assign(reader.cache, cache);
    assign(reader.entries, entries);  // Last, because `hit` takes it as the sign that the others are there.
    Py_RETURN_NONE;
}

int function_init(PyObject* self, PyObject* args, PyObject* /*keywords*/) {
    PyObject* reader = nullptr;
    PyObject* loader = nullptr;
    if (PyArg_ParseTuple(args, "O!O", Reader::type, &reader, &loader) == 0) return -1;
    assign(as<Function>(self).loader, loader);
    assign(as<Function>(self).reader, reader);
    return 0;
}

PyObject* function_call(PyObject* self, PyObject* args, PyObject* keywords) {
    const auto& function = as<Function>(self);
    if (keywords == nullptr && Py_SIZE(args) == 1 && function.reader != nullptr) {
        return get(function.reader, PyTuple_GetItem(args, 0), function.loader);
    }
    const Reference by_name(PyObject_GetAttrString(self, "_call_by_name"));
    return by_name ? PyObject_Call(by_name.get(), args, keywords) : nullptr;
}

constexpr const char* get_doc =
    "get($self, /, key, loader)\n--\n\n"
    "The cached value, or else that of `loader(key)`, which the callers of one key share.";

}  // namespace

bool define_reader(PyObject* module) {
    static std::array entry{PyMethodDef{"number", entry_number, METH_NOARGS}, PyMethodDef{}};
    static std::array methods{
        PyMethodDef{"get", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(reader_get)),
                    METH_FASTCALL | METH_KEYWORDS, get_doc},
        PyMethodDef{"_hit", reader_hit, METH_O}, PyMethodDef{"_serve", reader_serve, METH_VARARGS}, PyMethodDef{}};
    Entry::type = Collected<Entry, &Entry::value>::define(
        module, "wipecast._native.Entry", slot(Py_tp_init, entry_init), slot(Py_tp_methods, entry.data()));
    if (Entry::type == nullptr) return false;
    Reader::type = Collected<Reader, &Reader::entries, &Reader::cache, &Reader::key_text, &Reader::parent>::define(
        module, "wipecast._native.Reader", slot(Py_tp_methods, methods.data()));
    return Reader::type != nullptr && Collected<Function, &Function::reader, &Function::loader>::define(
                                          module, "wipecast._native.Function", slot(Py_tp_init, function_init),
                                          slot(Py_tp_call, function_call)) != nullptr;
}

}  // namespace wipecast::python
