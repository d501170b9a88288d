#include <algorithm>

#include "base/fail.hpp"
#include "iceberg/avro/container.hpp"
#include "iceberg/metadata/locations.hpp"
#include "iceberg/metadata/schema_json.hpp"
#include "iceberg/metadata/types.hpp"
#include "iceberg/write/commit.hpp"
#include "iceberg/write/new_files.hpp"
#include "table/json.hpp"
#include "table/objects.hpp"
#include "table/unique.hpp"

// Committing manifests that the caller brings. They may have been written for another table, or
// committed before, so they are read first.
namespace marquet::iceberg {
namespace {

Operation operation_of(const std::vector<ManifestFile>& staged) {
  const auto adds = [&](ManifestContent content) {
    return std::ranges::any_of(staged, [&](const ManifestFile& manifest) {
      return manifest.content == content && manifest.added_files != 0;
    });
  };
  if (!adds(ManifestContent::deletes)) return Operation::append;
  return adds(ManifestContent::data) ? Operation::overwrite : Operation::remove;
}

/// Checks manifests from the caller, and gives the id of their snapshot: the one that they were
/// written for, or else one that any other commit of the same manifests gets too.
std::int64_t check_staged(const std::vector<ManifestFile>& manifests, const TableMetadata& table) {
  std::optional<std::int64_t> snapshot_id;
  std::set<std::string_view> paths;
  for (const ManifestFile& manifest : manifests) {
    const char* fault = nullptr;
    if (!snapshot_id) snapshot_id = manifest.added_snapshot_id;
    if (manifest.added_snapshot_id && manifest.added_snapshot_id != snapshot_id) {
      fault = "it was written for another snapshot than the rest";
    }
    if (manifest.existing_files != 0 || manifest.deleted_files != 0 || manifest.sequence_number) {
      fault = "only a new manifest of added files can be committed";
    }
    if (manifest.partitions.size() != table.spec(manifest.partition_spec_id).fields.size()) {
      fault = "it was not written with the table's partition spec";
    }
    if (manifest.length <= 0 || absolute_location(manifest.path) != manifest.path) {
      fault = "it needs a length and a full path";
    }
    if (!paths.insert(manifest.path).second) fault = "it is given twice";
    if (fault != nullptr)
      fail(ErrorKind::invalid_argument, "manifest {}: {}", quote(manifest.path), fault);
  }
  if (snapshot_id) return *snapshot_id;
  std::string lines;
  for (const std::string_view path : paths) lines.append(path) += '\n';
  return paths.empty() ? random_id() : id_of_text(lines);
}

/// Tells whether a manifest's field ids mean what they do in a table, which must outlive it.
class LayoutCheck {
 public:
  explicit LayoutCheck(const TableMetadata& table) : table_(table) {
    for (const TableSchema& schema : table.schemas) note(schema.columns.fields, 0);
  }

  void check(const ManifestFile& manifest, const Properties& header) {
    const auto schema = header.find("schema");
    if (schema != header.end() && schema->second != last_schema_) {
      check_fields(parse_table_schema(parse_json(schema->second)).columns.fields, 0);
      last_schema_ = schema->second;
    }
    const auto spec = header.find("partition-spec");
    const auto is_same = [](const PartitionField& left, const PartitionField& right) {
      return left.source_id == right.source_id && left.field_id == right.field_id &&
             to_string(left.transform) == to_string(right.transform);
    };
    if (spec != header.end() &&
        !std::ranges::equal(parse_partition_fields(parse_json(spec->second)),
                            table_.spec(manifest.partition_spec_id).fields, is_same)) {
      fail(ErrorKind::invalid_argument, "it was not written with the table's partition spec");
    }
  }

 private:
  struct Known {
    const Field* field = nullptr;
    std::int32_t parent_id = 0;
  };

  void note(const std::vector<Field>& fields, std::int32_t parent_id) {
    for (const Field& field : fields) {
      known_[*field.field_id].push_back({&field, parent_id});
      note(members_of(field.type), *field.field_id);
    }
  }

