#include "lib/text/text_decoder.hpp"

#include <array>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <utility>

#include <wipecast/error.hpp>

namespace wipecast::detail {

bool TextDecoder::read_mark(bool is_last) {
    using namespace std::string_view_literals;
    // UTF-32LE comes first, since its mark begins with that of UTF-16LE.
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> marks{{{"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                                                                  {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                                                                  {"\xFF\xFE", "UTF-16LE"},
                                                                                  {"\xFE\xFF", "UTF-16BE"},
                                                                                  {"\xEF\xBB\xBF", "UTF-8"},
                                                                                  {"", "UTF-8"}}};
    for (const auto& [mark, encoding] : marks) {
        if (undecoded_.starts_with(mark)) {
            undecoded_.erase(0, mark.size());
            encoding_ = encoding;
            break;
        }
        if (!is_last && mark.starts_with(undecoded_)) return false;
    }
    if (encoding_ == "UTF-8") return true;
    iconv_t converter = iconv_open("UTF-8", encoding_.c_str());
    if (std::bit_cast<std::intptr_t>(converter) == -1) {
        throw InvalidInput("this system's iconv cannot read " + encoding_ + "; save the file as UTF-8",
                           Code::unsupported);
    }
    converter_.reset(converter);
    return true;
}

void TextDecoder::decode(std::string_view piece, bool is_last, std::string& text) {
    undecoded_ += piece;
    if (encoding_.empty() && !read_mark(is_last)) return;
    if (!converter_) {
        text += undecoded_;
        undecoded_.clear();
        return;
    }
    char* from = undecoded_.data();
    std::size_t unread = undecoded_.size();
    std::size_t room = 2 * unread;
    text.resize(text.size() + room);
    char* into = &text[text.size() - room];
    const bool stopped = iconv(converter_.get(), &from, &unread, &into, &room) == static_cast<std::size_t>(-1);
    const int cause = stopped ? errno : 0;
    text.resize(text.size() - room);
    undecoded_.erase(0, undecoded_.size() - unread);
    if (cause == EINVAL && is_last) throw InvalidInput("the input ends in the middle of a " + encoding_ + " character");
    if (cause == EILSEQ) {
        throw InvalidInput("not valid " + encoding_ + ", which the byte-order mark promised; save the file as UTF-8");
    }
}

}  // namespace wipecast::detail
