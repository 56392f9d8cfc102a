#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <array>
#include <string_view>
#include <utility>

namespace wipecast::cli::test {

class Pipe {
public:
    Pipe() { REQUIRE(::pipe(ends_.data()) == 0); }
    Pipe(const Pipe&) = delete;
    Pipe& operator=(const Pipe&) = delete;
    Pipe(Pipe&&) = delete;
    Pipe& operator=(Pipe&&) = delete;
    ~Pipe() {
        finish();
        ::close(ends_[0]);
    }

    [[nodiscard]] int reading_end() const { return ends_[0]; }

    void write(std::string_view text) { CHECK(::write(ends_[1], text.data(), text.size()) == std::ssize(text)); }

    void finish() {
        if (ends_[1] >= 0) ::close(std::exchange(ends_[1], -1));
    }

private:
    std::array<int, 2> ends_{-1, -1};
};

}  // namespace wipecast::cli::test
