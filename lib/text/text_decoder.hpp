#pragma once

#include <iconv.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace wipecast::detail {

/// Turns bytes into UTF-8, whole or piece by piece. A byte-order mark names their encoding, and is dropped. Bytes
/// with no mark, or with that of UTF-8, pass through unchecked.
class TextDecoder {
public:
    /// Appends to `text` all that can be decoded so far; a piece may end anywhere. `is_last` says that none follows.
    /// Errors: InvalidInput if the bytes break the encoding that their mark names. `text` then has all before that.
    void decode(std::string_view piece, bool is_last, std::string& text);

private:
    struct CloseConverter {
        void operator()(iconv_t converter) const { iconv_close(converter); }
    };

    /// Chooses the encoding. Returns false while the bytes so far may yet become a mark.
    bool read_mark(bool is_last);

    std::string undecoded_;
    std::string encoding_;                                                       ///< Empty until it is known.
    std::unique_ptr<std::remove_pointer_t<iconv_t>, CloseConverter> converter_;  ///< Null for UTF-8.
};

}  // namespace wipecast::detail
