// One node of the staleness check whose cache is in another language. $AGENT names its program, and
// tests/languages/agent.py has the commands.

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <future>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>

#include "tests/staleness/workload.hpp"

namespace wipecast::staleness {
namespace {

using Words = std::vector<std::string>;

class HostedNode : public CachingNode {
public:
    HostedNode(const NodeSetup& setup, int to_agent, int from_agent)
        : report_(setup.report), commands_(fdopen(to_agent, "w")), answers_(fdopen(from_agent, "r")) {
        std::thread([this] { read_answers(); }).detach();
        send({"cache", "cache", std::string(cached_entity)});
        take("cache");
    }

    /// Its thread never ends. The agent exits when we do.
    ~HostedNode() override { _exit(0); }

    Value get(Key key, const std::function<Value()>& load) override {
        return read("get", {key}, [&](const Words&) { return std::vector{load()}; }).front();
    }

    std::optional<std::vector<Value>> get_burst(Way way, const std::vector<Key>& keys,
                                                const BurstLoader& loader) override {
        if (way == Way::get) return std::nullopt;
        const auto load = [&](const Words& wanted) {
            std::vector<Value> values;
            for (const std::string& key : wanted) values.push_back({loader.read(static_cast<Key>(std::stoul(key)))});
            std::this_thread::sleep_for(loader.linger);
            for (Value& value : values) value.loaded = Clock::now();
            return values;
        };
        if (way == Way::get_many) return read("get_many", keys, load);
        std::vector<std::future<std::vector<Value>>> reads;
        reads.reserve(keys.size());
        for (const Key key : keys)
            reads.push_back(std::async(std::launch::async, [&, key] { return read("aget", {key}, load); }));
        std::vector<Value> values;
        values.reserve(keys.size());
        for (auto& each : reads) values.push_back(each.get().front());
        return values;
    }

    void announce(Write write) override {
        const std::string task = new_task();
        {
            const std::lock_guard lock(mutex_);
            writes_[task] = write;
        }
        send({"invalidate", task, "cache", std::to_string(write.key)});
    }

private:
    std::string new_task() { return std::to_string(++tasks_); }

    void send(const Words& words) {
        std::string line;
        for (const std::string& word : words) line += word + '\t';
        line.back() = '\n';
        if (std::fputs(line.c_str(), commands_) < 0 || std::fflush(commands_) != 0) _exit(0);
    }

    Words take(const std::string& task) {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return waiting_.contains(task); });
        return std::move(waiting_.extract(waiting_.lower_bound(task)).mapped());
    }

    std::vector<Value> read(const std::string& way, const std::vector<Key>& keys,
                            const std::function<std::vector<Value>(const Words&)>& load) {
        const std::string task = new_task();
        Words command{way, task, "cache"};
        for (const Key key : keys) command.push_back(std::to_string(key));
        send(command);
        Words answer;
        while ((answer = take(task))[0] == "loading") {
            command = {"return", task};
            for (const Value& value : load({answer.begin() + 2, answer.end()})) {
                command.push_back(std::to_string(value.version) + ' ' +
                                  std::to_string(value.loaded.time_since_epoch().count()));
            }
            send(command);
        }
        if (answer[0] != "value") fail(answer);
        std::vector<Value> values;
        for (auto word = answer.begin() + 2; word != answer.end(); ++word) {
            const Clock::duration loaded(std::stoll(word->substr(word->find(' '))));
            values.push_back({static_cast<Version>(std::stoul(*word)), Clock::time_point(loaded)});
        }
        return values;
    }

    /// The trial watches the agent's process, and not ours.
    [[noreturn]] static void fail(const Words& answer) {
        for (const std::string& word : answer) std::fprintf(stderr, "%s ", word.c_str());
        kill(getppid(), SIGKILL);
        _exit(1);
    }

    void read_answers() {
        for (std::array<char, 1024> line{}; std::fgets(line.data(), line.size(), answers_) != nullptr;) {
            Words words;
            std::istringstream stream(std::string(line.data(), std::strlen(line.data()) - 1));
            for (std::string word; std::getline(stream, word, '\t');) words.push_back(word);
            const std::lock_guard lock(mutex_);
            if (const auto write = writes_.extract(words[1])) {
                if (words[2] != "settled") fail(words);
                report_(write.mapped(), Entry::Kind::accepted);
                report_(write.mapped(), Entry::Kind::settled);
            } else if (words[1] != "-") {
                waiting_.emplace(words[1], words);
                changed_.notify_all();
            }
        }
        _exit(0);
    }

    std::function<void(Write, Entry::Kind)> report_;
    std::FILE* commands_;
    std::FILE* answers_;
    std::atomic<std::uint64_t> tasks_ = 0;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::multimap<std::string, Words> waiting_;
    std::map<std::string, Write> writes_;
};

}  // namespace
}  // namespace wipecast::staleness

int main(int argc, char** argv) {
    using namespace wipecast::staleness;
    const char* agent = std::getenv("AGENT");
    std::array<int, 2> to_agent{};
    std::array<int, 2> from_agent{};
    if (argc < 6 || agent == nullptr || pipe2(to_agent.data(), O_CLOEXEC) != 0 ||
        pipe2(from_agent.data(), O_CLOEXEC) != 0)
        return 2;
    // This process becomes the agent, so that the faults strike the language's runtime. The workload runs in a child.
    if (fork() != 0) {
        dup2(to_agent[0], STDIN_FILENO);
        dup2(from_agent[1], STDOUT_FILENO);
        // The agent may still answer after the workload has ended, and would fail on a pipe with no reader.
        fcntl(from_agent[0], F_SETFD, 0);
        setenv("WIPECAST_AGENT_EVENTS", argv[5], 1);
        execl(agent, agent, argv[4], ("node-" + std::string(argv[2])).c_str(), nullptr);
        std::perror(agent);
        return 1;
    }
    close(to_agent[0]);
    close(from_agent[1]);
    return run_workload(argc, argv, [&](const NodeSetup& setup) {
        return std::make_unique<HostedNode>(setup, to_agent[1], from_agent[0]);
    });
}
