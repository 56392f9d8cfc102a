#include "tools/cli/output/line_writer.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "tools/cli/output/console.hpp"

namespace wipecast::cli {
namespace {

constexpr std::size_t max_waiting_bytes = std::size_t{64} << 10;
constexpr int reader_patience_ms = 1000;

}  // namespace

LineWriter::LineWriter(const detail::Latch& interrupted, detail::Latch& ended)
    : interrupted_(interrupted), ended_(ended), thread_([this] { write_until_closed(); }) {}

LineWriter::~LineWriter() {
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    added_.notify_one();
    thread_.join();
}

bool LineWriter::add(std::string_view line) {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return broken_ || waiting_.size() < max_waiting_bytes; });
    if (broken_) return false;
    const bool writer_sleeps = waiting_.empty() && !writing_;
    waiting_ += line;
    lock.unlock();
    if (writer_sleeps) added_.notify_one();
    return true;
}

bool LineWriter::flush() {
    std::unique_lock lock(mutex_);
    progressed_.wait(lock, [&] { return broken_ || (waiting_.empty() && !writing_); });
    if (error_) std::rethrow_exception(error_);
    return !broken_;
}

void LineWriter::write_until_closed() {
    std::string lines;
    std::unique_lock lock(mutex_);
    while (!broken_) {
        added_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
        if (waiting_.empty()) return;
        lines.clear();
        lines.swap(waiting_);
        writing_ = true;
        lock.unlock();
        progressed_.notify_all();

        bool written = false;
        std::exception_ptr error;
        try {
            written = write_lines(lines);
        } catch (...) {
            error = std::current_exception();
        }

        lock.lock();
        writing_ = false;
        broken_ = !written;
        error_ = error;
        progressed_.notify_all();
    }
    ended_.raise();
}

// A pipe with room takes PIPE_BUF bytes without blocking, so a reader that has stalled cannot keep us from stopping.
bool LineWriter::write_lines(std::string_view lines) const {
    while (!lines.empty()) {
        std::string_view piece = lines.substr(0, PIPE_BUF);
        if (const std::size_t last = piece.rfind('\n'); last != std::string_view::npos)
            piece = piece.substr(0, last + 1);
        if (!wait_for_room() || !print(piece)) return false;
        lines.remove_prefix(piece.size());
    }
    return true;
}

bool LineWriter::wait_for_room() const {
    while (true) {
        std::array<pollfd, 2> watched{{{STDOUT_FILENO, POLLOUT, 0}, {interrupted_.descriptor(), POLLIN, 0}}};
        const int ready = interrupted_.raised() ? poll(watched.data(), 1, reader_patience_ms)
                                                : poll(watched.data(), watched.size(), -1);
        if (ready == 0) return false;
        if (watched[0].revents != 0) return true;
    }
}

}  // namespace wipecast::cli
