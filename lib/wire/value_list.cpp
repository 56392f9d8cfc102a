#include "lib/wire/value_list.hpp"

#include <array>

#include <msgpack/null_visitor.hpp>
#include <msgpack/unpack.hpp>

#include <wipecast/limits.hpp>

namespace wipecast::detail {
namespace {

/// msgpack::unpack allocates whatever size a header claims. A visitor is told only of bytes that are there.
class ValueVisitor : public msgpack::null_visitor {
public:
    explicit ValueVisitor(std::vector<WireValue>& values) : values_(&values) {}

    bool visit_nil() { return add(WireValue::Kind::other); }
    bool visit_boolean(bool value) { return add(WireValue::Kind::boolean, value ? 1 : 0); }
    bool visit_positive_integer(std::uint64_t value) { return add(WireValue::Kind::number, value); }
    /// Called for every signed format, whatever the sign of the value.
    bool visit_negative_integer(std::int64_t value) {
        return add(value < 0 ? WireValue::Kind::other : WireValue::Kind::number, static_cast<std::uint64_t>(value));
    }
    bool visit_float32(float /*value*/) { return add(WireValue::Kind::other); }
    bool visit_float64(double /*value*/) { return add(WireValue::Kind::other); }
    bool visit_str(const char* data, std::uint32_t size) { return add(WireValue::Kind::text, size, data); }
    bool visit_bin(const char* data, std::uint32_t size) { return add(WireValue::Kind::bytes, size, data); }
    bool visit_ext(const char* /*data*/, std::uint32_t /*size*/) { return add(WireValue::Kind::other); }
    bool start_array(std::uint32_t size) { return open(WireValue::Kind::array, size); }
    bool end_array() { return close(); }
    bool start_map(std::uint32_t size) { return open(WireValue::Kind::other, size); }
    bool end_map() { return close(); }

private:
    static constexpr std::size_t max_tokens = std::size_t{1} << 17;
    static constexpr std::size_t max_depth = 16;

    bool add(WireValue::Kind kind, std::uint64_t value = 0, const char* data = nullptr) {
        if (values_->size() == max_tokens) return false;
        values_->push_back({kind, static_cast<std::uint32_t>(values_->size() + 1), value, data});
        return true;
    }

    bool open(WireValue::Kind kind, std::uint32_t size) {
        if (depth_ == max_depth || size > max_tokens) return false;
        open_[depth_++] = values_->size();
        return add(kind, size);
    }

    bool close() {
        (*values_)[open_[--depth_]].end = static_cast<std::uint32_t>(values_->size());
        return true;
    }

    std::vector<WireValue>* values_;
    std::array<std::size_t, max_depth> open_{};
    std::size_t depth_ = 0;
};

}  // namespace

bool list_values(std::string_view frame, std::vector<WireValue>& values) {
    values.clear();
    if (frame.empty() || frame.size() > limits::max_frame_bytes) return false;
    ValueVisitor visitor(values);
    std::size_t offset = 0;
    return msgpack::parse(frame.data(), frame.size(), offset, visitor) && offset == frame.size();
}

}  // namespace wipecast::detail
