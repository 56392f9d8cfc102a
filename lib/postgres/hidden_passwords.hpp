#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wipecast::detail {

/// Overwrites the password of any URL among a program's arguments, which every user of the machine can list.
class HiddenPasswords {
public:
    explicit HiddenPasswords(std::span<char*> arguments)
        : given_(arguments.begin(), arguments.end()), hidden_(arguments) {
        for (char* argument : arguments) hide_in(argument);
    }

    /// The arguments as they were.
    [[nodiscard]] const std::vector<std::string>& given() const { return given_; }

    /// An error in usage may quote an argument. This shows its URL as the process list does.
    [[nodiscard]] std::string hidden_in(std::string message) const {
        for (std::size_t i = 0; i < given_.size(); ++i) {
            const std::string_view given = given_[i];
            const std::string_view hidden = hidden_[i];
            if (given == hidden) continue;
            // From the scheme's end to the password's first byte, since a message may cut what it quotes.
            const std::size_t url = given.find("://");
            const std::size_t secret = std::ranges::mismatch(given, hidden).in1 - given.begin();
            std::size_t at = message.find(given.substr(url, secret + 1 - url));
            for (std::size_t from = url; from < given.size() && at < message.size() && message[at] == given[from];) {
                message[at++] = hidden[from++];
            }
        }
        return message;
    }

private:
    static void hide_in(char* argument) {
        const std::string_view text = argument;
        const auto hide = [&](std::size_t from, std::size_t to) {
            if (from < to) std::memset(argument + from, '*', std::min(to, text.size()) - from);
        };
        const std::size_t url = text.find("://");
        if (url == std::string_view::npos) return;
        const std::size_t colon = text.find(':', url + 1);
        const std::size_t at = text.rfind('@');
        constexpr std::string_view key = "password=";
        for (std::size_t found = url; (found = text.find(key, found + 1)) != std::string_view::npos;) {
            hide(found + key.size(), text.find('&', found));
        }
        if (at != std::string_view::npos && colon < at) hide(colon + 1, at);
    }

    std::vector<std::string> given_;
    std::span<char*> hidden_;
};

}  // namespace wipecast::detail
