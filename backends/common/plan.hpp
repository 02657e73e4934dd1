#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "backends/common/arithmetic.hpp"

namespace sheaf::impl {

// SHEAF_WORKSPACE_ALIGNMENT. Kernels do without sheaf.h, so that a new call does not rebuild them.
inline constexpr int64_t kWorkspaceAlignment = 256;

struct Upcoming;

// Where one execution runs. The workspace is aligned to kWorkspaceAlignment and holds anything.
struct Context {
  void* stream = nullptr;
  std::byte* workspace = nullptr;
  const Upcoming* upcoming = nullptr;  // a hint, which any plan may ignore

  Context from(int64_t workspace_offset) const { return {stream, workspace + workspace_offset}; }
  Context before(const Upcoming& next) const { return {stream, workspace, &next}; }
};

// How far apart threads keep workspaces of this size. A core's prefetchers run well past the end of a block, and would
// take the first lines of the next from their owner again and again; the gap is never touched.
inline int64_t thread_pitch(int64_t bytes, int threads) {
  constexpr int64_t kGapBytes = 64 << 10;
  return round_up(bytes, kWorkspaceAlignment) + (bytes > 0 && threads > 1 ? kGapBytes : 0);
}

class PlanBase {
 public:
  PlanBase() = default;
  PlanBase(const PlanBase&) = delete;
  PlanBase& operator=(const PlanBase&) = delete;
  virtual ~PlanBase() = default;

  int64_t workspace_bytes() const { return workspace_bytes_; }

  // If so, a pointer below complex alignment is given to a plan of the same problem without `complex_aligned`.
  bool needs_complex_alignment() const { return needs_complex_alignment_; }

  // "name(details)".
  std::string describe() const;

 protected:
  // The ISA, the tiling, the children. Called only when someone asks.
  virtual std::string details() const { return {}; }

  // Adds an aligned block to the workspace and returns its offset.
  int64_t reserve_workspace(int64_t bytes) {
    const int64_t offset = workspace_bytes_;
    workspace_bytes_ += round_up(bytes, kWorkspaceAlignment);
    return offset;
  }
  void require_complex_alignment() { needs_complex_alignment_ = true; }

 private:
  friend class Planner;
  friend struct PlanDeleter;

  const char* name_ = "";
  int64_t workspace_bytes_ = 0;
  bool needs_complex_alignment_ = false;
  bool on_heap_ = true;
};

// Solves one problem, which is never empty. Immutable: it may execute on many threads and streams at once.
template <class Problem>
class Plan : public PlanBase {
 public:
  virtual void execute(const typename Problem::Operands& operands, const Context& context) const = 0;
};

struct PlanDeleter {
  void operator()(const PlanBase* plan) const {
    if (plan->on_heap_) {
      delete plan;
    } else {
      plan->~PlanBase();
    }
  }
};

template <class Problem>
using PlanPtr = std::unique_ptr<Plan<Problem>, PlanDeleter>;

struct Decline {
  const char* reason;
};

// What trying to plan gives: a plan, or the reason why this implementation does not take the problem.
template <class Problem>
struct Attempt {
  template <class Derived>
  Attempt(std::unique_ptr<Derived, PlanDeleter> made) : plan(std::move(made)) {}
  Attempt(Decline decline) : reason(decline.reason) {}

  PlanPtr<Problem> plan;
  const char* reason = nullptr;
};

class Planner;

template <class Problem>
struct Implementation {
  const char* name;  // "operation.what", as users select it
  Attempt<Problem> (*try_plan)(const Problem& problem, const Planner& planner);
  bool composes = false;  // it only arranges child plans of its own operation
  // If it chooses between ways that a test or a benchmark may force: their names, "operation.what/way", and then null.
  const char* (*way_at)(int index) = nullptr;
};

}  // namespace sheaf::impl
