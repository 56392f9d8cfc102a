#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <system_error>

#include <zmq.h>

#include <wipecast/error.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/text.hpp>

#include "lib/net/curve.hpp"
#include "lib/os/descriptor.hpp"
#include "lib/text/text_file.hpp"

namespace wipecast {

namespace {

void write_new_file(const std::string& path, const std::string& text, mode_t mode) {
    const detail::Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    if (!file && errno == EEXIST) throw InvalidInput(printable(path) + " exists already, and a key is never replaced");
    if (file) errno = ENOSPC;  // What a short write means.
    if (file && ::write(file.number(), text.data(), text.size()) == std::ssize(text) && ::fsync(file.number()) == 0) {
        return;
    }
    const std::string cause = std::generic_category().message(errno);
    if (file) ::unlink(path.c_str());
    throw Unavailable("cannot write " + printable(path) + ": " + cause);
}

/// Alone, or after the directory that a configuration file puts before a path.
bool ends_in_a_key(std::string_view path) {
    constexpr std::size_t key_size = 40;
    if (path.size() < key_size || path.ends_with(".key") || path.ends_with(".pub")) return false;
    const std::size_t start = path.size() - key_size;
    return (start == 0 || path[start - 1] == '/') && detail::is_curve_key(path.substr(start));
}

std::string read_key(const std::string& path, const std::string& kind) {
    // It may be the secret itself, given by mistake, so it must not reach a log.
    if (ends_in_a_key(path) && ::access(path.c_str(), F_OK) != 0) {
        throw InvalidInput("there is no such " + kind + " key file; give the file's path, not the key",
                           Code::not_found);
    }
    const std::string text = detail::read_text_file(path);
    try {
        return detail::parse_key_file(text, kind);
    } catch (const InvalidInput& error) {
        throw InvalidInput(printable(path) + ": " + error.what());
    }
}

}  // namespace

KeyPair make_key_pair() {
    std::array<char, 41> public_key{};
    std::array<char, 41> secret_key{};
    if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) {
        throw Unavailable("this libzmq was built without CURVE", Code::unsupported);
    }
    return {public_key.data(), secret_key.data()};
}

void write_key_files(const KeyPair& keys, const std::string& stem) {
    write_new_file(stem + ".key", "# A Wipecast secret key. Keep it private.\nsecret " + keys.secret_key + '\n', 0600);
    try {
        write_new_file(stem + ".pub", "# A Wipecast public key.\npublic " + keys.public_key + '\n', 0644);
    } catch (const Error&) {
        ::unlink((stem + ".key").c_str());
        throw;
    }
}

std::string read_secret_key(const std::string& path) { return read_key(path, "secret"); }

std::string read_public_key(const std::string& path) { return read_key(path, "public"); }

}  // namespace wipecast
