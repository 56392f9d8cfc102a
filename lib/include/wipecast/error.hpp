#pragma once

#include <stdexcept>
#include <string>

#include <wipecast/code.hpp>

namespace wipecast {

/// The base of everything that Wipecast throws. `what()` is one line that names the cause.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& what, Code code = Code::internal) : std::runtime_error(what), code_(code) {}
    [[nodiscard]] Code code() const noexcept { return code_; }

private:
    Code code_;
};

/// A value is malformed or over a limit. Nothing was done; correct the value.
class InvalidInput : public Error {
public:
    explicit InvalidInput(const std::string& what, Code code = Code::invalid_input) : Error(what, code) {}
};

/// The call cannot work from where it was made, such as a wait for a receipt inside a listener.
class UsageError : public Error {
public:
    explicit UsageError(const std::string& what, Code code = Code::usage) : Error(what, code) {}
};

/// The broker did not answer or said no, or something that a broker needs (an address, a file) cannot be had.
class Unavailable : public Error {
public:
    explicit Unavailable(const std::string& what, Code code = Code::unavailable) : Error(what, code) {}
};

}  // namespace wipecast
