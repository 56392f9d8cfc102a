#include <wipecast/wipecast.hpp>

#include "tools/cli/commands/command.hpp"
#include "tools/cli/commands/listening_flags.hpp"
#include "tools/cli/listen/forwarder.hpp"
#include "tools/cli/listen/http_client.hpp"
#include "tools/cli/listen/http_target.hpp"
#include "tools/cli/listen/listening.hpp"
#include "tools/cli/output/console.hpp"
#include "tools/cli/output/interruptions.hpp"

namespace wipecast::cli {
namespace {

class ForwardCommand : public Command {
public:
    Usage usage() override {
        return {
            .name = "forward",
            .operands = "URL [ENTITY...]",
            .max_operands = any_number,
            .summary = "Hand each event to a Kylin server, or any service with its routes",
            .flags = {text_flag("--name", "NAME", "This node's name in status and receipts", settings_.name),
                      durable_flag(settings_), collapse_flag(settings_), credentials_flag(credentials_file_),
                      ca_file_flag(http_), request_timeout_flag(http_), json_flag(settings_.json)},
            .examples =
                R"(  wipecast forward http://127.0.0.1:7070/kylin/api --name query-1 --durable --credentials-file kylin.secret
  wipecast forward https://127.0.0.1:8443 cube user --ca-file ca.pem

An event is PUT URL/cache/ENTITY/KEY/ACTION, or PUT URL/cache/ENTITY/ACTION with the key as the body. A reset, and
each start without --durable, is PUT URL/cache/all/all/update. Anything but 2xx is tried again, then becomes a reset.)"};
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
        check_listening(settings_, entities);
        if (!http_.ca_file.empty() && !target.url.starts_with("https:"))
            throw InvalidInput("--ca-file needs an https URL");
        http_.credentials = target.credentials;
        HttpClient server(http_, catch_interruptions());
        Forwarder forwarder(server, target.url, settings_.durable);
        if (!settings_.durable) {
            report_warning(
                "without --durable, nothing tells that the server may be stale while this command is stopped");
        }
        Listening(settings_, options, &forwarder).run(entities, "forwarding to " + target.url + ":");
        return ExitCode::done;
    }

private:
    ListenSettings settings_;
    std::string credentials_file_;
    HttpSettings http_{.timeout = default_timeout,
                       .hint_for_404 = "; check the URL, which for Kylin ends in /kylin/api"};
};

}  // namespace

std::unique_ptr<Command> make_forward_command() { return std::make_unique<ForwardCommand>(); }

}  // namespace wipecast::cli
