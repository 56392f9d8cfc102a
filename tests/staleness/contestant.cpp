#include "tests/staleness/contestant.hpp"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "tests/support/programs.hpp"

namespace wipecast::staleness {

std::string wipecast_node_program() { return WIPECAST_NODE_DIRECTORY "/staleness_wipecast_node"; }
std::string redis_bridge_program() { return WIPECAST_NODE_DIRECTORY "/staleness_redis_bridge"; }

std::vector<std::string> built_languages() {
    std::istringstream names(WIPECAST_LANGUAGES);
    return {std::istream_iterator<std::string>(names), {}};
}

void host_in(const std::string& language, test::Command& node) {
    node.args.front() = WIPECAST_NODE_DIRECTORY "/staleness_hosted_node";
    node.env.push_back("AGENT=" WIPECAST_NODE_DIRECTORY "/agent_" + language);
}

Contestant wipecast_contestant(std::chrono::milliseconds lease, const std::vector<std::string>& broker_flags,
                               std::chrono::milliseconds max_stale) {
    Contestant contestant{.node_program = wipecast_node_program(), .node_setting = max_stale};
    contestant.events_endpoint = contestant.events_port.endpoint();
    contestant.server.args = {test::broker_program(), "--listen=" + contestant.requests_port.endpoint(),
                              "--events=" + contestant.events_endpoint,
                              "--lease=" + std::to_string(lease.count()) + "ms"};
    std::ranges::copy(broker_flags, std::back_inserter(contestant.server.args));
    // A flag overrides the environment, whereas the same flag twice is refused.
    contestant.server.env = {"WIPECAST_BROKER_STORE=memory"};
    return contestant;
}

Contestant redis_contestant(std::chrono::milliseconds lease) {
    Contestant contestant{.node_program = WIPECAST_NODE_DIRECTORY "/staleness_redis_node", .node_setting = lease / 3};
    contestant.events_endpoint = contestant.requests_port.endpoint();
    const std::string port = std::to_string(contestant.requests_port.number());
    contestant.server.args = {"redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""};
    return contestant;
}

}  // namespace wipecast::staleness
