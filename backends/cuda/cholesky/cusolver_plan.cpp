// cuSOLVER may destroy the other triangle, and solves with failed factors too. So it works on copies, which also lets
// it take any layout; that moves as many bytes as saving and restoring the triangle would.
#include <algorithm>

#include "backends/common/cholesky/packing.hpp"
#include "backends/cuda/cholesky/staging_kernels.hpp"
#include "backends/cuda/implementations.hpp"
#include "backends/cuda/runtime/device.hpp"
#include "backends/cuda/runtime/solver.hpp"

namespace sheaf::impl::cuda {
namespace {

// The batched routines count in int, and so may their kernels.
constexpr int64_t kMostBatchedElements = INT32_MAX;
// A call for each matrix is chosen while the order is at least this many times the count.
constexpr int64_t kOrderForEachCall = 512;
constexpr int64_t kMostCalls = 4096;
// Before CUDA 12.1, trsmBatched fails with more right-hand sides than this.
constexpr int64_t kMostBatchedColumns = 524'280;

bool fits_batched(const CholeskyProblem& problem) {
  return capped_product(problem.order, std::max(problem.order, problem.rhs_count)) <= kMostBatchedElements;
}

// One chunk: everything but the vendor's calls.
class StagingPlan : public CholeskyPlan {
 public:
  void execute(const CholeskyOperands& operands, const Context& context) const override {
    const StagingArguments staged = staged_in(context.workspace, operands.info);
    pack_a_->execute(copy_operands(operands.a, staged.a), context);
    device_.launch_for(staged.count * staged.order, preparing_kernel(), staged, context.stream);
    if (problem_.factors()) factor(staged, context);
    const Kernel<StagingArguments> review = reviewing_kernel();
    const int threads = review.most_threads;
    device_.launch(review, {ceil_div(staged.count * kWarpThreads, threads), threads, threads * int{sizeof(int)}},
                   staged, context.stream);
    if (unpack_a_) unpack_a_->execute(copy_operands(staged.a, operands.a), context);
    if (!pack_b_) return;
    pack_b_->execute(copy_operands(operands.b, staged.b), context);
    if (staged.info != nullptr) pack_b_->execute(copy_operands(operands.b, staged.kept_b), context);
    solve(staged, reinterpret_cast<int32_t*>(context.workspace + status_offset_), context);
    unpack_b_->execute(copy_operands(staged.results, operands.b), context);
  }

 protected:
  StagingPlan(const CholeskyProblem& problem, const Planner& planner)
      : problem_(problem), device_(Device::of(planner)) {
    CholeskyProblem matrices = problem;
    if (problem.shares_matrix()) matrices.count = 1;
    const int64_t a_bytes = packed_bytes(problem, matrices.count, problem.order);
    const int64_t b_bytes = packed_bytes(problem, problem.count, problem.rhs_count);
    device_.require_memory(a_bytes + 2 * b_bytes);
    reserve_workspace(a_bytes);
    b_offset_ = reserve_workspace(b_bytes);
    kept_b_offset_ = reserve_workspace(b_bytes);
    for (int64_t& offset : pointer_offsets_) offset = reserve_workspace(problem.count * int64_t{sizeof(void*)});
    status_offset_ = reserve_workspace(sizeof(int32_t));

    const auto copy = [&](const CholeskyProblem& items, CholeskyPart part, BatchStrides from, BatchStrides to) {
      return plan_own_matrix(copy_problem(items, part, from, to), planner);
    };
    const BatchStrides a = packed_strides(matrices.count, problem.order, problem.order);
    pack_a_ = copy(matrices, CholeskyPart::triangle_of_a, problem.a, a);
    if (problem.stores_factor()) unpack_a_ = copy(matrices, CholeskyPart::triangle_of_a, a, problem.a);
    if (problem.rhs_count == 0) return;
    const BatchStrides b = packed_strides(problem.count, problem.order, problem.rhs_count);
    pack_b_ = copy(problem, CholeskyPart::b, problem.b, b);
    unpack_b_ = copy(problem, CholeskyPart::b, {0, b.row, b.col, true}, problem.b);
  }

