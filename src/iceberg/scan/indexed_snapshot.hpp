#pragma once

#include <memory>
#include <string>
#include <vector>

#include "iceberg/scan/planning.hpp"
#include "key_index/read/lookup.hpp"

namespace marquet::iceberg {

// A table's key index also keeps a note of each manifest: its live files, without their metrics.
// Manifests never change, so a note is as true of an old snapshot as of a new one, and the manifest
// list says which count. A lookup skips a manifest if the index covers all its files, and plans the
// others as ever.

/// What an index knows a data file as.
key_index::FileId id_of(const LiveFile& file);

/// Entries inherit from the list, so the same manifest has another note in another commit.
std::string note_name(const ManifestFile& manifest);

/// The sequence number in such a name.
std::int64_t noted_sequence_number(const std::string& name);

/// A note has no room for a key of encryption, equality ids or the place of a vector.
bool fits_note(const LiveFile& live);

std::string save_note(const std::vector<LiveFile>& files);
std::vector<LiveFile> load_note(const std::string& body);

struct IndexedPlan {
  ScanPlan plan;
  std::shared_ptr<key_index::Lookup> lookup;  ///< Null if there is no index, or it is of no use.
};

/// As `plan_scan`, with what the table's index shows.
void plan_with_index(const SnapshotView& view,
                     const std::shared_ptr<const key_index::Columns>& columns,
                     const TaskQuery& query, const Call& call, const Callback<IndexedPlan>& done);

}  // namespace marquet::iceberg
