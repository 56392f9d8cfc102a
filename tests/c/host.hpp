#pragma once

#include <poll.h>

#include <list>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include <doctest/doctest.h>
#include <wipecast/wipecast.h>

#include "tests/support/broker_process.hpp"
#include "tests/support/wait.hpp"

namespace wipecast::test {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;
using Notice = Owned<const wipecast_notice>;

inline wipecast_text text(std::string_view view) { return {view.data(), view.size()}; }
inline std::string string(wipecast_text given) { return {given.data, given.size}; }
inline void ok(wipecast_code code) { REQUIRE_MESSAGE(code == WIPECAST_OK, string(wipecast_last_error())); }

inline Owned<wipecast_options> new_options() {
    wipecast_options* options = nullptr;
    ok(wipecast_options_new(&options));
    return {options, wipecast_options_free};
}

inline Owned<wipecast_lookup> look_up(wipecast_cache* cache, std::string_view key, std::int32_t expected_step) {
    wipecast_lookup* made = nullptr;
    ok(wipecast_cache_lookup(cache, text(key), WIPECAST_LOOKUP_ASYNC, 0, &made));
    Owned<wipecast_lookup> lookup(made, wipecast_lookup_free);
    std::int32_t step = 0;
    ok(wipecast_lookup_step(made, &step));
    REQUIRE(step == expected_step);
    return lookup;
}

inline wipecast_entry complete(wipecast_lookup* lookup, wipecast_value value) {
    ok(wipecast_lookup_put(lookup, 0, value, 0));
    ok(wipecast_lookup_complete(lookup));
    wipecast_entry entry{};
    wipecast_value error = 0;
    ok(wipecast_lookup_result(lookup, &entry, &error));
    return entry;
}

inline wipecast_entry store(wipecast_cache* cache, std::string_view key, wipecast_value value) {
    return complete(look_up(cache, key, WIPECAST_STEP_LOAD).get(), value);
}

inline bool hits(wipecast_cache* cache, wipecast_entry entry) {
    return wipecast_cache_hit(cache, entry.slot, entry.generation) == 1;
}

/// A node, served as an event loop would: only when its descriptor is readable.
class Host {
public:
    explicit Host(const std::string& broker) {
        const auto options = new_options();
        ok(wipecast_options_set_text(options.get(), "broker", text(broker)));
        ok(wipecast_node_new(options.get(), &node));
    }
    explicit Host(const wipecast_options* options) { ok(wipecast_node_new(options, &node)); }
    ~Host() { wipecast_node_free(node); }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;

    [[nodiscard]] Owned<wipecast_cache> cache(std::string_view entity,
                                              const wipecast_options* options = nullptr) const {
        wipecast_cache* made = nullptr;
        ok(wipecast_cache_new(node, text(entity), options, 1, &made));
        ok(wipecast_node_wait_fresh(node, patience.count()));
        return {made, wipecast_cache_free};
    }

    /// Its receipt comes as a notice with the tag 1.
    void announce(std::string_view entity, std::string_view key) const {
        wipecast_ticket* ticket = nullptr;
        ok(wipecast_node_announce(node, text(entity), WIPECAST_UPDATE, text(key), &ticket));
        ok(wipecast_ticket_on_done(ticket, 1));
        wipecast_ticket_free(ticket);
    }

    Notice next(std::int32_t kind) {
        while (true) {
            for (auto each = taken_.begin(); each != taken_.end(); ++each) {
                if ((*each)->kind != kind) continue;
                Notice notice = std::move(*each);
                taken_.erase(each);
                return notice;
            }
            pollfd item{wipecast_node_descriptor(node), POLLIN, 0};
            REQUIRE(poll(&item, 1, static_cast<int>(patience.count())) == 1);
            while (const wipecast_notice* notice = wipecast_node_take_notice(node, 0)) {
                taken_.emplace_back(notice, wipecast_notice_free);
            }
        }
    }

    [[nodiscard]] std::multiset<wipecast_value> freed() const {
        std::multiset<wipecast_value> values;
        for (wipecast_value value = 0; wipecast_node_take_freed(node, &value, 1) == 1;) values.insert(value);
        return values;
    }

    wipecast_node* node = nullptr;

private:
    std::list<Notice> taken_;
};

}  // namespace wipecast::test
