#pragma once

namespace wipecast::test {

/// Has the destructor of a shared library's global call `action`, which is later than any destructor of the program.
void call_when_library_unloads(void (*action)());

}  // namespace wipecast::test
