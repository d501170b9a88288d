// `Scan` is bound as itself: a function that returns one gives what `marquet.Scan` wraps.

#include "marquet/scan.hpp"

#include "mailbox.hpp"
#include "options.hpp"
#include "rows.hpp"
#include "tables.hpp"
#include "values.hpp"

namespace marquet::python {
namespace {

/// One run of a scan, which stays in the process that started it.
class Run final : public BatchReader {
 public:
  explicit Run(std::unique_ptr<ScanReader> reader) : reader_(std::move(reader)) {}
  Run(Run&&) = default;
  ~Run() override { close(); }

  const Schema& schema() const override { return *schema_; }
  const std::shared_ptr<const Schema>& shared_schema() const { return schema_; }
  std::optional<Batch> next() override { return reader().next(); }

  ScanReader& reader() {
    if (generation_ != process_generation()) {
      throw Error(ErrorKind::closed, "the scan was started before a fork: start it again");
    }
    if (!reader_) throw Error(ErrorKind::closed, "the scan was closed");
    return *reader_;
  }

  void close() {
    // Its locks may have been held at the fork, by threads that the child lacks.
    if (generation_ != process_generation()) std::ignore = reader_.release();
    reader_.reset();
  }

 private:
  std::unique_ptr<ScanReader> reader_;
  std::shared_ptr<const Schema> schema_ = std::make_shared<const Schema>(reader_->schema());
  std::uint64_t generation_ = process_generation();
};

/// Reads some batches at once, so that an error among them is raised here as itself, and not by an
/// Arrow consumer as text.
class ReadAhead final : public BatchReader {
 public:
  ReadAhead(std::unique_ptr<BatchReader> reader, bool to_the_end) : reader_(std::move(reader)) {
    do {
      ahead_.push_back(reader_->next());
    } while (to_the_end && ahead_.back());
  }

  const Schema& schema() const override { return reader_->schema(); }

  std::optional<Batch> next() override {
    return position_ < ahead_.size() ? std::move(ahead_[position_++]) : reader_->next();
  }

 private:
  std::unique_ptr<BatchReader> reader_;
  std::vector<std::optional<Batch>> ahead_;
  std::size_t position_ = 0;
};

nb::object stream(const Scan& scan, nb::handle progress, bool to_the_end) {
  ProgressCallback callback = to_progress_callback(progress);
  return to_stream_capsule(blocking([&] {
    return std::make_unique<ReadAhead>(
        with_progress(std::make_unique<Run>(scan.start()), std::move(callback)), to_the_end);
  }));
}

auto batch_or_none(const Run& run) {
  return [schema = run.shared_schema()](std::optional<Batch> batch) -> nb::object {
    return batch ? from_batch(std::move(*batch), schema) : nb::none();
  };
}

void next_async(Run& run, const Mailbox& mailbox, nb::handle future) {
  auto done = mailbox.settling<std::optional<Batch>>(future, batch_or_none(run));
  blocking([&] { run.reader().next_async(std::move(done)); });
}

/// What a loop over batches in Python would give, which costs a third of a lookup from the cache.
nb::list all_rows(const Scan& scan) {
  std::unique_ptr<ScanReader> reader;
  const auto next = [&] {
    if (!reader) reader = scan.start();
    return reader->next();
  };
  nb::list rows;
  while (const std::optional<Batch> batch = blocking(next)) {
    rows.extend(rows_from_batch(*batch, scan.schema()));
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return rows;
}

const Registration scan_registration([](nb::module_& module) {
  nb::class_<Run>(module, "Run")
      .def("next",
           [](Run& run) { return batch_or_none(run)(blocking([&] { return run.next(); })); })
      .def("next_async", next_async)
      .def("close", &Run::close);
  nb::class_<Scan>(module, "Scan")
      .def("schema", [](const Scan& scan) { return from_schema(scan.schema()); })
      .def("start", [](const Scan& scan) { return blocking([&] { return Run(scan.start()); }); })
      .def("start_async",
           [](const Scan& scan, const Mailbox& mailbox) {
             return blocking([&] { return Run(scan.start_async(mailbox.caller())); });
           })
      .def("stream", stream, nb::arg("progress").none(), nb::arg("to_the_end"))
      .def("to_pylist", all_rows)
      .def("count", [](const Scan& scan) { return blocking([&] { return scan.count(); }); })
      .def("stats", [](const Scan& scan) { return from_stats(scan.stats()); })
      .def("cursor",
           [](const Scan& scan) {
             const std::optional<std::string> cursor = scan.cursor();
             return cursor ? from_text(*cursor) : nb::none();
           })
      .def("notes",
           [](const Scan& scan) {
             nb::list notes;
             for (const std::string& note : scan.notes()) notes.append(from_text(note));
             return notes;
           })
      .def("for_frame",
           [](const Scan& scan) { return scan.with_pandas_index(Scan::Purpose::frame); })
      .def("for_file",
           [](const Scan& scan, bool sorted) {
             return scan.with_pandas_index(sorted ? Scan::Purpose::sort : Scan::Purpose::copy);
           })
      .def("explain", [](const Scan& scan) { return from_text(scan.explain()); });
});

}  // namespace
}  // namespace marquet::python
