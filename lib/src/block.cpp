#include "lib/src/block.hpp"

#include <wipecast/error.hpp>
#include <wipecast/limits.hpp>

namespace wipecast::detail {

bool is_well_formed(std::string_view block, std::uint64_t count) {
    BlockReader reader(block);
    std::uint64_t found = 0;
    for (; reader.has_next(); ++found) reader.next();
    return reader.done() && found == count && count > 0;
}

void check_block(std::string_view block, std::uint64_t count) {
    if (block.size() > max_block_bytes) {
        throw InvalidInput("block is " + std::to_string(block.size()) + " bytes and the limit is " +
                           std::to_string(max_block_bytes));
    }
    BlockReader reader(block);
    std::uint64_t found = 0;
    for (; reader.has_next(); ++found) check_key(reader.next().key);
    if (!reader.done() || found != count || count == 0) {
        throw InvalidInput("block is not " + std::to_string(count) + " whole events, or is empty");
    }
}

}  // namespace wipecast::detail
