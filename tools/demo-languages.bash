# shellcheck shell=bash
# The story that `tools/demo --languages` tells. That script sources this one, and has the functions that it calls.
# shellcheck disable=SC2154

heading "PostgreSQL has the products, and a broker guards their entity."
start_database
wipecast-broker --listen tcp://127.0.0.1:0 --http off --store memory --lease 1s --config broker.toml 2>broker.log &
await broker.log "listening on"
WIPECAST_BROKER=$(address_in broker.log)
export WIPECAST_BROKER
start_follower

heading "Four shops cache the table: node/examples/postgres_cache.cpp, and node/bindings/*/example/."
shops=(cpp python java js)
start_shop cpp postgres_cache "$WIPECAST_BROKER" shop-cpp "$url"
for shop in python java js; do start_shop "$shop" "price_$shop" "$WIPECAST_BROKER" "$url"; done
for shop in "${shops[@]}"; do ask_until "$shop" "tea costs 8 (cached)"; done

heading "One plain UPDATE, which nobody announces. After a sync, no shop has the old price."
sql "UPDATE products SET cents = 9 WHERE id = 'tea'"
show wipecast sync product
for shop in "${shops[@]}"; do expect_answer "$shop" "tea costs 9 (loaded)"; done

heading "Each now serves the new price from its own memory."
for shop in "${shops[@]}"; do ask_until "$shop" "tea costs 9 (cached)"; done
