#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/wire/messages.hpp"

namespace wipecast::detail {

/// Appends the message's MessagePack form to `out`.
void encode(const NodeMessage& message, std::string& out);
void encode(const BrokerMessage& message, std::string& out);

/// Empty if the frame is malformed, over the frame limit, or of a type that we do not know. Extra fields are ignored.
/// Memory use follows the bytes present, never a size that they claim. Blocks are not looked into.
[[nodiscard]] std::optional<NodeMessage> decode_node_message(std::string_view frame);
[[nodiscard]] std::optional<BrokerMessage> decode_broker_message(std::string_view frame);

}  // namespace wipecast::detail
