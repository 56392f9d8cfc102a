#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "lib/os/latch.hpp"

namespace wipecast::cli {

/// Writes lines to stdout from a thread of its own: a lone line at once, and a flood in large pieces.
class LineWriter {
public:
    /// Raises `ended` when it can write no more: the reader has gone, a write failed, or `interrupted` was raised and
    /// the reader has stopped reading.
    LineWriter(const detail::Latch& interrupted, detail::Latch& ended);
    ~LineWriter();
    LineWriter(const LineWriter&) = delete;
    LineWriter& operator=(const LineWriter&) = delete;
    LineWriter(LineWriter&&) = delete;
    LineWriter& operator=(LineWriter&&) = delete;

    /// Waits while the reader is far behind. Returns false if the line will never be written.
    bool add(std::string_view line);
    /// Waits until every line is written or never will be, and says which. Errors: Unavailable if a write failed.
    bool flush();

private:
    void write_until_closed();
    [[nodiscard]] bool write_lines(std::string_view lines) const;
    [[nodiscard]] bool wait_for_room() const;

    const detail::Latch& interrupted_;
    detail::Latch& ended_;
    std::mutex mutex_;
    std::condition_variable added_;
    std::condition_variable progressed_;
    std::string waiting_;
    bool writing_ = false;
    bool closing_ = false;
    bool broken_ = false;
    std::exception_ptr error_;
    std::thread thread_;
};

}  // namespace wipecast::cli
