#include "tests/inproc/transcript.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "tests/support/wait.hpp"

namespace wipecast::test {

void Transcript::add(std::string line) {
    const std::scoped_lock lock(mutex_);
    lines_.push_back(std::move(line));
    grown_.notify_all();
}

std::string Transcript::text() const {
    std::string joined;
    for (const std::string& line : lines()) joined.append(joined.empty() ? "" : "; ").append(line);
    return joined;
}

std::vector<std::string> Transcript::lines() const {
    const std::scoped_lock lock(mutex_);
    return lines_;
}

std::size_t Transcript::count(std::string_view line) const {
    const std::scoped_lock lock(mutex_);
    return std::count(lines_.begin(), lines_.end(), line);
}

bool Transcript::mentions(std::string_view part) const { return text().find(part) != std::string::npos; }

bool Transcript::awaits(std::string_view line, std::size_t times) const {
    std::unique_lock lock(mutex_);
    std::size_t read = 0;
    std::size_t found = 0;
    return grown_.wait_for(lock, patience, [&] {
        for (; read < lines_.size(); ++read) found += lines_[read] == line ? 1 : 0;
        return found >= times;
    });
}

EventHandler Transcript::event_writer() {
    return [this](const Event& event) { add(line_of(event)); };
}

ResetHandler Transcript::reset_writer() {
    return [this](const Reset& reset) { add("reset " + reset.entity); };
}

Subscription Transcript::follow(Broadcaster& node, std::string_view entity) {
    return node.on(entity, event_writer(), reset_writer());
}

std::string line_of(const Event& event) {
    return event.entity + ' ' + std::string(to_string(event.action)) + ' ' + event.key;
}

std::string numbered_updates(std::string_view entity, int first, int last) {
    Transcript expected;
    for (int key = first; key <= last; ++key) expected.add(std::string(entity) + " update " + std::to_string(key));
    return expected.text();
}

Recorder::Recorder(Reaction reaction) : reaction_(std::move(reaction)) {}

void Recorder::on_entity_change(Broadcaster& node, const Event& event) { record(node, line_of(event)); }

void Recorder::on_clear_all(Broadcaster& node) { record(node, "clear all"); }

void Recorder::on_project_schema_change(Broadcaster& node, std::string_view project) {
    record(node, "schema " + std::string(project));
}

void Recorder::on_project_data_change(Broadcaster& node, std::string_view project) {
    record(node, "data " + std::string(project));
}

void Recorder::on_project_acl_change(Broadcaster& node, std::string_view project) {
    record(node, "acl " + std::string(project));
}

void Recorder::on_reset(Broadcaster& node, const Reset& reset) { record(node, "reset " + reset.entity); }

void Recorder::record(Broadcaster& node, const std::string& line) {
    add(line);
    if (reaction_) reaction_(node, line);
}

Recorder::Reaction throw_at(std::string line, int times) {
    return [line = std::move(line), times](Broadcaster&, const std::string& heard) mutable {
        if (heard == line && times-- > 0) throw std::runtime_error("disk on fire");
    };
}

}  // namespace wipecast::test
