#include "iceberg_values.hpp"
#include "marquet/iceberg/table.hpp"
#include "options.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

nb::tuple texts_as_tuple(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(from_text(text));
  return nb::tuple(list);
}

/// The fields of `UpkeepReport`, in order.
template <auto step>
nb::tuple run_upkeep(iceberg::Table& table, const nb::dict& keywords, nb::handle progress) {
  const auto options =
      to_options<iceberg::UpkeepOptions>(keywords, {.progress = to_progress_callback(progress)});
  const iceberg::UpkeepReport report = blocking([&] { return (table.*step)(options); });
  return nb::make_tuple(
      report.dry_run, report.files_rewritten, report.files_written, report.delete_files_dropped,
      report.manifests_rewritten, report.snapshots_expired, report.files_removed,
      report.orphans_removed, report.bytes_removed, texts_as_tuple(report.removed),
      texts_as_tuple(report.refs_expired), texts_as_tuple(report.held_by_refs),
      texts_as_tuple(report.originals), texts_as_tuple(report.notes), from_text(to_string(report)));
}

/// The fields of `TableFacts`, in order.
nb::tuple inspect_table(const iceberg::Table& table) {
  const iceberg::TableFacts facts = blocking([&] { return iceberg::inspect(table); });
  return nb::make_tuple(facts.rows ? nb::object(nb::int_(*facts.rows)) : nb::none(),
                        facts.data_files, facts.data_bytes, facts.delete_files, facts.manifests,
                        facts.snapshots, texts_as_tuple(facts.upkeep_due));
}

const Registration upkeep_registration([](nb::module_&) {
  using iceberg::Table;
  const auto any = nb::arg().none();
  iceberg_module()
      .def("rewrite_files", run_upkeep<&Table::rewrite_files>, any, any, any)
      .def("expire_snapshots", run_upkeep<&Table::expire_snapshots>, any, any, any)
      .def("remove_orphans", run_upkeep<&Table::remove_orphans>, any, any, any)
      .def("maintain", run_upkeep<&Table::maintain>, any, any, any)
      .def("inspect", inspect_table);
});

}  // namespace
}  // namespace marquet::python
