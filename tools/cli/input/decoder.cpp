#include "tools/cli/input/decoder.hpp"

#include "tools/cli/input/bad_line.hpp"

#include <wipecast/error.hpp>

#include <array>
#include <bit>
#include <cerrno>
#include <utility>

namespace wipecast::cli {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t decoder_chunk_bytes = std::size_t{64} << 10;
constexpr std::size_t longest_signature = 4;

struct Signature {
    std::string_view bytes;
    std::string_view meaning;
};

// UTF-32LE comes first, since its mark begins with that of UTF-16LE.
constexpr std::array<Signature, 4> byte_order_marks{{
    {"\xFF\xFE\0\0"sv, "UTF-32LE"},
    {"\0\0\xFE\xFF"sv, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
}};

constexpr std::array<Signature, 4> binary_formats{{
    {"PK\x03\x04", "this is a workbook (.xlsx, .ods) or a zip archive; save the sheet as CSV"},
    {"\xD0\xCF\x11\xE0", "this is a workbook (.xls); save the sheet as CSV"},
    {"\x1F\x8B", "this is compressed with gzip; unpack it first"},
    {"\x28\xB5\x2F\xFD", "this is compressed with zstd; unpack it first"},
}};

}  // namespace

Decoder::Decoder(ByteSource source) : source_(std::move(source)), chunk_(decoder_chunk_bytes) {
    while (undecoded_.size() < longest_signature) {
        if (!read_more(undecoded_)) break;
    }
    choose_encoding();
}

void Decoder::choose_encoding() {
    for (const Signature& mark : byte_order_marks) {
        if (!undecoded_.starts_with(mark.bytes)) continue;
        encoding_ = mark.meaning;
        iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
        if (std::bit_cast<std::intptr_t>(converter) == -1) {
            throw Unavailable("this system's iconv cannot read " + encoding_ + "; save the file as UTF-8");
        }
        converter_.reset(converter);
        return;
    }
    for (const Signature& format : binary_formats) {
        if (undecoded_.starts_with(format.bytes)) reject_line(1, std::string(format.meaning));
    }
    if (undecoded_.find('\0') < longest_signature) {
        reject_line(1, "this is binary data, or UTF-16 with no byte-order mark; save the file as UTF-8");
    }
}

bool Decoder::read_more(std::string& bytes) {
    if (ended_) return false;  // A terminal would wait for more after its end of input.
    const std::size_t count = source_(chunk_);
    bytes.append(chunk_.data(), count);
    ended_ = count == 0;
    return !ended_;
}

bool Decoder::decode_more(std::string& text, std::uint64_t line) {
    if (!converter_) {
        if (undecoded_.empty()) return read_more(text);
        text += std::exchange(undecoded_, {});
        return true;
    }
    while (!convert(text, line)) {
        if (read_more(undecoded_)) continue;
        if (undecoded_.empty()) return false;
        reject_line(line, "the input ends in the middle of a " + encoding_ + " character");
    }
    return true;
}

bool Decoder::convert(std::string& text, std::uint64_t line) {
    char* from = undecoded_.data();
    std::size_t unread = undecoded_.size();
    char* into = chunk_.data();
    std::size_t room = chunk_.size();
    const bool stopped = iconv(converter_.get(), &from, &unread, &into, &room) == static_cast<std::size_t>(-1);
    const std::size_t produced = chunk_.size() - room;
    if (stopped && errno == EILSEQ && produced == 0) {
        reject_line(line, "not valid " + encoding_ + ", which the byte-order mark promised; save the file as UTF-8");
    }
    undecoded_.erase(0, undecoded_.size() - unread);
    text.append(chunk_.data(), produced);
    return produced > 0;
}

}  // namespace wipecast::cli
