#pragma once

#include "handle.hpp"

// What the parts of the module know of each other. wipecast/_native.pyi has the signatures that Python sees.
namespace wipecast::python {

void free_node(wipecast_node* node);
using Node = Handle<wipecast_node, free_node>;
using Cache = Handle<wipecast_cache, wipecast_cache_free>;

PyObject* new_node(PyObject* module, PyObject* args);
PyObject* new_cache(PyObject* node, PyObject* args);
PyObject* new_lookup(PyObject* cache, PyObject* args);

/// How many lookups of this process are running a loader. While there is none, no read can be nested.
inline std::size_t loads_under_way = 0;

bool define_node(PyObject* module);
bool define_cache(PyObject* module);
bool define_lookup(PyObject* module);
bool define_reader(PyObject* module);

}  // namespace wipecast::python
