#pragma once

#include <span>
#include <string>
#include <string_view>

#include <wipecast/guard.hpp>

// Each throws InvalidInput.
namespace wipecast::detail {

void check_source_name(std::string_view name);
void check_guardable(std::string_view entity);
void check_guard(const Guard& guard);
void check_guards(std::span<const Guard> guards);
void check_sync(std::span<const std::string> entities);

}  // namespace wipecast::detail
