#pragma once

#include <stdexcept>

namespace wipecast {

/// The base of everything that Wipecast throws. `what()` is one line that names the cause.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A value is malformed or over a limit. Nothing was done; correct the value.
class InvalidInput : public Error {
public:
    using Error::Error;
};

/// The call cannot work from where it was made, such as a wait for a receipt inside a listener.
class UsageError : public Error {
public:
    using Error::Error;
};

/// The broker did not answer or said no, or something that a broker needs (an address, a file) cannot be had.
class Unavailable : public Error {
public:
    using Error::Error;
};

}  // namespace wipecast
