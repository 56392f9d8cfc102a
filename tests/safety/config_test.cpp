#include <filesystem>

#include <wipecast/broker.hpp>
#include <wipecast/keys.hpp>

#include "tests/safety/checks.hpp"
#include "tests/support/broker_process.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/temp_directory.hpp"

namespace wipecast::test {
namespace {

Outcome check_config(std::vector<std::string> flags, const std::vector<std::string>& environment = {}) {
    flags.insert(flags.begin(), {broker_program(), "--check-config"});
    return run({flags, environment});
}

void check_invalid(const Outcome& outcome, const std::string& cause) {
    check_holds(outcome.err, cause);
    CHECK(outcome.exit_code == 2);
    CHECK(lines(outcome.err).size() == 1);
    CHECK(outcome.out.empty());
}

/// With a byte-order mark, CRLF and trailing blanks. The text is ASCII.
std::string saved_on_windows(const std::string& text, bool utf16) {
    std::string bytes;
    for (const std::string& line : lines(text)) bytes += line + " \t\r\n";
    if (!utf16) return "\xEF\xBB\xBF" + bytes;
    std::string wide = "\xFF\xFE";
    for (const char letter : bytes) wide += {letter, '\0'};
    return wide;
}

TEST_CASE("a flag overrides the environment, which overrides the file") {
    TempDirectory directory;
    const std::string file = directory.write("broker.toml", "lease = \"4s\"\n");
    const auto lease_with = [&](const std::vector<std::string>& flags, const std::vector<std::string>& environment) {
        const ReservedPort port;
        Command command{
            {broker_program(), "--store", "memory", "--listen", port.endpoint(), "--events", "tcp://127.0.0.1:0"},
            environment};
        command.args.insert(command.args.end(), flags.begin(), flags.end());
        Process broker(command);
        broker.wait_for_err("listening on ");
        return Broadcaster({.broker = port.endpoint()}).status(patience).broker.lease.count();
    };
    CHECK(lease_with({}, {}) == 3000);
    CHECK(lease_with({"--config", file}, {}) == 4000);
    CHECK(lease_with({}, {"WIPECAST_BROKER_CONFIG=" + file}) == 4000);
    CHECK(lease_with({"--config", file}, {"WIPECAST_BROKER_LEASE=5s"}) == 5000);
    CHECK(lease_with({"--config", file, "--lease", "6s"}, {"WIPECAST_BROKER_LEASE=5s"}) == 6000);
}

TEST_CASE("a mistake in the configuration names its line and the nearest right name") {
    TempDirectory directory;
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {"leese = '3s'", "unknown key \"leese\"; did you mean lease?"},
        {"sync = 'alwys'", "sync: unknown value \"alwys\"; did you mean always?"},
        {"lease = 3s", "go in quotes"},
        {"lease = 'soon'", "soon"},
        {"lease = '1ms'", "from 30ms to 24h"},
        {"retry-limit = -1", "not a whole number"},
        {"retain = [1]", "must be text in quotes"},
        {"listen = 'http://127.0.0.1'", "http://127.0.0.1"},
        {"max_nodes = 6", "given twice"},
        {"new-history = true", "use the flag"},
    };
    for (const auto& mistake : mistakes) {
        const std::string file = directory.write("broker.toml", "# A comment.\nmax-nodes = 5\n" + mistake.first);
        const Outcome outcome = check_config({"--config", file});
        check_invalid(outcome, mistake.second);
        check_holds(outcome.err, file + ", line 3");
    }
    check_invalid(check_config({"--config", directory.file("absent.toml")}), "absent.toml");
    check_invalid(check_config({}, {"WIPECAST_BROKER_RETAIN=lots"}), "WIPECAST_BROKER_RETAIN");
    check_invalid(check_config({"--retian", "1MiB"}), "did you mean --retain?");
}

TEST_CASE("a mistake in the allow-list is refused with its cause") {
    TempDirectory directory;
    const KeyPair keys = make_key_pair();
    write_key_files(keys, directory.file("broker"));
    const std::string entry = "[[key]]\nname = 'etl'\npublic = '" + keys.public_key + "'\n";
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {entry, "line 1: this [[key]] lacks \"role\""},
        {entry + "role = 'announce'\nentites = ['cube']", "line 5: unknown key \"entites\"; did you mean entities?"},
        {entry + "role = 'announce'\nentities = []", "line 5: entities: list at least one"},
        {entry + "role = 'listen'\nentities = ['cube']", "may only listen"},
        {entry + "role = 'listen'\n" + entry + "role = 'admin'", "has the same key"},
        {"[[key]]\nname = 'etl'\npublic = 'short'\nrole = 'admin'", "is not a key"},
        {"[key]\nname = 'etl'", "begin each entry with [[key]]"},
    };
    for (const auto& mistake : mistakes) {
        const std::string list = directory.write("allow.toml", mistake.first);
        check_invalid(check_config({"--key-file", directory.file("broker.key"), "--allow", list}), mistake.second);
    }
    check_invalid(check_config({"--key-file", directory.file("broker.key")}), "go together");
}