  virtual void factor(const StagingArguments& staged, const Context& context) const = 0;
  virtual void solve(const StagingArguments& staged, int32_t* status, const Context& context) const = 0;

  DenseSystem system_of(const StagingArguments& staged, int64_t item) const {
    return {staged.type, staged.order, problem_.rhs_count, staged.a + item * staged.a_step,
            staged.b + item * staged.b_step};
  }

  // Calls `solve` with each system. Items that share a matrix are more right-hand sides of it.
  template <class Solve>
  void for_each_system(const StagingArguments& staged, const Solve& solve) const {
    const int64_t together = problem_.shares_matrix() ? staged.count : 1;
    for (int64_t item = 0; item < staged.count; item += together) {
      DenseSystem system = system_of(staged, item);
      system.rhs_count *= together;
      solve(system);
    }
  }

  const CholeskyProblem problem_;
  const Device& device_;

 private:
  StagingArguments staged_in(std::byte* workspace, int32_t* info) const {
    char* base = reinterpret_cast<char*>(workspace);
    const auto pointers = [&](int index) { return reinterpret_cast<void**>(base + pointer_offsets_[index]); };
    return {.type = problem_.type,
            .factors = problem_.factors(),
            .real_diagonal = problem_.diagonal == Diagonal::real,
            .count = problem_.count,
            .order = problem_.order,
            .a = base,
            .b = base + b_offset_,
            .kept_b = base + kept_b_offset_,
            .a_step = problem_.shares_matrix() ? 0 : packed_bytes(problem_, 1, problem_.order),
            .b_step = packed_bytes(problem_, 1, problem_.rhs_count),
            .a_pointers = pointers(0),
            .b_pointers = pointers(1),
            .results = pointers(2),
            .info = info};
  }

  PlanPtr<MatrixProblem> pack_a_, unpack_a_, pack_b_, unpack_b_;
  int64_t b_offset_ = 0, kept_b_offset_ = 0, status_offset_ = 0;
  std::array<int64_t, 3> pointer_offsets_{};
};

class BatchedPlan final : public StagingPlan {
 public:
  BatchedPlan(const CholeskyProblem& problem, const Planner& planner)
      : StagingPlan(problem, planner), solver_(problem.is_plain() ? &device_.solver() : nullptr) {
    // potrsBatched takes one right-hand side, and writes into A's other triangle, which items must then not share.
    if (problem.rhs_count == 0 || (problem.is_plain() && problem.rhs_count == 1 && !problem.shares_matrix())) return;
    blas_ = &device_.blas();
    blas_bytes_ = Blas::workspace_bytes(workspace_bytes());
    blas_offset_ = reserve_workspace(blas_bytes_);
  }

 private:
  DenseBatch batch_of(const StagingArguments& staged) const {
    return {staged.type,
            static_cast<int>(staged.count),
            static_cast<int>(staged.order),
            static_cast<int>(problem_.rhs_count),
            staged.a_pointers,
            staged.b_pointers};
  }

  void factor(const StagingArguments& staged, const Context& context) const override {
    solver_->factor_batched(batch_of(staged), staged.info, context.stream);
  }

  void solve(const StagingArguments& staged, int32_t* status, const Context& context) const override {
    if (blas_ == nullptr) return solver_->solve_batched(batch_of(staged), status, context.stream);
    const BlasLaunch launch{context.stream, context.workspace + blas_offset_, blas_bytes_};
    for (const bool backward : {false, true}) {
      if (problem_.task == (backward ? CholeskyTask::forward : CholeskyTask::backward)) continue;
      const Substitution form{backward, problem_.diagonal == Diagonal::unit};
      if (substitutes_in_batches()) {
        blas_->substitute(batch_of(staged), form, launch);
      } else {
        for_each_system(staged, [&](const DenseSystem& system) { blas_->substitute(system, form, launch); });
      }
    }
  }

