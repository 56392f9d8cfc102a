#include "tools/cli/input/event_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <system_error>

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

namespace wipecast::cli {
namespace {

constexpr std::size_t spool_block_bytes = std::size_t{256} << 10;

/// Gives the whole events at the start of `block`, and returns how many bytes they take.
std::size_t replay_block(std::string_view block, const InputSink& sink) {
    InputEvent event{};
    for (std::size_t start = 0;;) {
        const std::size_t entity_end = block.find('\0', start + 1);
        if (entity_end == std::string_view::npos) return start;
        const std::size_t key_end = block.find('\0', entity_end + 1);
        if (key_end == std::string_view::npos) return start;
        event.action = static_cast<Action>(block[start]);
        event.entity = block.substr(start + 1, entity_end - start - 1);
        event.key = block.substr(entity_end + 1, key_end - entity_end - 1);
        sink(event);
        start = key_end + 1;
    }
}

}  // namespace

EventFile::EventFile(const std::string& path) {
    const detail::Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        const int cause = errno;
        throw InvalidInput(printable(path) + ": cannot be opened: " + std::generic_category().message(cause),
                           cause == ENOENT ? Code::not_found : Code::invalid_input);
    }
    try {
        read_event_stream(file.number(), [this](const InputEvent& event) { add(event); });
    } catch (const InvalidInput& error) {
        throw InvalidInput(printable(path) + ": " + error.what(), error.code());
    }
}

void EventFile::read(const InputSink& sink) const {
    std::string block(spooled_bytes_ == 0 ? 0 : spool_block_bytes, '\0');
    // An event that the end of one block cuts in two is read again at the start of the next.
    for (off_t offset = 0; offset < spooled_bytes_;) {
        const ssize_t size = ::pread(spool_.number(), block.data(), block.size(), offset);
        if (size < 0) fail(errno);
        const std::size_t replayed = replay_block({block.data(), static_cast<std::size_t>(size)}, sink);
        if (replayed == 0) fail(EIO);
        offset += static_cast<off_t>(replayed);
    }
    replay_block(block_, sink);
}

void EventFile::add(const InputEvent& event) {
    if (block_.size() >= spool_block_bytes) spool_block();
    block_ += static_cast<char>(event.action);
    block_.append(event.entity).push_back('\0');
    block_.append(event.key).push_back('\0');
    ++count_;
}

void EventFile::spool_block() {
    if (!spool_) {
        const char* chosen = ::secure_getenv("TMPDIR");
        directory_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
        std::string path = directory_ + "/wipecast-XXXXXX";
        spool_ = detail::Descriptor(::mkostemp(path.data(), O_CLOEXEC));
        if (!spool_) fail(errno);
        ::unlink(path.c_str());
    }
    while (!block_.empty()) {
        const ssize_t written = ::write(spool_.number(), block_.data(), block_.size());
        if (written < 0) fail(errno);
        block_.erase(0, static_cast<std::size_t>(written));
        spooled_bytes_ += written;
    }
}

void EventFile::fail(int cause) const {
    throw Unavailable("cannot keep the checked events in " + printable(directory_) + ": " +
                      std::generic_category().message(cause) + "; set TMPDIR to a writable directory with room");
}

}  // namespace wipecast::cli
