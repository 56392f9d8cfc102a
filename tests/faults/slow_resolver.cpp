// A getaddrinfo for LD_PRELOAD that asks no name server. It passes numeric addresses on, and knows no name.
// For "slow.invalid" it first sleeps until the file SLOW_RESOLVER_GATE exists, and then for SLOW_RESOLVER_SECONDS.

#include <dlfcn.h>
#include <netdb.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* req, addrinfo** pai) {
    if (name != nullptr && std::strcmp(name, "slow.invalid") == 0) {
        const char* gate = std::getenv("SLOW_RESOLVER_GATE");
        const char* seconds = std::getenv("SLOW_RESOLVER_SECONDS");
        if (gate == nullptr || seconds == nullptr) std::abort();
        std::fputs("the lookup sleeps\n", stderr);
        while (::access(gate, F_OK) != 0) ::usleep(10'000);
        ::sleep(static_cast<unsigned>(std::strtoul(seconds, nullptr, 10)));
        std::fputs("the lookup wakes\n", stderr);
        return EAI_AGAIN;
    }
    addrinfo numeric = req != nullptr ? *req : addrinfo{};
    numeric.ai_flags |= AI_NUMERICHOST;
    return reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"))(name, service, &numeric, pai);
}
