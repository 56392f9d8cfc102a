#include <filesystem>

#include <wipecast/error.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/text.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/wording.hpp"

namespace wipecast::cli {
namespace {

class KeygenCommand : public Command {
public:
    Usage usage() override {
        return {
            .name = "keygen",
            .operands = "NAME",
            .max_operands = 1,
            .summary = "Write a key pair, NAME.key and NAME.pub, and print its entry for the allow-list",
            .flags = {{"--role", "ROLE", "For the entry: listen, announce or admin (default listen)",
                       [this](const std::string& role) {
                           if (role != "listen" && role != "announce" && role != "admin") {
                               throw InvalidInput("unknown role " + quote(role) + "; use listen, announce or admin");
                           }
                           role_ = role;
                       }}},
            .examples =
                "  wipecast keygen broker >/dev/null\n"
                "  wipecast keygen etl-1 --role announce >>allow.toml"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options /*options*/) override {
        if (operands.empty()) throw InvalidInput("keygen needs a NAME, such as query-1");
        const std::string& stem = operands.front();
        const std::string name = std::filesystem::path(stem).filename();
        if (name.empty() || name.find_first_of("\"\\") != std::string::npos || printable(name) != name) {
            throw InvalidInput(quote(stem) + " must end in a name, without quotes or control characters");
        }
        const KeyPair keys = make_key_pair();
        write_key_files(keys, stem);
        report_note("wrote the secret key to " + printable(stem) + ".key and the public one to " + printable(stem) +
                    ".pub");
        print("\n[[key]]\nname = \"" + name + "\"\npublic = \"" + keys.public_key + "\"\nrole = \"" + role_ + "\"\n");
        return ExitCode::done;
    }

private:
    std::string role_ = "listen";
};

}  // namespace

std::unique_ptr<Command> make_keygen_command() { return std::make_unique<KeygenCommand>(); }

}  // namespace wipecast::cli
