#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/common/execution.hpp"
#include "backends/common/planner.hpp"

namespace sheaf::impl::blas {

// All of a group's arguments but its size.
using GroupKey = std::array<int64_t, 11>;

// Groups with equal arguments run as one batch, which fills vector lanes that a group of one would leave empty.
struct Bucket {
  int64_t group;  // its first
  int64_t count;  // of matrices
  int64_t start;  // of its entries, in the buckets' order
};

// An argument with an entry for each group.
struct GroupArray {
  const char* name;
  const void* entries;
};

void check_group_arrays(int64_t group_count, std::initializer_list<GroupArray> arrays);
std::span<const int64_t> checked_group_sizes(int64_t group_count, const int64_t* group_size,
                                             std::initializer_list<GroupArray> other_arrays);

class Groups {
 public:
  // On a device, whose pointer arrays the host cannot read, only neighbours are merged.
  Groups(const Backend& backend, std::span<const int64_t> sizes, FunctionRef<GroupKey(int64_t group)> key_of);

  const Backend& backend() const { return backend_; }
  std::span<const Bucket> buckets() const { return buckets_; }
  int64_t matrix_count() const { return matrix_count_; }
  bool reorders() const { return !starts_.empty(); }

  // Calls visit(place in the caller's order, place in the buckets' order) for each matrix, if the two differ.
  template <class Visit>
  void for_each_move(Visit visit) const {
    int64_t given = 0;
    for (size_t group = 0; group < starts_.size(); ++group) {
      for (int64_t index = 0; index < sizes_[group]; ++index) visit(given++, starts_[group] + index);
    }
  }

  // Collects make(bucket) for each bucket. A failure names the group.
  template <class Make>
  auto map(const Make& make) const {
    std::vector<decltype(make(Bucket{}))> results;
    results.reserve(buckets_.size());
    try {
      for (const Bucket& bucket : buckets_) results.push_back(make(bucket));
    } catch (const Error& error) {
      fail(error.status(), "in group ", buckets_[results.size()].group, ", ", error.what());
    }
    return results;
  }

 private:
  const Backend& backend_;
  std::span<const int64_t> sizes_;
  std::vector<Bucket> buckets_;
  std::vector<int64_t> starts_;  // of each group, in the buckets' order; empty if that is the caller's
  int64_t matrix_count_ = 0;
};

// An argument with an entry for each matrix, in the buckets' order. It may be null.
template <class Entry>
class Entries {
 public:
  Entries(const Groups& groups, const char* name, const void* given)
      : groups_(groups), given_(static_cast<Entry*>(const_cast<void*>(given))) {
    if (given == nullptr || !groups.reorders()) return;
    check_pointer(groups.backend(), name, given, alignof(Entry));
    groups.backend().require_memory(capped_product(groups.matrix_count(), sizeof(Entry)));
    gathered_.resize(groups.matrix_count());
    groups.for_each_move([&](int64_t from, int64_t to) { gathered_[to] = given_[from]; });
  }

  Entry* of(const Bucket& bucket) {
    if (!gathered_.empty()) return gathered_.data() + bucket.start;
    return static_cast<Entry*>(advanced(given_, bucket.start * int64_t{sizeof(Entry)}));
  }

  void write_back() const {
    if (!gathered_.empty()) groups_.for_each_move([&](int64_t to, int64_t from) { given_[to] = gathered_[from]; });
  }

 private:
  const Groups& groups_;
  Entry* given_;
  std::vector<Entry> gathered_;
};

// Which buckets have all the threads to themselves, one after the other. The rest are shared out, a thread each.
class Schedule {
 public:
  // `nanoseconds` guesses each bucket's time on one thread.
  Schedule(const Groups& groups, std::span<const double> nanoseconds, const Planner& planner);

  int threads_for(size_t bucket) const { return alone_[bucket] ? threads_ : 1; }

  // Provides the workspaces before anything runs.
  void run(std::span<const int64_t> workspace_bytes, void* stream,
           FunctionRef<void(size_t bucket, const Context&)> execute) const;

 private:
  const Backend& backend_;
  int threads_;
  WorkShare share_;
  std::vector<bool> alone_;
  std::vector<size_t> shared_;
};

// Plans every bucket by plan_bucket(index, planner) before any runs, so that a failure changes nothing.
template <class PlanBucket>
void run_buckets(const Groups& groups, const Settings& settings, std::span<const double> nanoseconds, void* stream,
                 const PlanBucket& plan_bucket) {
  PlanArena arena;
  const Planner planner(groups.backend(), settings, &arena);
  const Schedule schedule(groups, nanoseconds, planner);
  std::vector<int64_t> workspace_bytes;
  const auto calls = groups.map([&](const Bucket&) {
    const size_t index = workspace_bytes.size();
    auto call = plan_bucket(index, planner.with_threads(schedule.threads_for(index)));
    workspace_bytes.push_back(call.plan ? call.plan->workspace_bytes() : 0);
    return call;
  });
  schedule.run(workspace_bytes, stream, [&](size_t bucket, const Context& context) {
    if (calls[bucket].plan) calls[bucket].plan->execute(calls[bucket].operands, context);
  });
}

}  // namespace sheaf::impl::blas
