#include "capi/blas/groups.hpp"

#include <numeric>
#include <unordered_map>
#include <utility>

#include "capi/blas/operands.hpp"

namespace sheaf::impl::blas {
namespace {

constexpr int64_t kMostMatrices = INT64_MAX / int64_t{sizeof(void*)};

struct KeyHash {
  size_t operator()(const GroupKey& key) const {
    uint64_t hash = 0;
    uint64_t multiplier = 1;
    for (const int64_t word : key) hash += static_cast<uint64_t>(word) * (multiplier *= 0x9e3779b97f4a7c15);
    return hash;
  }
};

// A WorkShare gives each worker an equal run of tasks, and balances with the ends of the runs. So buckets are dealt out
// like cards, the longest first.
std::vector<size_t> dealt_out(std::vector<size_t> buckets, std::span<const double> nanoseconds, size_t hands) {
  std::stable_sort(buckets.begin(), buckets.end(), [&](size_t a, size_t b) { return nanoseconds[a] > nanoseconds[b]; });
  std::vector<size_t> dealt;
  dealt.reserve(buckets.size());
  for (size_t hand = 0; hand < hands; ++hand) {
    for (size_t place = hand; place < buckets.size(); place += hands) dealt.push_back(buckets[place]);
  }
  return dealt;
}

}  // namespace

void check_group_arrays(int64_t group_count, std::initializer_list<GroupArray> arrays) {
  if (checked_size("group_count", group_count) == 0) return;
  for (const GroupArray& array : arrays) {
    if (array.entries == nullptr) refuse(array.name, " is null, but group_count is ", group_count);
  }
}

std::span<const int64_t> checked_group_sizes(int64_t group_count, const int64_t* group_size,
                                             std::initializer_list<GroupArray> other_arrays) {
  check_group_arrays(group_count, {{"group_size", group_size}});
  check_group_arrays(group_count, other_arrays);
  int64_t room = kMostMatrices;
  for (int64_t group = 0; group < group_count; ++group) {
    if (group_size[group] < 0 || group_size[group] > room) {
      refuse(
          "in group ", group, ", group_size is ", group_size[group],
          group_size[group] < 0 ? ", but must not be negative" : ", so the bytes of a pointer array overflow 64 bits");
    }
    room -= group_size[group];
  }
  return {group_size, static_cast<size_t>(group_count)};
}

Groups::Groups(const Backend& backend, std::span<const int64_t> sizes, FunctionRef<GroupKey(int64_t)> key_of)
    : backend_(backend), sizes_(sizes) {
  std::unordered_map<GroupKey, size_t, KeyHash> known;
  std::vector<int64_t> bucket_of(sizes.size());
  GroupKey previous{};
  size_t bucket = 0;
  bool in_order = true;
  for (int64_t group = 0; group < std::ssize(sizes); ++group) {
    const GroupKey key = key_of(group);
    if (group == 0 || key != previous) {
      bucket = backend.on_host() ? known.try_emplace(key, buckets_.size()).first->second : buckets_.size();
      in_order &= bucket == buckets_.size();
      if (bucket == buckets_.size()) buckets_.push_back({group, 0, 0});
      previous = key;
    }
    bucket_of[group] = static_cast<int64_t>(bucket);
    buckets_[bucket].count += sizes[group];
    matrix_count_ += sizes[group];
  }

  // Each bucket's start begins at its end, and falls by each of its groups.
  int64_t end = 0;
  for (Bucket& each : buckets_) each.start = end += each.count;
  for (size_t group = sizes.size(); group-- > 0;) bucket_of[group] = buckets_[bucket_of[group]].start -= sizes[group];
  if (!in_order) starts_ = std::move(bucket_of);
}

Schedule::Schedule(const Groups& groups, std::span<const double> nanoseconds, const Planner& planner)
    : backend_(groups.backend()), threads_(planner.threads()), alone_(nanoseconds.size(), true) {
  const int threads = threads_;
  if (threads == 1) return;
  const double share = std::accumulate(nanoseconds.begin(), nanoseconds.end(), 0.0) / threads;
  double shared_nanoseconds = 0;
  for (size_t bucket = 0; bucket < nanoseconds.size(); ++bucket) {
    // A long batch surely divides well among threads, and one matrix may not.
    const double most = share * (groups.buckets()[bucket].count >= 8 * threads ? 0.25 : 1.5);
    // Its plan makes a guess of its own, and would run alone on one thread if that came out too short.
    const bool surely_threaded = WorkShare(planner, {threads, nanoseconds[bucket] / 4}).workers() > 1;
    if (nanoseconds[bucket] > most && surely_threaded) continue;
    alone_[bucket] = false;
    shared_.push_back(bucket);
    shared_nanoseconds += nanoseconds[bucket];
  }
  share_ = WorkShare(planner, {std::ssize(shared_), shared_nanoseconds});
  shared_ = dealt_out(shared_, nanoseconds, share_.workers());
}

void Schedule::run(std::span<const int64_t> workspace_bytes, void* stream,
                   FunctionRef<void(size_t, const Context&)> execute) const {
  int64_t bytes_each = 0;
  for (const size_t bucket : shared_) bytes_each = std::max(bytes_each, workspace_bytes[bucket]);
  int64_t bytes = capped_product(bytes_each, share_.workers());
  for (const int64_t needed : workspace_bytes) bytes = std::max(bytes, needed);

  const auto run_all = [&](const Context& context) {
    for (size_t bucket = 0; bucket < alone_.size(); ++bucket) {
      if (alone_[bucket]) execute(bucket, context);
    }
    share_.run(std::ssize(shared_), [&](int64_t first, int64_t last, int worker) {
      for (int64_t turn = first; turn < last; ++turn) execute(shared_[turn], context.from(worker * bytes_each));
    });
  };
  if (bytes == 0) return run_all({stream, nullptr});
  with_own_workspace(backend_, stream, bytes, Workspace::freed, run_all);
}

}  // namespace sheaf::impl::blas
