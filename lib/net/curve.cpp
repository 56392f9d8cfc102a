#include "lib/net/curve.hpp"

#include <array>
#include <cstdint>
#include <sstream>

#include <zmq.h>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast::detail {

bool is_curve_key(std::string_view text) {
    if (text.size() != 40 || !is_plain_ascii(text)) return false;
    std::array<std::uint8_t, 32> bytes{};
    return zmq_z85_decode(bytes.data(), std::string(text).c_str()) != nullptr;
}

void check_curve_key(std::string_view text, const std::string& what) {
    if (!is_curve_key(text)) throw InvalidInput(what + " is not a key: that is 40 characters, from wipecast keygen");
}

std::string public_key_of(const std::string& secret_key) {
    std::array<char, 41> key{};
    if (zmq_curve_public(key.data(), secret_key.c_str()) != 0)
        throw Unavailable("this libzmq was built without CURVE", Code::unsupported);
    return key.data();
}

std::string parse_key_file(std::string_view text, std::string_view kind) {
    std::istringstream lines{std::string(text)};
    std::string found;
    std::size_t number = 0;
    for (std::string line; std::getline(lines, line);) {
        const std::string place = "line " + std::to_string(++number);
        std::string label;
        std::string key;
        std::string more;
        std::istringstream(line) >> label >> key >> more;
        // A key may begin with # too, but it never begins a line.
        if (label.empty() || label.starts_with('#')) continue;
        if (!equal_ignoring_case(label, kind)) {
            const std::string other = kind == "secret" ? "public" : "secret";
            throw InvalidInput(equal_ignoring_case(label, other)
                                   ? place + " holds a " + other + " key, and a " + std::string(kind) + " one is needed"
                                   : place + " is not \"" + std::string(kind) + " KEY\", as wipecast keygen writes it");
        }
        if (!found.empty() || !more.empty()) throw InvalidInput(place + " has more after the key");
        check_curve_key(key, place);
        found = key;
    }
    if (found.empty()) throw InvalidInput("it holds no key");
    return found;
}

}  // namespace wipecast::detail
