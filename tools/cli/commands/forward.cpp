#include <wipecast/wipecast.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/listen/forwarder.hpp"
#include "tools/cli/listen/http_client.hpp"
#include "tools/cli/listen/http_target.hpp"
#include "tools/cli/listen/listening.hpp"
#include "tools/cli/output/interruptions.hpp"

namespace wipecast::cli {
namespace {

class ForwardCommand : public Command {
public:
    Usage usage() override {
        Flag timeout = timeout_flag(timeout_);
        timeout.help = "Fail a request that takes longer (default " + format_duration(timeout_) + ")";
        return {
            .name = "forward",
            .operands = "URL [ENTITY...]",
            .max_operands = any_number,
            .summary = "Hand each event to a Kylin server, or any service with its routes",
            .flags = {text_flag("--name", "NAME", "This node's name in status and receipts", settings_.name),
                      text_flag("--credentials-file", "FILE",
                                "Holds USER:PASSWORD; or put that in WIPECAST_FORWARD_CREDENTIALS", credentials_file_),
                      text_flag("--ca-file", "FILE", "For HTTPS, trust only the certificates in this PEM file",
                                ca_file_),
                      timeout, json_flag(settings_.json)},
            .examples =
                R"(  wipecast forward http://127.0.0.1:7070/kylin/api --name query-1 --credentials-file kylin.secret
  wipecast forward https://127.0.0.1:8443 cube user --ca-file ca.pem

An event is PUT URL/cache/ENTITY/KEY/ACTION, or PUT URL/cache/ENTITY/ACTION with the key as the body. A reset, and
each start of this command, is PUT URL/cache/all/all/update. Anything but 2xx is tried again, and then becomes a reset.)"};
    }

    ExitCode run(const std::vector<std::string>& operands, Options options) override {
        if (operands.empty()) throw InvalidInput("forward needs a URL, such as http://127.0.0.1:7070/kylin/api");
        const HttpTarget target = read_http_target(operands.front(), credentials_file_);
        const std::vector<std::string> entities(operands.begin() + 1, operands.end());
        for (const std::string& entity : entities) {
            if (entity.starts_with("http://") || entity.starts_with("https://")) {
                throw InvalidInput("forward takes one URL; run it once for each server");
            }
            check_entity(entity);
        }
        HttpClient server(target, ca_file_, timeout_, catch_interruptions());
        Forwarder forwarder(server);
        Listening(settings_, options, &forwarder).run(entities, "forwarding to " + target.url + ":");
        return ExitCode::done;
    }

private:
    ListenSettings settings_;
    std::string credentials_file_;
    std::string ca_file_;
    std::chrono::milliseconds timeout_ = default_timeout;
};

}  // namespace

std::unique_ptr<Command> make_forward_command() { return std::make_unique<ForwardCommand>(); }

}  // namespace wipecast::cli
