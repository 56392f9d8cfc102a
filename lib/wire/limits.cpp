#include <wipecast/limits.hpp>

#include <string>

#include <wipecast/error.hpp>

#include "lib/text/utf8.hpp"

namespace wipecast {

void check_entity(std::string_view entity) {
    if (entity.empty()) throw InvalidInput("entity is empty; it must be 1 to 255 bytes");
    if (entity.size() > limits::max_entity_bytes) {
        throw InvalidInput("entity is " + std::to_string(entity.size()) + " bytes and the limit is " +
                               std::to_string(limits::max_entity_bytes),
                           Code::over_limit);
    }
    for (std::string_view rest = entity; !rest.empty();) {
        if (rest.front() >= ' ' && rest.front() <= '~') {
            rest.remove_prefix(1);
            continue;
        }
        const detail::Character character = detail::first_character(rest);
        if (!character.valid) throw InvalidInput("entity " + detail::quote(entity) + " is not valid UTF-8");
        if (character.is_control()) throw InvalidInput("entity " + detail::quote(entity) + " has a control character");
        rest.remove_prefix(character.bytes);
    }
}

void check_key(std::string_view key) {
    if (key.size() > limits::max_key_bytes) {
        throw InvalidInput("key is " + std::to_string(key.size()) + " bytes and the limit is " +
                               std::to_string(limits::max_key_bytes) + "; announce an id or a hash of it instead",
                           Code::over_limit);
    }
    if (detail::is_plain_ascii(key)) return;
    if (key.find('\0') != std::string_view::npos) throw InvalidInput("key " + detail::quote(key) + " has a NUL byte");
    if (!detail::is_utf8(key)) throw InvalidInput("key " + detail::quote(key) + " is not valid UTF-8");
}

}  // namespace wipecast
