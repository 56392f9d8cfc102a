#pragma once

#include <wipecast/broadcaster.hpp>
#include <wipecast/cache.hpp>
#include <wipecast/error.hpp>
#include <wipecast/keys.hpp>
#include <wipecast/limits.hpp>
#include <wipecast/source.hpp>
#include <wipecast/text.hpp>
