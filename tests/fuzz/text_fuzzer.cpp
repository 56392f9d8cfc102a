// What an operator types or saves. The first byte of the input chooses the parser.

#include <algorithm>
#include <array>

#include "broker/program/toml_files.hpp"
#include "broker/runtime/checks.hpp"
#include "lib/net/curve.hpp"
#include "lib/net/endpoint.hpp"
#include "lib/text/text_decoder.hpp"
#include "lib/text/text_file.hpp"
#include "lib/text/utf8.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace wipecast::fuzz {
namespace {

using detail::Endpoint;

void try_duration(std::string_view text) {
    const std::chrono::milliseconds duration = parse_duration(text);
    const std::string plain = std::to_string(duration.count()) + "ms";
    require(refusal_of([&] { require(parse_duration(plain) == duration, "a duration survives writing"); }).empty(),
            "a duration can be given in ms");
    require(!format_duration(duration).empty(), "a duration can be shown");
}

void try_size(std::string_view text) {
    const std::uint64_t size = parse_size(text);
    const std::string plain = std::to_string(size);
    require(refusal_of([&] { require(parse_size(plain) == size, "a size survives writing"); }).empty(),
            "a size can be given in bytes");
    require(!format_size(size).empty(), "a size can be shown");
}

void require_rereadable(const Endpoint& endpoint) {
    Endpoint again;
    require(refusal_of([&] { again = Endpoint::parse(endpoint.text()); }).empty() && again == endpoint,
            "an endpoint survives writing");
}

void try_endpoints(std::string_view text) {
    refusal_of([&] { require_rereadable(Endpoint::parse(text)); });
    std::ranges::for_each(Endpoint::parse_targets(text), require_rereadable);
}

void try_free_text(std::string_view text) {
    const std::string shown = printable(text);
    const auto is_control = [](unsigned char byte) { return byte < 0x20 || byte == 0x7F; };
    require(detail::is_utf8(shown) && std::ranges::none_of(shown, is_control), "printable text has no control byte");
    require(printable(shown) == shown, "printable text stays as it is");
    const std::string fitted = detail::fit_text(text, text.size() / 2);
    require(detail::is_utf8(fitted) && fitted.size() <= text.size() / 2, "fitted text is UTF-8 within its limit");
    const auto is_plain = [](unsigned char byte) { return byte > 0 && byte < 0x80; };
    require(detail::is_plain_ascii(text) == std::ranges::all_of(text, is_plain), "the quick ASCII test is exact");
}

std::string clean_text(std::string_view bytes) {
    std::string text;
    detail::TextDecoder().decode(bytes, true, text);
    return detail::clean_lines(text);
}

void try_text_file(std::string_view bytes) {
    const std::string text = clean_text(bytes);
    require(text.empty() || text.ends_with('\n'), "every line ends");
    for (const char* dirt : {"\r", " \n", "\t\n"}) require(text.find(dirt) == std::string::npos, "line ends are clean");
}

void try_key_file(std::string_view bytes) {
    const std::string text = clean_text(bytes);
    for (const char* kind : {"secret", "public"}) {
        refusal_of([&] {
            const std::string key = detail::parse_key_file(text, kind);
            require(detail::is_curve_key(key) && text.find(key) != std::string::npos, "the key comes from the file");
        });
    }
}

void try_config_file(std::string_view bytes) {
    detail::Config config;
    detail::apply_config_file(clean_text(bytes), "etc/broker.toml", config);
    require(refusal_of([&] { detail::check_ranges(config.broker); }).empty(), "every setting is in its range");
    require(!config.broker.new_history, "a file cannot start a new history");
}

void try_allow_list(std::string_view bytes) {
    for (const AllowedKey& key : detail::parse_allow_list(clean_text(bytes), "etc/allow.toml")) {
        require(!key.name.empty() && detail::is_curve_key(key.public_key), "an entry has a name and a key");
        require(key.role != Role::listen || key.entities.empty(), "a listener has nothing to announce");
    }
}

void try_text(std::string_view input) {
    // There are eight, so the seeds can choose one with the digits 0 to 7.
    constexpr std::array parsers{try_duration,  try_size,     try_endpoints,   try_free_text,
                                 try_text_file, try_key_file, try_config_file, try_allow_list};
    if (input.empty()) return;
    refusal_of([&] { parsers.at(static_cast<unsigned char>(input.front()) % parsers.size())(input.substr(1)); });
}

}  // namespace
}  // namespace wipecast::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    wipecast::fuzz::try_text(wipecast::fuzz::as_text(data, size));
    return 0;
}
