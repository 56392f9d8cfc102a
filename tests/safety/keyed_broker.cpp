#include "tests/safety/keyed_broker.hpp"

#include "tests/safety/checks.hpp"

namespace wipecast::test {

KeyedBroker::KeyedBroker(std::initializer_list<ListEntry> allowed) {
    std::ignore = keys("broker");
    const std::string list = directory_.write("allow.toml", list_of(allowed));
    broker_.emplace(BrokerSetup{.flags = {"--key-file", file("broker.key"), "--allow", list}});
}

const KeyPair& KeyedBroker::keys(const std::string& name) {
    if (!keys_.contains(name)) write_key_files(keys_[name] = make_key_pair(), file(name));
    return keys_.at(name);
}

Options KeyedBroker::options(const std::string& name) {
    return {.broker = broker_->endpoint(),
            .name = name,
            .secret_key = keys(name).secret_key,
            .broker_key = keys("broker").public_key,
            .drain_timeout = {}};
}

std::string KeyedBroker::list_of(const std::vector<ListEntry>& allowed) {
    std::string list;
    for (const ListEntry& entry : allowed) {
        list += "[[key]]\nname = \"" + entry.name + "\"\npublic = \"" + keys(entry.name).public_key + "\"\nrole = \"" +
                entry.role + "\"\n";
        if (!entry.entities.empty()) list += "entities = " + entry.entities + '\n';
    }
    return list;
}

std::string KeyedBroker::reload(const std::string& list) {
    directory_.write("allow.toml", list);
    const std::size_t before = broker_->process().err().size();
    broker_->process().signal(SIGHUP);
    std::string answer;
    REQUIRE(eventually([&] {
        const std::string log = broker_->process().err().substr(before);
        for (const std::string& line : lines(log)) {
            if (holds(line, "allow-list: ")) answer = line;
        }
        return !answer.empty() && log.ends_with('\n');
    }));
    return answer;
}

}  // namespace wipecast::test
