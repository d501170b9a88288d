#include "scan/inner_scan.hpp"

#include "scan/driver.hpp"
#include "scan/looking.hpp"

namespace marquet {

namespace {

using Use = std::shared_ptr<const std::function<void(const Batch&)>>;

void read_on(const std::shared_ptr<Driver<Batch>>& run, const Call& call, const Use& use,
             const Done& done) {
  const Done failed = [run, done](std::optional<Error> error) {
    run->stop(*error);
    done(std::move(error));
  };
  run->next(then<std::optional<Batch>>(call, failed, [=](const std::optional<Batch>& batch) {
    if (!batch) return done({});
    (*use)(without_dictionaries(*batch, run->query().schema));
    read_on(run, call, use, done);
  }));
}

}  // namespace

void scan_within(const Scan& scan, const Call& call, std::function<void(const Batch&)> use,
                 const Done& done) {
  Scan::Plan& plan = Scan::Plan::of(scan);
  const auto run = std::make_shared<Driver<Batch>>(plan.query, call);
  run->start(plan, pipeline_for);
  read_on(run, call, std::make_shared<Use::element_type>(std::move(use)), done);
}

}  // namespace marquet
