#include "tests/support/programs.hpp"

namespace wipecast::test {

std::string program(std::string_view name) { return WIPECAST_PROGRAM_DIRECTORY "/" + std::string(name); }

}  // namespace wipecast::test
