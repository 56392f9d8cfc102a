#pragma once

// Data goes to stdout and all else to stderr. Every function is safe from any thread.

#include <cstdint>
#include <string>
#include <string_view>

#include <wipecast/diagnostic.hpp>

namespace wipecast::cli {

enum class Colour : std::uint8_t { none, bold, dim, red, green, yellow };

/// Turns a closed pipe from a signal into an error, and keeps sockets off descriptors 0 to 2. Call it first.
void prepare_console();

/// The text for stdout, coloured if that is a terminal and the user has not said otherwise.
[[nodiscard]] std::string paint(Colour colour, std::string_view text);

/// Writes to stdout. Returns false if its reader has gone. Errors: Unavailable, as when the disk is full.
bool print(std::string_view text);

// Each writes one line to stderr, made printable.
void report_note(std::string_view message);
void report_warning(std::string_view message);
void report_error(std::string_view message);
void report(const Diagnostic& diagnostic);

/// Replaces the progress line, which only a terminal gets. Any other output wipes it, as does empty text.
void show_progress(std::string_view text);

}  // namespace wipecast::cli
