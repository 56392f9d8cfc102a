#include "module.hpp"

namespace wipecast::python {

namespace {

using Ticket = Handle<wipecast_ticket, wipecast_ticket_free>;
using Listener = Handle<wipecast_listener, wipecast_listener_free>;

PyObject* ticket_wait(PyObject* self, PyObject* args) {
    std::int64_t timeout = 0;
    int only_accepted = 0;
    if (PyArg_ParseTuple(args, "Lp", &timeout, &only_accepted) == 0) return nullptr;
    const wipecast_receipt* receipt = nullptr;
    const auto wait = [&] {
        return (only_accepted != 0 ? wipecast_ticket_wait_accepted : wipecast_ticket_wait)(Ticket::of(self), timeout,
                                                                                           &receipt);
    };
    if (!succeeded(timeout == 0 ? wait() : without_gil(wait))) return nullptr;
    PyObject* result = from_receipt(receipt);
    wipecast_receipt_free(receipt);
    return result;
}

PyObject* ticket_on_done(PyObject* self, PyObject* args) {
    wipecast_tag tag = 0;
    if (PyArg_ParseTuple(args, "K", &tag) == 0) return nullptr;
    return none_if(wipecast_ticket_on_done(Ticket::of(self), tag));
}

PyObject* listener_register(PyObject* self, PyObject* args) {
    int kind = 0;
    PyObject* names = nullptr;
    int wait = 0;
    if (PyArg_ParseTuple(args, "iO!p", &kind, &PyTuple_Type, &names, &wait) == 0) return nullptr;
    const Array<wipecast_text> texts(PyTuple_Size(names));
    if (!to_texts(names, texts)) return nullptr;
    return none_if(without_gil([&, entities = texts.items()] {
        return wipecast_listener_register(Listener::of(self), kind, entities.data(), entities.size(), wait, nullptr);
    }));
}

PyObject* listener_unregister(PyObject* self, PyObject* /*none*/) {
    return PyBool_FromLong(without_gil([&] { return wipecast_listener_unregister(Listener::of(self)); }));
}

PyObject* listener_fresh(PyObject* self, PyObject* /*none*/) {
    return PyBool_FromLong(wipecast_listener_fresh(Listener::of(self)));
}

PyObject* new_listener(PyObject* self, PyObject* args) {
    wipecast_tag tag = 0;
    wipecast_listener* listener = nullptr;
    if (PyArg_ParseTuple(args, "K", &tag) == 0) return nullptr;
    return succeeded(wipecast_listener_new(Node::of(self), tag, &listener)) ? Listener::wrap(listener, self) : nullptr;
}

PyObject* node_name(PyObject* self, PyObject* /*none*/) { return from_text(wipecast_node_name(Node::of(self))); }

PyObject* node_begin_close(PyObject* self, PyObject* args) {
    std::int64_t timeout = 0;
    if (PyArg_ParseTuple(args, "L", &timeout) == 0) return nullptr;
    return none_if(wipecast_node_begin_close(Node::of(self), timeout));
}

PyObject* node_close(PyObject* self, PyObject* args) {
    std::int64_t timeout = 0;
    std::uint64_t unsent = 0;
    if (PyArg_ParseTuple(args, "L", &timeout) == 0) return nullptr;
    if (!succeeded(without_gil([&] { return wipecast_node_close(Node::of(self), timeout, &unsent); }))) return nullptr;
    return PyLong_FromUnsignedLongLong(unsent);
}

PyObject* node_fresh(PyObject* self, PyObject* name) {
    wipecast_text entity{};
    return to_text(name, &entity) != 0 ? PyBool_FromLong(wipecast_node_fresh(Node::of(self), entity)) : nullptr;
}

PyObject* node_on_fresh(PyObject* self, PyObject* args) {
    std::int64_t timeout = 0;
    wipecast_tag tag = 0;
    if (PyArg_ParseTuple(args, "LK", &timeout, &tag) == 0) return nullptr;
    return none_if(wipecast_node_on_fresh(Node::of(self), timeout, tag));
}

PyObject* node_announce(PyObject* self, PyObject* args) {
    wipecast_text entity{};
    wipecast_action action = 0;
    wipecast_text key{};
    wipecast_ticket* ticket = nullptr;
    if (PyArg_ParseTuple(args, "O&iO&", to_text, &entity, &action, to_text, &key) == 0) return nullptr;
    if (!succeeded(wipecast_node_announce(Node::of(self), entity, action, key, &ticket))) return nullptr;
    return Ticket::wrap(ticket, self);
}

PyObject* node_announce_reset(PyObject* self, PyObject* name) {
    wipecast_text entity{};
    wipecast_ticket* ticket = nullptr;
    if (to_text(name, &entity) == 0) return nullptr;
    if (!succeeded(wipecast_node_announce_reset(Node::of(self), entity, &ticket))) return nullptr;
    return Ticket::wrap(ticket, self);
}

PyObject* node_sync(PyObject* self, PyObject* args) {
    PyObject* names = nullptr;
    if (PyArg_ParseTuple(args, "O!", &PyTuple_Type, &names) == 0) return nullptr;
    const Array<wipecast_text> texts(PyTuple_Size(names));
    if (!to_texts(names, texts)) return nullptr;
    wipecast_ticket* ticket = nullptr;
    if (!succeeded(wipecast_node_sync(Node::of(self), texts.items().data(), texts.items().size(), &ticket)))
        return nullptr;
    return Ticket::wrap(ticket, self);
}

PyObject* node_end_call(PyObject* self, PyObject* args) {
    std::uint64_t call = 0;
    wipecast_text failure{};
    if (PyArg_ParseTuple(args, "K|O&", &call, to_text, &failure) == 0) return nullptr;
    wipecast_node_end_call(Node::of(self), call, failure.data != nullptr ? &failure : nullptr);
    Py_RETURN_NONE;
}

PyObject* node_descriptor(PyObject* self, PyObject* /*none*/) {
    return PyLong_FromLong(wipecast_node_descriptor(Node::of(self)));
}

PyObject* node_take_notice(PyObject* self, PyObject* /*none*/) {
    const wipecast_notice* notice = wipecast_node_take_notice(Node::of(self), 0);
    if (notice == nullptr) Py_RETURN_NONE;
    PyObject* result = Py_BuildValue("isKKKiiiNNNNN", notice->kind, wipecast_code_name(notice->code), notice->tag,
                                     notice->call, notice->number, notice->action, notice->own, notice->level,
                                     from_text(notice->entity), from_text(notice->key), from_text(notice->origin),
                                     from_text(notice->message), from_receipt(notice->receipt));
    wipecast_notice_free(notice);
    return result;
}

PyObject* node_take_freed(PyObject* self, PyObject* /*none*/) {
    std::array<wipecast_value, 256> values{};
    const std::size_t count = wipecast_node_take_freed(Node::of(self), values.data(), values.size());
    return list_of(std::span(values.data(), count), PyLong_FromUnsignedLongLong);
}

}  // namespace

void free_node(wipecast_node* node) {
    PyThreadState* thread = PyEval_SaveThread();
    wipecast_node_free(node);
    PyEval_RestoreThread(thread);
}

PyObject* new_node(PyObject* /*module*/, PyObject* args) {
    PyObject* pairs = nullptr;
    if (PyArg_ParseTuple(args, "O!", &PyList_Type, &pairs) == 0) return nullptr;
    const Options options = to_options(pairs);
    wipecast_node* node = nullptr;
    if (!options || !succeeded(wipecast_node_new(options.get(), &node))) return nullptr;
    return Node::wrap(node, nullptr);
}

bool define_node(PyObject* module) {
    static std::array ticket{PyMethodDef{"wait", ticket_wait, METH_VARARGS},
                             PyMethodDef{"on_done", ticket_on_done, METH_VARARGS}, PyMethodDef{}};
    static std::array listener{PyMethodDef{"register", listener_register, METH_VARARGS},
                               PyMethodDef{"unregister", listener_unregister, METH_NOARGS},
                               PyMethodDef{"fresh", listener_fresh, METH_NOARGS}, PyMethodDef{}};
    static std::array node{PyMethodDef{"name", node_name, METH_NOARGS},
                           PyMethodDef{"begin_close", node_begin_close, METH_VARARGS},
                           PyMethodDef{"close", node_close, METH_VARARGS},
                           PyMethodDef{"fresh", node_fresh, METH_O},
                           PyMethodDef{"on_fresh", node_on_fresh, METH_VARARGS},
                           PyMethodDef{"announce", node_announce, METH_VARARGS},
                           PyMethodDef{"announce_reset", node_announce_reset, METH_O},
                           PyMethodDef{"sync", node_sync, METH_VARARGS},
                           PyMethodDef{"new_cache", new_cache, METH_VARARGS},
                           PyMethodDef{"new_listener", new_listener, METH_VARARGS},
                           PyMethodDef{"end_call", node_end_call, METH_VARARGS},
                           PyMethodDef{"descriptor", node_descriptor, METH_NOARGS},
                           PyMethodDef{"take_notice", node_take_notice, METH_NOARGS},
                           PyMethodDef{"take_freed", node_take_freed, METH_NOARGS},
                           PyMethodDef{}};
    return Ticket::define(module, "wipecast._native.Ticket", ticket.data()) &&
           Listener::define(module, "wipecast._native.Listener", listener.data()) &&
           Node::define(module, "wipecast._native.Node", node.data());
}

}  // namespace wipecast::python
