// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debuginfod.hpp"

#include "base/error.hpp"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#include <cstdlib>
#include <mutex>

namespace cctrace {
namespace {

/// libdebuginfod is loaded on demand: it brings some thirty libraries that are slow to start.
class Client {
public:
    Client()
    {
        void* library = ::dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);
        if (library == nullptr) {
            warn("DEBUGINFOD_URLS is set, but " DEBUGINFOD_SONAME
                 " is missing; install libdebuginfod1");
            return;
        }
        const auto begin =
            reinterpret_cast<decltype(&debuginfod_begin)>(::dlsym(library, "debuginfod_begin"));
        find_ = reinterpret_cast<decltype(find_)>(::dlsym(library, "debuginfod_find_debuginfo"));
        if (begin != nullptr && find_ != nullptr)
            client_ = begin();
    }

    UniqueFd find(const std::string& build_id)
    {
        if (client_ == nullptr)
            return {};
        const std::lock_guard lock(mutex_);
        // A length of zero says that the id is in hexadecimal.
        return UniqueFd(
            find_(client_, reinterpret_cast<const unsigned char*>(build_id.c_str()), 0, nullptr));
    }

private:
    std::mutex mutex_;
    debuginfod_client* client_ = nullptr; ///< keeps its connections until the process ends
    decltype(&debuginfod_find_debuginfo) find_ = nullptr;
};

} // namespace

UniqueFd ask_debuginfod(const std::string& build_id)
{
    const char* servers = std::getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (servers == nullptr || *servers == '\0')
        return {};
    static Client client;
    return client.find(build_id);
}

} // namespace cctrace
