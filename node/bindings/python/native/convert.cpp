#include "convert.hpp"

namespace wipecast::python {

namespace {

/// Takes over `message`.
void raise_error(wipecast_code code, PyObject* message) {
    const Reference text(message);
    const Reference errors(text ? PyImport_ImportModule("wipecast._errors") : nullptr);
    if (!errors) return;
    const Reference error(PyObject_CallMethod(errors.get(), "error_of", "sO", wipecast_code_name(code), text.get()));
    if (error) PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.get())), error.get());
}

bool set_option(wipecast_options* options, PyObject* pair) {
    const char* name = nullptr;
    PyObject* value = nullptr;
    if (PyArg_ParseTuple(pair, "sO", &name, &value) == 0) return false;
    if (PyUnicode_Check(value)) {
        wipecast_text text{};
        return to_text(value, &text) != 0 && succeeded(wipecast_options_set_text(options, name, text));
    }
    const double number = PyFloat_AsDouble(value);
    return PyErr_Occurred() == nullptr && succeeded(wipecast_options_set_number(options, name, number));
}

}  // namespace

bool succeeded(wipecast_code code) {
    if (code != WIPECAST_OK) raise_error(code, from_text(wipecast_last_error()));
    return code == WIPECAST_OK;
}

PyObject* none_if(wipecast_code code) { return succeeded(code) ? Py_NewRef(Py_None) : nullptr; }

int to_text(PyObject* string, void* text) {
    if (!PyUnicode_Check(string)) {
        raise_error(WIPECAST_INVALID_INPUT, PyUnicode_FromFormat("expected a str, and got %R", Py_TYPE(string)));
        return 0;
    }
    Py_ssize_t size = 0;
    const char* data = PyUnicode_AsUTF8AndSize(string, &size);
    if (data != nullptr) {
        *static_cast<wipecast_text*>(text) = {.data = data, .size = static_cast<std::size_t>(size)};
        return 1;
    }
    if (PyErr_ExceptionMatches(PyExc_UnicodeEncodeError) != 0) {
        PyErr_Clear();
        raise_error(WIPECAST_INVALID_INPUT,
                    PyUnicode_FromFormat("%.80A has a lone surrogate, which UTF-8 cannot hold", string));
    }
    return 0;
}

bool to_texts(PyObject* tuple, const Array<wipecast_text>& texts) {
    if (!texts) return false;
    Py_ssize_t index = 0;
    for (wipecast_text& text : texts.items()) {
        if (to_text(PyTuple_GetItem(tuple, index++), &text) == 0) return false;
    }
    return true;
}

PyObject* from_text(wipecast_text text) {
    return PyUnicode_DecodeUTF8(text.size == 0 ? "" : text.data, static_cast<Py_ssize_t>(text.size), "replace");
}

PyObject* from_receipt(const wipecast_receipt* receipt) {
    if (receipt == nullptr) return Py_NewRef(Py_None);
    PyObject* stragglers = list_of(std::span(receipt->stragglers, receipt->straggler_count), [](const auto* late) {
        return Py_BuildValue("NKiNi", from_text(late->node), late->node_id, late->outcome, from_text(late->reason),
                             late->absent);
    });
    if (stragglers == nullptr) return nullptr;
    return Py_BuildValue("iiisNKN", receipt->state, receipt->accepted, receipt->detailed,
                         wipecast_code_name(receipt->code), from_text(receipt->reason), receipt->applied, stragglers);
}

Options to_options(PyObject* pairs) {
    wipecast_options* made = nullptr;
    Options options(succeeded(wipecast_options_new(&made)) ? made : nullptr, wipecast_options_free);
    for (Py_ssize_t index = 0; options && index < PyList_Size(pairs); ++index) {
        if (!set_option(made, PyList_GetItem(pairs, index))) options.reset();
    }
    return options;
}

}  // namespace wipecast::python
