// PostgreSQL's replication stream, as `follow` reads it. An input is a run of frames, each after a byte for its length.

#include <string>
#include <string_view>

#include <wipecast/limits.hpp>

#include "tests/fuzz/fuzzer.hpp"
#include "tools/sources/follow/pgoutput.hpp"
#include "tools/sources/follow/snapshot.hpp"
#include "tools/sources/follow/transactions.hpp"

namespace wipecast::fuzz {
namespace {

using sources::KeyType;

constexpr std::uint64_t reset_above = 4;

void check_released(sources::Transactions& transactions, const sources::Snapshot& snapshot) {
    for (const sources::Transaction& transaction : transactions.release(snapshot)) {
        require(snapshot.shows(transaction.xid), "only a visible transaction is released");
        // Two routes, two spellings, and an old and a new key.
        require(transaction.changes.size() <= 8 * reset_above, "a large transaction keeps no keys");
        for (const sources::KeyChange& change : transaction.changes) {
            require(refusal_of([&] { check_key(change.key); }).empty(), "a key is within its limits");
            require(!transaction.resets.contains(change.entity), "a reset stands for its entity's keys");
        }
    }
}

void read_stream(std::string_view input) {
    sources::Transactions transactions(reset_above);
    transactions.set_routes({{1, {{0, "id", KeyType::other}, {1, "code", KeyType::padded}}},
                             {2, {{0, "id", KeyType::inet}, {2, "code", KeyType::boolean}}}});
    while (!input.empty()) {
        // A copy, so that the sanitizer sees a read beyond the frame, or after it.
        const std::string frame(input.substr(1, static_cast<std::uint8_t>(input.front())));
        input.remove_prefix(1 + frame.size());
        if (frame.empty()) transactions.distrust(0);
        refusal_of([&] { transactions.take(sources::pgoutput::decode(frame).message); });
    }
    check_released(transactions, sources::Snapshot("10:20:10,14"));
    // Every id is before one of these two.
    check_released(transactions, sources::Snapshot("0:0:"));
    check_released(transactions, sources::Snapshot("2147483648:2147483648:"));
    require(transactions.held() == 0 && transactions.held_bytes() == 0, "nothing is held once all is visible");
}

}  // namespace
}  // namespace wipecast::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view input = wipecast::fuzz::as_text(data, size);
    wipecast::fuzz::read_stream(input);
    wipecast::fuzz::refusal_of([&] { static_cast<void>(wipecast::sources::Snapshot(input)); });
    return 0;
}