  void check_fields(const std::vector<Field>& fields, std::int32_t parent_id) {
    for (const Field& field : fields) {
      const auto is_it = [&](const Known& known) {
        const DataType& type = known.field->type;
        return known.parent_id == parent_id && known.field->name == field.name &&
               (type.is_nested() ? type.id == field.type.id : is_promotable(field.type, type));
      };
      if (std::ranges::none_of(known_[*field.field_id], is_it)) {
        fail(ErrorKind::invalid_argument,
             "it was written for another table: this one never had a column {} of that type with "
             "the id {} (stage the rows through this table)",
             quote(field.name), *field.field_id);
      }
      check_fields(members_of(field.type), *field.field_id);
    }
  }

  const TableMetadata& table_;
  std::map<std::int32_t, std::vector<Known>> known_;  // Every version of each field.
  std::string last_schema_;
};

/// Upkeep takes staged files for orphans, once they are old enough.
void check_still_there(const SnapshotView& view, const std::vector<std::string>& locations) {
  const std::vector<bool> exist = objects_exist(*view.version().store, locations);
  for (std::size_t index = 0; index < locations.size(); ++index) {
    if (exist[index]) continue;
    fail(ErrorKind::not_found,
         "the staged file {} is gone, perhaps removed as an orphan (stage the rows again)",
         quote(locations[index]));
  }
}

/// Those of the table's manifests that can list a file of `staged`. What `stage` has written is in
/// none from before then, so the search does not grow with the table.
std::vector<ManifestFile> able_to_repeat(const std::vector<ManifestFile>& staged,
                                         std::vector<ManifestFile> current,
                                         const TableMetadata& table) {
  std::int64_t since = table.last_sequence_number;
  for (const ManifestFile& manifest : staged)
    since = std::min(since, staged_at(manifest.path, table).value_or(-1));
  std::erase_if(current,
                [&](const ManifestFile& manifest) { return manifest.sequence_number <= since; });
  return current;
}

/// `own` gets the locations of those that lie where upkeep removes files.
NewFiles staged_files(const SnapshotView& view, const std::vector<ManifestFile>& manifests,
                      std::vector<std::string>& own) {
  const OwnFolders folders(view.metadata());
  LayoutCheck layout(view.metadata());
  NewFiles files;
  view.for_each_manifest(manifests, [&](const ManifestFile& manifest, Buffer bytes) {
    try {
      layout.check(manifest, AvroContainer(bytes).metadata());
    } catch (const Error& error) {
      throw error.within("manifest " + quote(manifest.path));
    }
    view.for_each_entry(manifest, std::move(bytes),
                        [&](const ManifestFile&, const ManifestEntry& entry) {
                          files.add(entry.file);
                          if (folders.hold(entry.file.path)) own.push_back(entry.file.path);
                        });
  });
  return files;
}

}  // namespace

Snapshot Table::commit(const std::vector<ManifestFile>& manifests, const CommitOptions& options) {
  const TableVersion base = state_->refresh();
  PendingSnapshot pending{.id = check_staged(manifests, *base.metadata),
                          .operation = operation_of(manifests),
                          .added = manifests,
                          .options = options,
                          .is_staged = true};
  // The same files may come in other manifests, or after the table has forgotten these.
  std::optional<NewFiles> files;
  std::vector<std::string> unchecked;
  pending.find_earlier = [&](const SnapshotView& view,
                             const std::vector<ManifestFile>& current) -> const Snapshot* {
    if (!files) files = staged_files(view, manifests, unchecked);
    const std::vector<NewFiles::Repeat> repeats =
        files->find_in(view, able_to_repeat(manifests, current, view.metadata()));
    if (repeats.empty()) {
      check_still_there(view, unchecked);
      unchecked.clear();
      return nullptr;
    }
    if (repeats.size() != files->size()) refuse_repeat(repeats.front());
    const Snapshot* earlier = view.metadata().find_snapshot(repeats.front().snapshot_id);
    return earlier != nullptr ? earlier : view.metadata().current_snapshot();
  };
  WrittenFiles none(base.store);
  return commit_snapshot(*state_, pending, none);
}

}  // namespace marquet::iceberg
