#include "tools/cli/input/event_input.hpp"

#include "tools/cli/input/event_spool.hpp"
#include "tools/cli/input/parse_events.hpp"

#include <wipecast/error.hpp>
#include <wipecast/text.hpp>

#include <cerrno>
#include <cstdio>
#include <system_error>

namespace wipecast::cli {

EventFile::EventFile(const std::string& path) : spool_(std::make_unique<EventSpool>()) {
    const OwnedFile file(std::fopen(path.c_str(), "re"));
    if (!file) {
        const int cause = errno;
        throw InvalidInput(printable(path) + ": cannot be opened: " + std::generic_category().message(cause));
    }
    try {
        parse_events(descriptor_source(::fileno(file.get())), [this](const InputEvent& event) { spool_->add(event); });
    } catch (const InvalidInput& error) {
        throw InvalidInput(printable(path) + ": " + error.what());
    }
}

EventFile::EventFile(EventFile&& other) noexcept = default;
EventFile& EventFile::operator=(EventFile&& other) noexcept = default;
EventFile::~EventFile() = default;

std::uint64_t EventFile::count() const { return spool_->count(); }

void EventFile::read(const InputSink& sink) { spool_->replay(sink); }

void read_event_stream(int descriptor, const InputSink& sink) { parse_events(descriptor_source(descriptor), sink); }

}  // namespace wipecast::cli
