// The agent for C++; agent.py has its commands. An async read is a lookup, whose steps a thread of its own takes.

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <iostream>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include <wipecast/keys.hpp>
#include <wipecast/wipecast.hpp>

namespace wipecast::test {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;
using Strings = Cache<std::string>;
using Values = std::vector<std::shared_ptr<const std::string>>;

struct LoaderError : std::runtime_error {
    using std::runtime_error::runtime_error;
};
struct Cancelled {};

Words split(const std::string& text, char separator) {
    Words words;
    std::istringstream stream(text + separator);
    for (std::string word; std::getline(stream, word, separator);) words.push_back(word);
    return words;
}

void say(const std::string& what, const std::string& task, const Words& words = {}) {
    std::string line = what + '\t' + task;
    for (const std::string& word : words) line += '\t' + word;
    line += '\n';
    std::fwrite(line.data(), 1, line.size(), stdout);
    std::fflush(stdout);
}

template <typename Work>
void reporting(const std::string& task, const Work& work) {
    try {
        work();
    } catch (const Error& error) {
        say("error", task, {"code:" + std::string(to_string(error.code()))});
    } catch (const LoaderError& error) {
        say("error", task, {error.what()});
    } catch (const Cancelled&) {
        say("cancelled", task);
    }
}

/// The commands for one task.
class Mailbox {
public:
    void put(Words words) {
        const std::lock_guard lock(mutex_);
        commands_.push_back(std::move(words));
        changed_.notify_all();
    }
    /// Throws Cancelled.
    template <typename Suits>
    Words take(const Suits& suits) {
        std::unique_lock lock(mutex_);
        const auto wanted = [&](const Words& words) { return words[0] == "cancel" || suits(words[0]); };
        changed_.wait(lock, [&] { return std::ranges::any_of(commands_, wanted); });
        const auto found = std::ranges::find_if(commands_, wanted);
        Words words = std::move(*found);
        commands_.erase(found);
        if (words[0] == "cancel") throw Cancelled();
        return words;
    }

private:
    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<Words> commands_;
};

class Agent {
public:
    explicit Agent(const Options& options) : node_(Broadcaster::instance(options)) {}

    void obey(const Words& words) {
        const std::string& command = words[0];
        const std::string& task = words[1];
        const auto tell_receipt = [task](const Receipt& receipt) {
            say("receipt", task,
                {std::string(to_string(receipt.state)), std::to_string(receipt.applied),
                 std::to_string(receipt.stragglers.size()), std::string(to_string(receipt.code))});
        };
        if (command == "cache") return make_cache(words);
        if (command == "listen") return listen(words);
        if (command == "peek") return tell_values(task, {cache(words[2]).peek(words[3])});
        if (command == "stats") return tell_stats(task, cache(words[2]).stats());
        if (command == "invalidate") return cache(words[2]).invalidate(words[3]).on_done(tell_receipt);
        if (command == "sync") return node_->sync({words[2]}).on_done(tell_receipt);
        if (command == "close") {
            node_->close();
            say("closed", task);
        } else if (command == "block") {
            say("blocking", task);
            std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(words[2])));
            say("unblocked", task);
        } else if (command.find("get") != std::string::npos) {
            std::thread([this, words] { read(words, nullptr); }).detach();
        } else {
            mailbox(task).put(words);
        }
    }

