#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "backends/common/backend.hpp"

namespace sheaf::impl {

// What a handle was told, as it stood when a plan was asked for.
struct Settings {
  int threads = 1;
  int isa = 0;         // an index into BackendTraits::isas
  uint64_t named = 0;  // a bit for each of the backend's implementations, in the order of its lists
  int way = -1;        // the way that is forced on the named implementation which has ways
  bool reproducible = false;
  bool verbose = false;
  HostPool host_pool;
};

// Room on the stack for the plans of a call that plans, executes and forgets.
struct PlanArena {
  static constexpr size_t kAlignment = 64;
  alignas(kAlignment) std::byte bytes[4096];
  size_t used = 0;
};

// Walks a backend's lists, and is what an implementation plans with.
class Planner {
 public:
  Planner(const Backend& backend, const Settings& settings, PlanArena* arena = nullptr)
      : backend_(&backend), settings_(settings), arena_(arena) {}

  const Backend& backend() const { return *backend_; }
  int threads() const { return settings_.threads; }
  int isa() const { return settings_.isa; }
  const HostPool& host_pool() const { return settings_.host_pool; }

  // An item's bits may depend only on its values, its sizes, its type and the instruction set.
  bool reproducible() const { return settings_.reproducible; }

  // The caller asked for the implementation being tried: it takes whatever it can, also past its crossover.
  bool named() const { return named_; }

  // The way that the caller asked for, as an index for the implementation's `way_at`; or -1.
  int forced_way() const { return named_ ? settings_.way : -1; }

  // The plan executes once, so the time to make it counts as much as the time to run it.
  bool runs_once() const { return arena_ != nullptr; }

  Planner with_threads(int threads) const {
    Planner planner = *this;
    planner.settings_.threads = threads;
    return planner;
  }

  // The plan that a user asked for: by a named implementation if any is, or SHEAF_UNSUPPORTED.
  template <class Problem>
  PlanPtr<Problem> plan(const Problem& problem) const {
    return find(problem, Search::as_asked);
  }

  // Named implementations go first, then the rest.
  template <class Problem>
  PlanPtr<Problem> plan_child(const Problem& problem) const {
    return find(problem, Search::any);
  }

  // As plan_child, but by no implementation that composes; null if none takes the problem.
  template <class Problem>
  PlanPtr<Problem> try_direct_child(const Problem& problem) const {
    return find(problem, Search::direct);
  }

  template <class ConcretePlan, class... Arguments>
  std::unique_ptr<ConcretePlan, PlanDeleter> make(Arguments&&... arguments) const {
    static_assert(alignof(ConcretePlan) <= PlanArena::kAlignment);
    constexpr auto kBytes = static_cast<size_t>(round_up(sizeof(ConcretePlan), PlanArena::kAlignment));
    if (arena_ == nullptr || arena_->used + kBytes > sizeof arena_->bytes) {
      return {new ConcretePlan(std::forward<Arguments>(arguments)...), PlanDeleter{}};
    }
    void* place = arena_->bytes + std::exchange(arena_->used, arena_->used + kBytes);
    auto* plan = new (place) ConcretePlan(std::forward<Arguments>(arguments)...);
    plan->on_heap_ = false;
    return {plan, PlanDeleter{}};
  }

 private:
  enum class Search : uint8_t { as_asked, any, direct };

  template <class Problem>
  PlanPtr<Problem> find(const Problem& problem, Search search) const;

  template <class Problem>
  Attempt<Problem> offer(const Implementation<Problem>& implementation, const Problem& problem) const {
    if constexpr (requires { problem.has_extreme_scale(); }) {
      if (!implementation.composes && problem.has_extreme_scale())
        return Decline{"the scale is too small or too large"};
    }
    return implementation.try_plan(problem, *this);
  }

  static void report(const char* implementation, const PlanBase* plan, const char* reason);
  [[noreturn]] static void fail_to_plan(bool only_named, const char* reason);

  const Backend* backend_;
  Settings settings_;
  PlanArena* arena_;
  bool named_ = false;
};

template <class Problem>
[[gnu::noinline]] PlanPtr<Problem> Planner::find(const Problem& problem, Search search) const {
  const auto [list, first] = backend_->implementations<Problem>();
  const uint64_t named = settings_.named >> first & ((uint64_t{1} << list.size()) - 1);
  const char* reason = "";
  Planner trying = *this;
  // The named implementations have a round of their own, before the rest.
  for (trying.named_ = named != 0;; trying.named_ = false) {
    for (size_t index = 0; index < list.size(); ++index) {
      const Implementation<Problem>& implementation = list[index];
      const bool is_named = (named >> index & 1) != 0;
      if (is_named != trying.named_ || (search == Search::direct && implementation.composes)) continue;
      Attempt<Problem> attempt = trying.offer(implementation, problem);
      if (attempt.plan) attempt.plan->name_ = implementation.name;
      if (settings_.verbose) report(implementation.name, attempt.plan.get(), attempt.reason);
      if (attempt.plan) return std::move(attempt.plan);
      reason = attempt.reason;
    }
    if (!trying.named_ || search == Search::as_asked) break;
  }
  if (search != Search::direct) fail_to_plan(trying.named_, reason);
  return nullptr;
}

inline WorkShare::WorkShare(const Planner& planner, const Work& work) : tasks_(work.tasks) {
  if (planner.threads() > 1 && work.tasks > 1) terms_ = planner.backend().share(planner, work);
}

}  // namespace sheaf::impl
