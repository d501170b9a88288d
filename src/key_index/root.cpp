#include "key_index/root.hpp"

#include <algorithm>

#include "key_index/pieces.hpp"
#include "key_index/saved.hpp"

namespace marquet::key_index {
namespace {

constexpr std::string_view run_extension = ".run";
constexpr std::size_t run_id_digits = 16;

}  // namespace

template <typename Archive>
void describe(Archive& archive, RunEntry& run) {
  archive(run.id, run.version, run.rows, run.types, run.shape.homes, run.shape.window,
          run.shape.value_bits);
  archive(run.lists.length, run.blocks.length, run.maps.length, run.contents.length,
          run.copy_of_contents);
  if constexpr (Archive::loads) {
    std::uint64_t offset = run_header_bytes;
    for (ByteRange* section : {&run.lists, &run.blocks, &run.maps, &run.contents}) {
      archive.require(section->length <= largest_value);
      section->offset = std::exchange(offset, offset + section->length);
    }
    archive.require(run.rows >= 0 && std::cmp_less_equal(run.rows, largest_value) &&
                    run.shape.fits(run.blocks.length));
  }
}

void describe(auto& archive, Root& root) {
  archive(root.table_uuid, root.source, root.keys, root.runs, root.landmarks);
}

std::string RunEntry::name() const { return fmt::format("{:016x}{}", id, run_extension); }

bool is_run_name(std::string_view name) {
  return name.size() == run_id_digits + run_extension.size() && name.ends_with(run_extension) &&
         name.find_first_not_of("0123456789abcdef") == run_id_digits;
}

Buffer save_root(const Root& root) { return save_blob("MQKI", root); }
Root load_root(ByteSpan bytes) { return load_blob<Root>("MQKI", bytes, "its root"); }

Buffer save_entry(const RunEntry& entry) { return save_blob("MQKE", entry); }
RunEntry load_entry(ByteSpan bytes) {
  return load_blob<RunEntry>("MQKE", bytes, "the result of a task");
}

}  // namespace marquet::key_index