TEST_CASE("a mistake in a guard names its line") {
    TempDirectory directory;
    const std::string named = "[[guard]]\nsource = 'shop'\n";
    const std::string whole = named + "entities = ['price']\n";
    std::string many;
    for (int guard = 0; guard < 65; ++guard)
        many += "[[guard]]\nentities = ['e']\nsource = " + std::to_string(guard) + "\n";
    const std::vector<std::pair<std::string, std::string>> mistakes{
        {named, "line 1: this [[guard]] lacks \"entities\""},
        {"[[guard]]\nentities = ['price']", "line 1: this [[guard]] lacks \"source\""},
        {"[[guard]]\nsource = ''", "line 2: source: a source is named like an entity"},
        {named + "entities = []", "line 3: entities: list at least one"},
        {named + "entities = 'price'", "line 3: entities: list at least one"},
        {named + "entities = ['price', 'all']", "line 3: entities: \"all\" is a built-in entity"},
        {whole + "maxlag = '1s'", "line 4: unknown key \"maxlag\"; did you mean max-lag?"},
        {whole + "max-lag = 'soon'", "line 4: max-lag: "},
        {whole + "max-lag = '1ms'", "line 4: max-lag: max-lag of the guard of \"shop\" must be from 20ms to 24h"},
        {whole + "lease = '3s'", "line 4: lease is no part of a guard; move it above"},
        {whole + whole, "line 4: source \"shop\" has two guards"},
        {many, "line 193: the limit is 64 guards"},
        {"[guard]\nsource = 'shop'", "line 1: guard: begin each entry with [[guard]]"},
        {"[[guards]]\nsource = 'shop'", "line 1: unknown key \"guards\"; did you mean guard?"},
    };
    for (const auto& mistake : mistakes) {
        check_invalid(check_config({"--config", directory.write("broker.toml", mistake.first)}), mistake.second);
    }
    const std::string odd =
        saved_on_windows("[[Guard]]\nSource = 'shop'\n\nentities = ['pr*']\nmax_lag = '1s'\n", false);
    const Outcome outcome = check_config({"--config", directory.write("broker.toml", odd)});
    CHECK(outcome.exit_code == 0);
    check_holds(outcome.err, "\"pr*\" guards only an entity of that very name");
}

TEST_CASE("--check-config binds no address and makes no store") {
    const BrokerProcess owner;
    const TempDirectory directory;
    const Outcome outcome = check_config(
        {"--listen", owner.endpoint(), "--events", owner.events_endpoint(), "--store", directory.file("log.db")});
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.out == "the configuration is valid\n");
    CHECK(std::filesystem::is_empty(directory.path()));
}

TEST_CASE("the default is loopback, and any other address needs keys or --insecure") {
    CHECK(BrokerOptions().listen.starts_with("tcp://127.0.0.1:"));
    CHECK(check_config({}).exit_code == 0);
    TempDirectory directory;
    write_key_files(make_key_pair(), directory.file("broker"));
    const std::string list = directory.write("allow.toml", "");
    for (const std::string flag : {"--listen", "--events"}) {
        for (const std::string address :
             {"tcp://0.0.0.0:7570", "tcp://*:7570", "tcp://[::]:7570", "tcp://192.0.2.1:1"}) {
            CAPTURE(address);
            check_invalid(check_config({flag, address}), "--insecure");
            CHECK(check_config({flag, address, "--insecure"}).exit_code == 0);
            CHECK(
                check_config({flag, address, "--key-file", directory.file("broker.key"), "--allow", list}).exit_code ==
                0);
        }
    }
    check_invalid(check_config({"--listen", "tcp://*:7570", "--insecure=false"}, {"WIPECAST_BROKER_INSECURE=true"}),
                  "--insecure");
}

TEST_CASE("files saved on Windows read like clean ones") {
    bool utf16 = false;
    SUBCASE("UTF-8") {}
    SUBCASE("UTF-16") { utf16 = true; }
    TempDirectory directory;
    const auto save = [&](const std::string& name, const std::string& text) {
        return directory.write(name, saved_on_windows(text, utf16));
    };
    const KeyPair keys = make_key_pair();
    write_key_files(keys, directory.file("both"));
    CHECK(read_secret_key(save("both.key", directory.read("both.key"))) == keys.secret_key);
    CHECK(read_public_key(save("both.pub", directory.read("both.pub"))) == keys.public_key);
    save("allow.toml", "[[key]]\nname = 'root'\npublic = '" + keys.public_key + "'\nrole = 'admin'\n");
    // Its paths are relative to it.
    const std::string config = save("broker.toml", "max-nodes = 1\n\nkey-file = 'both.key'\nallow = 'allow.toml'\n");
    const BrokerProcess broker({.flags = {"--config", config}});
    Broadcaster root({.broker = broker.endpoint(), .secret_key = keys.secret_key, .broker_key = keys.public_key});
    CHECK(try_update(root, "cube", "k") == "accepted");
    CHECK(root.status(patience).broker.counters.events == 1);

    check_invalid(check_config({"--config", save("bad.toml", "lease = '3s'\n\nleese = 1\n")}), "line 3");
}

}  // namespace
}  // namespace wipecast::test
