#pragma once

#include <any>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/async/join.hpp"
#include "cache/shared_call.hpp"
#include "cache/store.hpp"

namespace marquet {

// Callers that miss the same thing together share one fetch of it.
//
// A *flight* is one thing on its way. A caller joins the flights that there are, and starts the
// rest of its things together on a `SharedCall`. A failure may come from the first caller's time
// limit, credentials or memory. So it is that caller's alone, and each of the others tries for
// itself. A load should look in its cache first, and fill it before it lands: then nobody who
// missed just as a flight landed fetches again.

struct FlightName {
  std::string name;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;

  auto operator<=>(const FlightName&) const = default;
};

/// How one caller came by a thing.
struct Arrival {
  bool is_own = true;  ///< Whether it started the flight.
  /// While the seat is kept, work may go on on the call. Both are null where nothing is shared.
  std::shared_ptr<SharedCall> call;
  std::shared_ptr<SharedCall::Seat> seat;
};

/// Some things that one caller lacks. Items are their places in `names`.
template <typename T>
struct Errand {
  /// Gives a value for each of some items, or one error for them all.
  using Land = std::function<void(std::span<const std::size_t> items, Result<std::vector<T>>)>;

  /// Only errands of one scope share, and it should be what keeps their results.
  std::shared_ptr<const void> scope;
  const void* means = nullptr;  ///< As for a `SharedCall`.
  std::vector<FlightName> names;
  /// Starts some items, in order, and lands each once. It may throw.
  std::function<void(const std::vector<std::size_t>& items, const Call&, const Land&)> load;
  /// Called once for each item, under the rules of `Callback`.
  std::function<void(std::size_t item, Result<T>, const Arrival&)> done;
};

/// Names in one scope must tell values of different types apart, which `type` does.
void run_errand(Errand<std::any> errand, const void* type, const Call& call);

template <typename T>
void run_errand(Errand<T> errand, const Call& call) {
  static char type = 0;
  const auto load = [load = std::move(errand.load)](const std::vector<std::size_t>& items,
                                                    const Call& shared,
                                                    const Errand<std::any>::Land& land) {
    load(items, shared, [land](std::span<const std::size_t> landed, Result<std::vector<T>> values) {
      land(landed, attempt([&] {
             std::vector<T>& all = values.value();
             return std::vector<std::any>(std::move_iterator(all.begin()),
                                          std::move_iterator(all.end()));
           }));
    });
  };
  const auto done = [done = std::move(errand.done)](std::size_t item, Result<std::any> value,
                                                    const Arrival& arrival) {
    done(item, attempt([&] { return std::any_cast<T>(std::move(value).value()); }), arrival);
  };
  run_errand({std::move(errand.scope), errand.means, std::move(errand.names), load, done}, &type,
             call);
}

/// A step that gives a value. It may throw in place of calling back.
template <typename T>
using Load = std::function<void(const Call&, const Callback<T>&)>;

/// An errand for one thing, which every caller of the scope reaches by the same means.
template <typename T>
void load_once(std::shared_ptr<const void> scope, FlightName name, const Call& call, Load<T> load,
               Callback<T> done) {
  const auto load_only = [load = std::move(load)](const std::vector<std::size_t>& items,
                                                  const Call& shared,
                                                  const typename Errand<T>::Land& land) {
    load(shared, [items, land](Result<T> value) {
      land(items, attempt([&] { return std::vector<T>(1, std::move(value).value()); }));
    });
  };
  const void* means = scope.get();
  run_errand<T>({std::move(scope),
                 means,
                 {std::move(name)},
                 load_only,
                 [done = std::move(done)](std::size_t, Result<T> value, const Arrival&) {
                   done(std::move(value));
                 }},
                call);
}

/// Likewise for a step that gives no value, of which the scope has one.
void load_once(std::shared_ptr<const void> scope, const Call& call,
               std::function<void(const Call&, const Done&)> load, Done done);

/// A value, and all that it keeps alive.
template <typename T>
struct Sized {
  T value;
  std::uint64_t bytes = 0;
};

/// What `store` has for `key`, or else what one `load` gives to all who ask meanwhile.
template <typename T>
void find_or_load(const std::shared_ptr<CacheStore>& store, const CacheKey& key, const Call& call,
                  Load<Sized<T>> load, Callback<std::shared_ptr<const T>> done) {
  using Kept = std::shared_ptr<const T>;
  if (Kept kept = store->find<T>(key)) return done(std::move(kept));
  const FlightName name{std::string(key.name), key.number};
  const auto load_and_keep = [store, name, load = std::move(load)](const Call& shared,
                                                                   const Callback<Kept>& land) {
    if (Kept kept = store->peek<T>({name.name, name.offset})) return land(std::move(kept));
    load(shared, [store, name, land](Result<Sized<T>> loaded) {
      land(attempt([&] {
        Sized<T>& fresh = loaded.value();
        return store->keep({name.name, name.offset}, std::move(fresh.value), fresh.bytes);
      }));
    });
  };
  load_once<Kept>(store, name, call, load_and_keep, std::move(done));
}

}  // namespace marquet
