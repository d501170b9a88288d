// Any bytes as the one commit of a Delta Lake table, down to its files' tasks and their bounds.
#include "delta/statistics.hpp"
#include "delta/tasks.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace marquet;
  using namespace marquet::delta;
  const std::string_view text = as_text({data, size});
  failure_of([&] { segment_of({{ObjectVersion{std::string(text), 1}}}, std::nullopt); });
  failure_of([&] {
    Actions actions;
    actions.add_lines(text);
    if (!actions.protocol || !actions.definition) return;
    Snapshot snapshot{.schema = TableSchema(*actions.protocol, *actions.definition)};
    std::vector<FieldPath> columns;
    for (std::size_t at = 0; at < snapshot.schema.columns.fields.size(); ++at) {
      columns.push_back({at});
      const DataType& type = snapshot.schema.columns.fields[at].type;
      if (type.id == TypeId::structure && !type.children.empty()) columns.push_back({at, 0});
    }
    JsonParser parser;
    for (const FileAction& file : actions.added) {
      snapshot.files = {std::make_shared<const FileAction>(file)};
      FileTask task = task_of(snapshot, 0, LazyFile(nullptr, {}), nullptr, nullptr);
      add_statistics(file.statistics, snapshot.schema, columns, parser, task);
      if (file.vector && file.vector->storage == "i") task.load_deletes(Call(), [](auto) {});
    }
  });
  return 0;
}
