#pragma once

#include <Python.h>

#include <cstddef>
#include <memory>
#include <span>

#include <wipecast/wipecast.h>

// Between Python's objects and the C interface. A function that gives null, false or 0 has set Python's exception.
namespace wipecast::python {

struct Release {
    void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Reference = std::unique_ptr<PyObject, Release>;

/// Zeroed memory for one call, whose shortage is a MemoryError.
template <typename T>
class Array {
public:
    explicit Array(Py_ssize_t size)
        : data_(static_cast<T*>(PyMem_Calloc(size, sizeof(T))), PyMem_Free), size_(static_cast<std::size_t>(size)) {
        if (!data_) PyErr_NoMemory();
    }
    explicit operator bool() const { return data_ != nullptr; }
    [[nodiscard]] std::span<T> items() const { return {data_.get(), size_}; }

private:
    std::unique_ptr<T, void (*)(void*)> data_;
    std::size_t size_;
};

/// Raises the package's exception for any code but WIPECAST_OK.
[[nodiscard]] bool succeeded(wipecast_code code);
PyObject* none_if(wipecast_code code);

/// A converter for "O&". The wipecast_text lives as long as the string.
int to_text(PyObject* string, void* text);
/// The texts live as long as the tuple.
[[nodiscard]] bool to_texts(PyObject* tuple, const Array<wipecast_text>& texts);
PyObject* from_text(wipecast_text text);
PyObject* from_receipt(const wipecast_receipt* receipt);

using Options = std::unique_ptr<wipecast_options, void (*)(wipecast_options*)>;
/// From a list of pairs of a name and a string or a number.
Options to_options(PyObject* pairs);

template <typename T, typename Convert>
PyObject* list_of(std::span<T> items, Convert convert) {
    Reference list(PyList_New(std::ssize(items)));
    for (Py_ssize_t index = 0; list && index < std::ssize(items); ++index) {
        PyObject* item = convert(items[index]);
        if (item == nullptr || PyList_SetItem(list.get(), index, item) != 0) return nullptr;
    }
    return list.release();
}

/// Lets other threads run during a call that may wait.
template <typename Call>
auto without_gil(Call call) {
    PyThreadState* thread = PyEval_SaveThread();
    const auto result = call();
    PyEval_RestoreThread(thread);
    return result;
}

}  // namespace wipecast::python
