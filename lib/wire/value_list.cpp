#include "lib/wire/value_list.hpp"

#include <array>

#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include <wipecast/limits.hpp>

namespace wipecast::detail {
namespace {

/// msgpack::unpack allocates whatever size a header claims. A visitor is told only of bytes that are there.
class TokenVisitor : public msgpack::null_visitor {
public:
    explicit TokenVisitor(std::vector<Token>& tokens) : tokens_(&tokens) {}

    bool visit_nil() { return add(Token::Kind::other); }
    bool visit_boolean(bool value) { return add(Token::Kind::boolean, value ? 1 : 0); }
    bool visit_positive_integer(std::uint64_t value) { return add(Token::Kind::number, value); }
    /// Called for every signed format, whatever the sign of the value.
    bool visit_negative_integer(std::int64_t value) {
        return add(value < 0 ? Token::Kind::other : Token::Kind::number, static_cast<std::uint64_t>(value));
    }
    bool visit_float32(float /*value*/) { return add(Token::Kind::other); }
    bool visit_float64(double /*value*/) { return add(Token::Kind::other); }
    bool visit_str(const char* data, std::uint32_t size) { return add(Token::Kind::text, size, data); }
    bool visit_bin(const char* data, std::uint32_t size) { return add(Token::Kind::bytes, size, data); }
    bool visit_ext(const char* /*data*/, std::uint32_t /*size*/) { return add(Token::Kind::other); }
    bool start_array(std::uint32_t size) { return open(Token::Kind::array, size); }
    bool end_array() { return close(); }
    bool start_map(std::uint32_t size) { return open(Token::Kind::other, size); }
    bool end_map() { return close(); }

private:
    static constexpr std::size_t max_tokens = std::size_t{1} << 17;
    static constexpr std::size_t max_depth = 16;

    bool add(Token::Kind kind, std::uint64_t value = 0, const char* data = nullptr) {
        if (tokens_->size() == max_tokens) return false;
        tokens_->push_back({kind, static_cast<std::uint32_t>(tokens_->size() + 1), value, data});
        return true;
    }

    bool open(Token::Kind kind, std::uint32_t size) {
        if (depth_ == max_depth || size > max_tokens) return false;
        open_[depth_++] = tokens_->size();
        return add(kind, size);
    }

    bool close() {
        (*tokens_)[open_[--depth_]].end = static_cast<std::uint32_t>(tokens_->size());
        return true;
    }

    std::vector<Token>* tokens_;
    std::array<std::size_t, max_depth> open_{};
    std::size_t depth_ = 0;
};

}  // namespace

bool list_tokens(std::string_view frame, std::vector<Token>& tokens) {
    tokens.clear();
    if (frame.empty() || frame.size() > limits::max_frame_bytes) return false;
    TokenVisitor visitor(tokens);
    std::size_t offset = 0;
    return msgpack::parse(frame.data(), frame.size(), offset, visitor) && offset == frame.size();
}

}  // namespace wipecast::detail
