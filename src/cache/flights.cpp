#include "cache/flights.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>
#include <numeric>

#include "base/process.hpp"

namespace marquet {

namespace {

using Items = std::vector<std::size_t>;

/// One errand. It lets go of its caller's state once every item is answered, since a flight that
/// others wait for may outlive it.
class Traveller {
 public:
  Traveller(Errand<std::any> errand, const void* type_tag, Call own_call)
      : type(type_tag),
        call(std::move(own_call)),
        is_answered_(errand.names.size()),
        unanswered_(errand.names.size()),
        errand_(std::make_shared<const Errand<std::any>>(std::move(errand))) {}

  /// Null once it is over.
  std::shared_ptr<const Errand<std::any>> errand() {
    const std::lock_guard lock(mutex_);
    return errand_;
  }

  /// Only an item's first answer counts.
  void answer(std::size_t item, Result<std::any> value, const Arrival& arrival = {}) {
    std::unique_lock lock(mutex_);
    if (is_answered_[item]) return;
    is_answered_[item] = true;
    const auto own = --unanswered_ == 0 ? std::exchange(errand_, nullptr) : errand_;
    lock.unlock();
    own->done(item, std::move(value), arrival);
  }

  void fail(const Items& items, const Error& error) {
    for (const std::size_t item : items) answer(item, error);
  }

  const void* const type;
  const Call call;
  std::shared_ptr<void> on_cancel;

 private:
  std::mutex mutex_;
  std::vector<bool> is_answered_;
  std::size_t unanswered_;
  std::shared_ptr<const Errand<std::any>> errand_;
};

struct Passenger {
  std::shared_ptr<Traveller> traveller;
  std::size_t item;
  std::shared_ptr<SharedCall::Seat> seat;
};

using FlightKey = std::tuple<std::uintptr_t, std::uintptr_t, FlightName>;  // With scope and type.

struct Flight {
  FlightKey key;
  std::shared_ptr<const void> scope;  // So that no other takes its address.
  std::shared_ptr<SharedCall> call;
  std::vector<Passenger> passengers;  // The first started it. Under the board's mutex.
};

/// The flights that one errand started together, by item.
using Departure = std::map<std::size_t, std::shared_ptr<Flight>>;

/// The flights of one process. A child of `fork` abandons its parent's, which nothing would land.
class Board {
 public:
  static Board& get() {
    static auto* const board = new PerProcess<Board>();
    return board->get();
  }

  /// Unless it `shares`, the traveller neither joins other flights nor lets others join its own.
  void book(const std::shared_ptr<Traveller>& traveller, const Items& items, bool shares) {
    const std::shared_ptr<const Errand<std::any>> errand = traveller->errand();
    if (!errand) return;
    if (const auto error = failure_of([&] { traveller->call.check(); }))
      return traveller->fail(items, *error);

    std::map<std::shared_ptr<SharedCall>, std::shared_ptr<SharedCall::Seat>> seats;
    const auto seat_on = [&](const std::shared_ptr<SharedCall>& shared) {
      std::shared_ptr<SharedCall::Seat>& seat = seats[shared];
      if (!seat) seat = shared->join(traveller->call, errand->means);
      return seat;
    };
    std::shared_ptr<SharedCall> own;
    Departure departure;
    std::unique_lock lock(mutex_);
    for (const std::size_t item : items) {
      FlightKey key(std::bit_cast<std::uintptr_t>(errand->scope.get()),
                    std::bit_cast<std::uintptr_t>(traveller->type), errand->names[item]);
      const auto found = shares ? flights_.find(key) : flights_.end();
      if (auto seat = found == flights_.end() ? nullptr : seat_on(found->second->call)) {
        found->second->passengers.push_back({traveller, item, std::move(seat)});
        continue;
      }
      if (!own) own = SharedCall::create(traveller->call, errand->means);
      const auto flight = std::make_shared<Flight>(
          Flight{key, errand->scope, own, {{traveller, item, seat_on(own)}}});
      departure.emplace(item, flight);
      if (shares) flights_[std::move(key)] = flight;
    }
    lock.unlock();
    for (const auto& [call, seat] : seats) {
      if (seat) seat->attend();
    }
    if (own) depart(*errand, own, std::move(departure));
  }

 private:
  void depart(const Errand<std::any>& errand, const std::shared_ptr<SharedCall>& call,
              Departure departure) {
    Items items;
    for (const auto& [item, flight] : departure) items.push_back(item);
    const Errand<std::any>::Land land =
        [this, call, flights = std::make_shared<const Departure>(std::move(departure))](
            std::span<const std::size_t> landed, Result<std::vector<std::any>> values) {
          call->settle();
          if (!values.ok()) return abort(*flights, landed, values.error());
          for (std::size_t at = 0; at < landed.size(); ++at)
            arrive(*flights->at(landed[at]), std::move(values.value()[at]));
        };
    if (const auto error = failure_of([&] { errand.load(items, call->call(), land); }))
      land(items, *error);
    call->settle();
  }

  /// There are no passengers the second time.
  std::vector<Passenger> close(Flight& flight) {
    const std::lock_guard lock(mutex_);
    const auto found = flights_.find(flight.key);
    if (found != flights_.end() && found->second.get() == &flight) flights_.erase(found);
    return std::exchange(flight.passengers, {});
  }

  void arrive(Flight& flight, std::any value) {
    const std::vector<Passenger> passengers = close(flight);
    for (const Passenger& each : passengers) {
      each.traveller->answer(each.item, attempt([&] {
                               return &each == &passengers.back() ? std::move(value) : value;
                             }),
                             {&each == &passengers.front(), flight.call, each.seat});
    }
  }

  void abort(const Departure& flights, std::span<const std::size_t> items, const Error& error) {
    std::map<std::shared_ptr<Traveller>, Items> retries;
    for (const std::size_t item : items) {
      Flight& flight = *flights.at(item);
      const bool is_given_up = flight.call->call().cancelled();
      const std::vector<Passenger> passengers = close(flight);
      for (const Passenger& each : passengers) {
        if (&each == &passengers.front() && !is_given_up) {
          each.traveller->answer(each.item, error);
        } else {
          retries[each.traveller].push_back(each.item);
        }
      }
    }
    for (auto& [traveller, own] : retries) {
      std::ranges::sort(own);
      book(traveller, own, false);
    }
  }

  std::mutex mutex_;
  std::map<FlightKey, std::shared_ptr<Flight>> flights_;
};

}  // namespace

void run_errand(Errand<std::any> errand, const void* type, const Call& call) {
  Items all(errand.names.size());
  std::iota(all.begin(), all.end(), 0);
  const auto traveller = std::make_shared<Traveller>(std::move(errand), type, call);
  traveller->on_cancel = call.on_cancel([weak = std::weak_ptr(traveller), all] {
    if (const auto cancelled = weak.lock())
      cancelled->fail(all, Error(ErrorKind::cancelled, "cancelled"));
  });
  Board::get().book(traveller, all, true);
}

void load_once(std::shared_ptr<const void> scope, const Call& call,
               std::function<void(const Call&, const Done&)> load, Done done) {
  using Nothing = std::monostate;
  load_once<Nothing>(
      std::move(scope), {}, call,
      [load = std::move(load)](const Call& shared, const Callback<Nothing>& land) {
        load(shared, then_here(failing(land), [land] { land(Nothing()); }));
      },
      [done = std::move(done)](Result<Nothing> result) {
        done(failure_of([&] { result.value(); }));
      });
}

}  // namespace marquet