private:
    Strings& cache(const std::string& name) {
        const std::lock_guard lock(mutex_);
        return caches_.at(name);
    }
    Mailbox& mailbox(const std::string& task) {
        const std::lock_guard lock(mutex_);
        return mailboxes_[task];
    }

    void make_cache(const Words& words) {
        CacheOptions options;
        double share = 0;
        for (const std::string& word : std::span(words).subspan(3)) {
            const Words setting = split(word, '=');
            if (setting[0] == "depends_on") options.depends_on = split(setting[1], ',');
            if (setting[0] == "max_entries") options.max_entries = std::stoul(setting[1]);
            if (setting[0] == "max_bytes") options.max_bytes = std::stoul(setting[1]);
            if (setting[0] == "max_loads") options.max_loads = std::stoul(setting[1]);
            if (setting[0] == "ttl_ms") options.ttl = std::chrono::milliseconds(std::stoul(setting[1]));
            if (setting[0] == "verify") share = std::stod(setting[1]);
        }
        Strings made(*node_, words[2], options);
        made.verify(share);
        (void)node_->wait_fresh(5s);
        const std::lock_guard lock(mutex_);
        caches_.emplace(words[1], std::move(made));
        say("ready", words[1]);
    }

    void listen(const Words& words) {
        const std::string& task = words[1];
        subscriptions_.push_back(node_->on(
            words[2],
            [task, failures = std::stoi(words[3])](const Event& event) mutable {
                say("event", task, {std::string(to_string(event.action)), event.key});
                if (failures-- > 0) throw std::runtime_error("it was told to fail");
            },
            [task](const Reset&) { say("reset", task); }));
        (void)node_->wait_fresh(5s);
        say("ready", task);
    }

    static void tell_values(const std::string& task, const Values& values) {
        Words words;
        for (const auto& value : values) words.push_back(value ? *value : "");
        say("value", task, words);
    }

    static void tell_stats(const std::string& task, const CacheStats& stats) {
        Words words;
        for (const std::uint64_t count : {stats.hits, stats.misses, stats.bypasses, stats.evictions, stats.entries,
                                          stats.bytes, stats.verified, stats.unannounced}) {
            words.push_back(std::to_string(count));
        }
        say("stats", task, words);
    }

    Words run_loader(const std::string& task, const Words& keys, Load& load, bool is_async) {
        say("loading", task, keys);
        while (true) {
            const Words words = mailbox(task).take([](const std::string& command) { return command != "wake"; });
            if (words[0] == "return") return {words.begin() + 2, words.end()};
            if (words[0] == "throw") throw LoaderError(words[2]);
            if (words[0] == "depend") load.depends_on(words[2], words[3]);
            if (words[0] == "dont_store") load.dont_store();
            if (words[0] == "bytes") load.bytes(std::stoul(words[2]));
            if (words[0] == "nest") read({is_async ? "aget" : "get", words[2], words[3], words[4]}, &load);
        }
    }

    void fill(const std::string& task, Batch<std::string>& batch, bool is_async) {
        const Words values = run_loader(task, batch.keys(), batch.load(), is_async);
        for (std::size_t index = 0; index < values.size(); ++index) {
            if (!values[index].empty()) batch.put(batch.keys()[index], values[index]);
        }
    }

    template <typename AnyLookup, typename Loader>
    void take_steps(const std::string& task, AnyLookup& lookup, const Loader& loader) {
        for (Step step = lookup.step(); step != Step::done; step = lookup.step()) {
            if (step == Step::wait) {
                lookup.on_ready([this, task] { mailbox(task).put({"wake"}); });
                mailbox(task).take([](const std::string& command) { return command == "wake"; });
                continue;
            }
            try {
                loader();
            } catch (const std::exception&) {
                lookup.fail(std::current_exception());
            }
        }
    }

    void read(const Words& words, Load* parent) {
        const std::string& task = words[1];
        const Words keys(words.begin() + 3, words.end());
        reporting(task, [&] {
            Strings& from = cache(words[2]);
            if (words[0] == "get") {
                tell_values(task, {from.get(keys[0], [&](std::string_view, Load& load) {
                                return run_loader(task, keys, load, false)[0];
                            })});
            } else if (words[0] == "get_many") {
                tell_values(task, from.get_many(keys, [&](Batch<std::string>& batch) { fill(task, batch, false); }));
            } else if (words[0] == "aget") {
                Lookup<std::string> lookup = parent != nullptr ? from.lookup(keys[0], *parent) : from.lookup(keys[0]);
                take_steps(task, lookup, [&] { lookup.complete(run_loader(task, keys, lookup.load(), true)[0]); });
                tell_values(task, {lookup.value()});
            } else {
                BatchLookup<std::string> lookup = from.lookup_many(keys);
                take_steps(task, lookup, [&] {
                    fill(task, lookup.batch(), true);
                    lookup.complete();
                });
                tell_values(task, lookup.values());
            }
        });
    }

    std::shared_ptr<Broadcaster> node_;
    std::vector<Subscription> subscriptions_;
    std::mutex mutex_;  ///< Guards the two maps, whose elements are never removed.
    std::map<std::string, Strings> caches_;
    std::map<std::string, Mailbox> mailboxes_;
};

}  // namespace
}  // namespace wipecast::test

int main(int argc, char** argv) {
    using namespace wipecast;
    if (argc != 3) return 2;
    Options options{.broker = argv[1], .name = argv[2], .on_diagnostic = [](const Diagnostic& diagnostic) {
                        if (diagnostic.level == Diagnostic::Level::info) return;
                        test::say("diagnostic", "-", {std::string(to_string(diagnostic.code))});
                    }};
    if (const char* keys = std::getenv("WIPECAST_AGENT_KEYS")) {
        options.secret_key = read_secret_key(test::split(keys, ':')[0]);
        options.broker_key = read_public_key(test::split(keys, ':')[1]);
    }
    if (const char* events = std::getenv("WIPECAST_AGENT_EVENTS")) options.events = events;
    // Threads may still be reading at the exit.
    static test::Agent& agent = *new test::Agent(options);
    test::say("ready", "-");
    for (std::string line; std::getline(std::cin, line);) {
        const test::Words words = test::split(line, '\t');
        test::reporting(words[1], [&] { agent.obey(words); });
    }
}
