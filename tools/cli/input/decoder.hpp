#pragma once

#include "tools/cli/input/byte_source.hpp"

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace wipecast::cli {

/// Turns bytes into UTF-8, as their byte-order mark directs. Bytes with no mark pass through unchecked.
class Decoder {
public:
    /// Reads the first bytes. Throws InvalidInput if they begin something other than text, such as a workbook.
    explicit Decoder(ByteSource source);

    /// Adds at least one byte to `text`, or returns false at the end. Broken UTF-16 is rejected as being on `line`,
    /// once all the text before it has been given.
    bool decode_more(std::string& text, std::uint64_t line);

private:
    struct CloseConverter {
        void operator()(iconv_t converter) const { iconv_close(converter); }
    };

    bool read_more(std::string& bytes);
    void choose_encoding();
    bool convert(std::string& text, std::uint64_t line);

    ByteSource source_;
    bool ended_ = false;
    std::vector<char> chunk_;
    std::string undecoded_;
    std::string encoding_;
    std::unique_ptr<std::remove_pointer_t<iconv_t>, CloseConverter> converter_;  ///< Null for UTF-8.
};

}  // namespace wipecast::cli
