#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <string>

#include "backends/common/execution.hpp"
#include "backends/common/planner.hpp"

namespace sheaf::impl {

// Each kind of sheaf_plan defines one of these, whose address tells it from the others.
struct OperationKind {
  const char* name;  // with its article, for messages
};

// What a sheaf_plan is: a checked request with the plans that serve it.
class Operation {
 public:
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;

  const OperationKind& kind() const { return *kind_; }
  bool is(const OperationKind& kind) const { return kind_ == &kind; }
  const std::shared_ptr<const Backend>& shared_backend() const { return backend_; }
  int64_t workspace_bytes() const { return workspace_bytes_; }
  const char* description() const { return description_.empty() ? "empty" : description_.c_str(); }

  // Null if this kind of plan has no such operand.
  virtual const ByteRange* operand_range(int32_t operand) const = 0;

 protected:
  Operation(const OperationKind& kind, std::shared_ptr<const Backend> backend, const Settings& settings)
      : kind_(&kind), backend_(std::move(backend)), settings_(settings) {}

  const Backend& backend() const { return *backend_; }
  Planner planner() const { return {*backend_, settings_}; }

  void cover_workspace_of(const PlanBase& plan) {
    backend_->require_memory(plan.workspace_bytes());
    workspace_bytes_ = std::max(workspace_bytes_, plan.workspace_bytes());
  }
  void mention(const char* label, const PlanBase& plan) {
    description_ += text(description_.empty() ? "" : "; ", label, plan.describe());
  }

 private:
  const OperationKind* kind_;
  std::shared_ptr<const Backend> backend_;
  Settings settings_;
  int64_t workspace_bytes_ = 0;
  std::string description_;
};

// Pointers and scalars arrive at execution and pick one variant of the problem: in place or not, which sources count.
// Those that the descriptor announces are planned at once, and the others when they first occur.
template <class Problem, int VariantCount>
class OperationOf : public Operation {
 public:
  ~OperationOf() override {
    for (std::atomic<Variant*>& slot : variants_) {
      const std::unique_ptr<Variant> variant(slot.load(std::memory_order_acquire));
      if (variant) forget_workspace(backend(), *variant->plan);
    }
  }

 protected:
  using Operation::Operation;

  const Plan<Problem>& prepare(int index, PlanPtr<Problem> plan) {
    cover_workspace_of(*plan);
    auto* variant = new Variant{std::move(plan), true};
    variants_[index].store(variant, std::memory_order_release);
    return *variant->plan;
  }

  bool needs_complex_alignment(int index) const {
    const Variant* variant = variants_[index].load(std::memory_order_acquire);
    return variant == nullptr || variant->plan->needs_complex_alignment();
  }

  template <class MakeProblem>
  void run(int index, const MakeProblem& make_problem, const typename Problem::Operands& operands,
           const Launch& launch) const {
    Variant* variant = variants_[index].load(std::memory_order_acquire);
    if (variant == nullptr || !variant->announced) {
      backend().refuse_during_capture(launch.context.stream,
                                      "unannounced overlap or a pointer below complex alignment");
      if (variant == nullptr) variant = plan_late(index, make_problem);
    }
    execute(backend(), *variant->plan, operands, launch, Workspace::kept);
  }

 private:
  struct Variant {
    PlanPtr<Problem> plan;
    bool announced;
  };

  // Racing threads each plan and one wins: a lock could be held across a fork.
  [[gnu::noinline]] Variant* plan_late(int index, FunctionRef<Problem()> make_problem) const {
    std::unique_ptr<Variant> made(new Variant{planner().plan_child(make_problem()), false});
    Variant* winner = nullptr;
    return variants_[index].compare_exchange_strong(winner, made.get(), std::memory_order_acq_rel) ? made.release()
                                                                                                   : winner;
  }

  mutable std::array<std::atomic<Variant*>, VariantCount> variants_{};
};

}  // namespace sheaf::impl
