#pragma once

#include <memory>

#include "cache/store.hpp"
#include "delta/snapshot.hpp"
#include "scan/task.hpp"

namespace marquet::delta {

// A snapshot as tasks. Each is made once, with its partition values and its deletion vector.
// Statistics stay text until a read says which columns it tests.

/// For the snapshot's file `number`, which `file` opens. `vectors` keeps those that were read.
FileTask task_of(const Snapshot& snapshot, std::size_t number, LazyFile file,
                 const std::shared_ptr<Store>& store, const std::shared_ptr<CacheStore>& vectors);

/// Of the tasks that `finder` gives, which are from `task_of`, those that statistics allow.
std::shared_ptr<TaskFinder> pruned_by_statistics(std::shared_ptr<TaskFinder> finder,
                                                 SharedSnapshot snapshot);

}  // namespace marquet::delta