  std::string details() const override {
    const char* solving = problem_.rhs_count == 0    ? ""
                          : blas_ == nullptr         ? "potrsBatched"
                          : substitutes_in_batches() ? "trsmBatched"
                                                     : "trsm";
    return text(problem_.factors() ? "potrfBatched" : "", problem_.factors() && problem_.rhs_count > 0 ? ", " : "",
                solving);
  }

  // Or else trsm takes one matrix after the other.
  bool substitutes_in_batches() const {
    return fits_batched(problem_) && problem_.rhs_count <= kMostBatchedColumns &&
           (problem_.is_plain() || problem_.order < kOrderForEachCall * problem_.count);
  }

  const Solver* solver_;  // A triangular solve does not load cuSOLVER.
  const Blas* blas_ = nullptr;
  int64_t blas_offset_ = 0, blas_bytes_ = 0;
};

class UnbatchedPlan final : public StagingPlan {
 public:
  UnbatchedPlan(const CholeskyProblem& problem, const Planner& planner)
      : StagingPlan(problem, planner), solver_(device_.solver()) {
    if (problem.factors()) sizes_ = solver_.factor_workspace({problem.type, problem.order});
    solver_offset_ = reserve_workspace(sizes_.device_bytes);
  }

  // cuSOLVER does not say that these routines can be captured, and they may allocate.
  void execute(const CholeskyOperands& operands, const Context& context) const override {
    device_.refuse_during_capture(context.stream, "cholesky.cusolver; name cholesky.cusolver_batched instead");
    StagingPlan::execute(operands, context);
  }

 private:
  void factor(const StagingArguments& staged, const Context& context) const override {
    for (int64_t item = 0; item < staged.count; ++item) {
      solver_.factor(system_of(staged, item), sizes_, context.workspace + solver_offset_, staged.info + item,
                     context.stream);
    }
  }

  void solve(const StagingArguments& staged, int32_t* status, const Context& context) const override {
    for_each_system(staged, [&](const DenseSystem& system) { solver_.solve(system, status, context.stream); });
  }

  const Solver& solver_;
  Solver::Workspace sizes_;
  int64_t solver_offset_ = 0;
};

int64_t item_bytes(const CholeskyProblem& problem) {
  return (problem.shares_matrix() ? 0 : packed_bytes(problem, 1, problem.order)) +
         2 * packed_bytes(problem, 1, problem.rhs_count);
}

template <class ChunkPlan>
Attempt<CholeskyProblem> plan_staged(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.shares_matrix() && problem.factors()) return Decline{"one matrix is factored for the whole batch"};
  const int64_t least_bytes = ceil_div(planner.backend().traits().chunk_bytes, kLargestVendorBatch);
  return plan_in_chunks<ChunkPlan>(problem, std::max(item_bytes(problem), least_bytes), planner);
}

}  // namespace

Attempt<CholeskyProblem> plan_cusolver(const CholeskyProblem& problem, const Planner& planner) {
  if (!problem.is_plain()) return kNotPlain;
  if (fits_batched(problem)) {
    if (problem.count > kMostCalls) return Decline{"there are too many matrices for a call each"};
    const int64_t at_once =
        std::clamp<int64_t>(planner.backend().traits().chunk_bytes / item_bytes(problem), 1, problem.count);
    if (!planner.named() && problem.order < kOrderForEachCall * at_once) return Decline{"the matrices are small"};
  }
  return plan_staged<UnbatchedPlan>(problem, planner);
}

Attempt<CholeskyProblem> plan_cusolver_batched(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.is_triangular_solve()) return plan_staged<BatchedPlan>(problem, planner);
  if (!problem.is_plain()) return kNotPlain;
  if (!fits_batched(problem)) return Decline{"a matrix has more elements than an int counts"};
  return plan_staged<BatchedPlan>(problem, planner);
}

}  // namespace sheaf::impl::cuda
