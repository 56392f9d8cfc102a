#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nats/nats.h>

namespace wipecast::bench {

inline void expect_ok(natsStatus status) {
    if (status != NATS_OK) throw std::runtime_error(std::string("NATS: ") + natsStatus_GetText(status));
}

template <auto Destroy>
struct Destroyer {
    void operator()(auto* handle) const { Destroy(handle); }
};
using NatsConnection = std::unique_ptr<natsConnection, Destroyer<natsConnection_Destroy>>;
using NatsSubscription = std::unique_ptr<natsSubscription, Destroyer<natsSubscription_Destroy>>;

/// Writes are gathered in a large buffer.
inline NatsConnection connect_to_nats(const std::string& address) {
    natsOptions* made = nullptr;
    expect_ok(natsOptions_Create(&made));
    const std::unique_ptr<natsOptions, Destroyer<natsOptions_Destroy>> options(made);
    expect_ok(natsOptions_SetURL(made, ("nats" + address.substr(address.find(':'))).c_str()));
    expect_ok(natsOptions_SetIOBufSize(made, 256 << 10));
    natsConnection* connection = nullptr;
    expect_ok(natsConnection_Connect(&connection, made));
    return NatsConnection(connection);
}

using JetStream = std::unique_ptr<jsCtx, Destroyer<jsCtx_Destroy>>;

inline JetStream open_jetstream(const NatsConnection& connection) {
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = 30'000;
    jsCtx* made = nullptr;
    expect_ok(natsConnection_JetStream(&made, connection.get(), &options));
    return JetStream(made);
}

/// The stream "events", which keeps the subject "cube" in files.
inline void add_stream(const JetStream& jetstream) {
    const char* subject = "cube";
    jsStreamConfig stream;
    jsStreamConfig_Init(&stream);
    stream.Name = "events";
    stream.Subjects = &subject;
    stream.SubjectsLen = 1;
    stream.Storage = js_FileStorage;
    expect_ok(js_AddStream(nullptr, jetstream.get(), &stream, nullptr, nullptr));
}

inline std::string_view payload_of(const natsMsg* message) {
    return {natsMsg_GetData(message), static_cast<std::size_t>(natsMsg_GetDataLength(message))};
}

}  // namespace wipecast::bench
