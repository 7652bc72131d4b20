// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <list>
#include <unordered_map>

namespace cctrace {

/// Keeps a reader for each of the files that were used last. A recording can meet more files than
/// a process may have open, and the module opens any of them again when asked.
template <typename Reader>
class OpenFiles {
public:
    explicit OpenFiles(std::size_t capacity = default_capacity()) : capacity_(capacity) {}

    /// The file's reader, from `open()` if there is none. It lasts until the next call.
    template <typename Open>
    Reader& get(std::uint32_t id, Open&& open)
    {
        if (const auto found = index_.find(id); found != index_.end()) {
            readers_.splice(readers_.begin(), readers_, found->second);
            return found->second->second;
        }
        if (readers_.size() == capacity_) {
            index_.erase(readers_.back().first);
            readers_.pop_back();
        }
        readers_.emplace_front(id, open());
        index_[id] = readers_.begin();
        return readers_.front().second;
    }

    void erase(std::uint32_t id)
    {
        if (const auto entry = index_.extract(id))
            readers_.erase(entry.mapped());
    }

    [[nodiscard]] bool contains(std::uint32_t id) const { return index_.contains(id); }

private:
    /// There are a few of these caches, and a reader holds up to three descriptors.
    static std::size_t default_capacity()
    {
        rlimit descriptors{};
        ::getrlimit(RLIMIT_NOFILE, &descriptors);
        return std::clamp<std::size_t>(descriptors.rlim_cur / 16, 2, 256);
    }

    using List = std::list<std::pair<std::uint32_t, Reader>>;

    std::size_t capacity_;
    List readers_; ///< the last used first
    std::unordered_map<std::uint32_t, typename List::iterator> index_;
};

} // namespace cctrace
