/* A cache in C. For each line of stdin, a key, it prints the key's line of a price list; "!KEY" announces a change.
 * Usage: c_cache BROKER PRICE_FILE */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <wipecast/wipecast.h>

static wipecast_text text(const char* string) { return (wipecast_text){string, strlen(string)}; }

static void check(wipecast_code code) {
    if (code == WIPECAST_OK) return;
    fprintf(stderr, "c_cache: %s (%s)\n", wipecast_last_error().data, wipecast_code_name(code));
    exit(1);
}

/* Our number for a value is its address. */
static char* address_of(wipecast_value value) { return (char*)(uintptr_t)value; } /* NOLINT(*-int-to-ptr) */

/* Your database query: the line that begins with the key, or null. */
static char* load(const char* path, const char* key) {
    char line[256];
    char* found = NULL;
    FILE* file = fopen(path, "r");
    if (file == NULL) return NULL;
    while (found == NULL && fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, key, strlen(key)) == 0 && line[strlen(key)] == ' ') found = strdup(line);
    }
    fclose(file);
    return found;
}

static void show(wipecast_cache* prices, const char* path, const char* key) {
    const char* source = "cache";
    wipecast_lookup* lookup = NULL;
    int32_t step = 0;
    check(wipecast_cache_lookup(prices, text(key), WIPECAST_LOOKUP_BLOCKING, 0, &lookup));
    while (check(wipecast_lookup_step(lookup, &step)), step != WIPECAST_STEP_DONE) {
        if (step == WIPECAST_STEP_WAIT) {
            wipecast_lookup_wait(lookup, -1);
            continue;
        }
        source = "file";
        check(wipecast_lookup_put(lookup, 0, (uintptr_t)load(path, key), 0));
        check(wipecast_lookup_complete(lookup));
    }
    wipecast_entry entry;
    wipecast_value error = 0;
    check(wipecast_lookup_result(lookup, &entry, &error));
    printf("%s, from the %s\n", entry.value != 0 ? address_of(entry.value) : "nothing", source);
    wipecast_lookup_free(lookup);
}

static void announce(wipecast_node* node, const char* key) {
    wipecast_ticket* ticket = NULL;
    const wipecast_receipt* receipt = NULL;
    check(wipecast_node_announce(node, text("price"), WIPECAST_UPDATE, text(key), &ticket));
    check(wipecast_ticket_wait(ticket, 10000, &receipt));
    puts(receipt->state == WIPECAST_RECEIPT_SETTLED ? "settled" : "not settled");
    wipecast_receipt_free(receipt);
    wipecast_ticket_free(ticket);
}

/* An event loop would do this whenever wipecast_node_descriptor is readable. */
static void serve_queue(wipecast_node* node) {
    for (const wipecast_notice* notice; (notice = wipecast_node_take_notice(node, 0)) != NULL;) {
        if (notice->kind == WIPECAST_NOTICE_DIAGNOSTIC) fprintf(stderr, "c_cache: %s\n", notice->message.data);
        wipecast_notice_free(notice);
    }
    for (wipecast_value value; wipecast_node_take_freed(node, &value, 1) != 0;) free(address_of(value));
}

int main(int argc, char** argv) {
    if (argc != 3) {
        fputs("usage: c_cache BROKER PRICE_FILE\n", stderr);
        return 2;
    }
    wipecast_options* options = NULL;
    wipecast_node* node = NULL;
    wipecast_cache* prices = NULL;
    check(wipecast_options_new(&options));
    check(wipecast_options_set_text(options, "broker", text(argv[1])));
    check(wipecast_node_new(options, &node));
    wipecast_options_free(options);
    check(wipecast_cache_new(node, text("price"), NULL, 1, &prices));
    if (wipecast_node_wait_fresh(node, 10000) != WIPECAST_OK)
        fputs("c_cache: not fresh, so every read loads\n", stderr);

    for (char line[256]; fgets(line, sizeof line, stdin) != NULL; fflush(stdout)) {
        line[strcspn(line, "\n")] = '\0';
        line[0] == '!' ? announce(node, line + 1) : show(prices, argv[2], line);
        serve_queue(node);
    }
    wipecast_cache_free(prices);
    serve_queue(node);
    wipecast_node_free(node);
    return 0;
}
