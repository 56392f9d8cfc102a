#pragma once

namespace wipecast::test {

/// The size of a bulk test: `full`, or a tenth of it under a sanitizer, where each step costs many times more.
template <typename Count>
[[nodiscard]] constexpr Count bulk(Count full) {
#ifdef WIPECAST_SANITIZED
    return full / 10;
#else
    return full;
#endif
}

}  // namespace wipecast::test
