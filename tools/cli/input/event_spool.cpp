#include "tools/cli/input/event_spool.hpp"

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <system_error>

namespace wipecast::cli {
namespace {

constexpr std::size_t spool_block_bytes = std::size_t{256} << 10;

void replay_block(std::string_view block, const InputSink& sink) {
    const auto take_text = [&block](std::string& text) {
        text = block.substr(0, block.find('\0'));
        block.remove_prefix(text.size() + 1);
    };
    InputEvent event{};
    while (!block.empty()) {
        event.action = static_cast<Action>(block.front());
        block.remove_prefix(1);
        take_text(event.entity);
        take_text(event.key);
        sink(event);
    }
}

}  // namespace

void EventSpool::add(const InputEvent& event) {
    if (block_.size() >= spool_block_bytes) write_block();
    block_ += static_cast<char>(event.action);
    block_.append(event.entity).push_back('\0');
    block_.append(event.key).push_back('\0');
    ++count_;
}

void EventSpool::replay(const InputSink& sink) {
    if (file_ && std::fseek(file_.get(), 0, SEEK_SET) != 0) fail(errno);
    std::string block;
    for (std::uint64_t read = 0; read < blocks_in_file_; ++read) {
        std::size_t size = 0;
        if (std::fread(&size, sizeof size, 1, file_.get()) != 1) fail(EIO);
        block.resize(size);
        if (std::fread(block.data(), size, 1, file_.get()) != 1) fail(EIO);
        replay_block(block, sink);
    }
    replay_block(block_, sink);
}

void EventSpool::create_file() {
    const char* chosen = ::secure_getenv("TMPDIR");
    directory_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::string path = directory_ + "/wipecast-XXXXXX";
    const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    if (descriptor < 0) fail(errno);
    ::unlink(path.c_str());
    file_.reset(::fdopen(descriptor, "w+"));
    if (file_) return;
    const int cause = errno;
    ::close(descriptor);
    fail(cause);
}

void EventSpool::write_block() {
    if (!file_) create_file();
    const std::size_t size = block_.size();
    // Flushed now, so that a full disk stops the check and not the announcing.
    if (std::fwrite(&size, sizeof size, 1, file_.get()) != 1 || std::fwrite(block_.data(), size, 1, file_.get()) != 1 ||
        std::fflush(file_.get()) != 0) {
        fail(errno);
    }
    ++blocks_in_file_;
    block_.clear();
}

void EventSpool::fail(int cause) const {
    throw Unavailable("cannot keep the checked events in " + printable(directory_) + ": " +
                      std::generic_category().message(cause) + "; set TMPDIR to a writable directory with room");
}

}  // namespace wipecast::cli
