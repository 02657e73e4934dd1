// The inverse of cholesky.blocked, from a given factor: X = L⁻ᴴ by backward substitutions, and then A⁻¹ = X·Xᴴ. X is
// upper triangular, and both steps skip its zeros, which saves two thirds of their work.

#include <algorithm>
#include <limits>
#include <string>

#include "backends/cpu/cholesky/blocked/kernel.hpp"
#include "backends/cpu/cholesky/core/traps.hpp"
#include "backends/cpu/cholesky/core/views.hpp"
#include "backends/cpu/cholesky/crossovers.hpp"
#include "backends/cpu/cholesky/implementations.hpp"
#include "backends/cpu/machine/conflicts.hpp"
#include "backends/cpu/product/schedules.hpp"

namespace sheaf::impl::cpu {
namespace {

// Writes the columns [first, last) of an identity matrix into a row-major X, or NaN for a matrix that has failed.
template <class T, bool Complex>
struct Identity {
  static void write(void* x, const CholeskyProblem& substitution, int64_t first, int64_t last, bool failed) {
    constexpr int kParts = Complex ? 2 : 1;
    const View<T> matrix = Batch<T, kParts>{x, substitution.b}.matrix(0);
    for (int64_t i = 0; i < substitution.order; ++i) {
      std::fill(matrix.at(i, first), matrix.at(i, last), failed ? std::numeric_limits<T>::quiet_NaN() : 0);
      if (!failed && i >= first && i < last) *matrix.at(i, i) = 1;
    }
  }
  static constexpr auto kEntry = write;
};

class BlockedInversePlan final : public CholeskyPlan {
 public:
  BlockedInversePlan(const CholeskyProblem& problem, const Planner& planner)
      : problem_(problem), kernel_(blocked_kernel(planner.isa(), problem.type)), isa_(planner.isa()) {
    const Machine& machine = machine_of(planner);
    const int64_t order = problem.order, bytes = problem.type.bytes();
    const BatchStrides x{0, CacheSets::spread(order * bytes) / bytes, 1};
    substitution_ = {problem.type, 1, order, order, {}, x, Factor::given, CholeskyTask::backward};
    gram_ = blocked_schedule({.type = problem.type,
                              .count = 1,
                              .rows = order,
                              .cols = order,
                              .depth = order,
                              .a = x,
                              .b = {0, x.col, x.row},
                              .c = {0, problem.b.row, problem.b.col},
                              .shape = problem.mirrors ? ProductShape::mirrored_c : ProductShape::lower_c,
                              .conjugate_b = problem.type.complex},
                             machine);
    gram_.schedule.has_upper_factor = true;

    strips_ = ceil_div(order, strip_width());
    by_strips_ = planner.threads() > problem.count && strips_ > problem.count;
    Work work = work_of(problem, machine, by_strips_ ? strips_ : problem.count);
    if (by_strips_) work.nanoseconds /= 2 * static_cast<double>(problem.count);
    share_ = {planner, work};

    const int64_t x_bytes = capped_product(order, x.row * bytes);
    const int64_t scratch_bytes =
        std::max(kernel_.task_scratch(substitution_) * machine.vector_bytes, blocked_scratch_bytes(gram_));
    x_pitch_ = by_strips_ ? 0 : thread_pitch(x_bytes, share_.workers());
    reserve_workspace(by_strips_ ? x_bytes : capped_product(share_.workers(), x_pitch_));
    scratch_pitch_ = thread_pitch(scratch_bytes, share_.workers());
    scratch_offset_ = reserve_workspace(share_.workers() * scratch_pitch_);
  }

  void execute(const CholeskyOperands& operands, const Context& context) const override {
    if (!by_strips_) {
      return share_.run([&](int64_t first, int64_t last, int worker) {
        for (int64_t index = first; index < last; ++index) {
          substitute(operands, index, 0, strips_, worker, context);
          multiply(operands, index, 0, strips_, worker, context);
        }
      });
    }
    for (int64_t index = 0; index < problem_.count; ++index) {
      share_.run(
          [&](int64_t first, int64_t last, int worker) { substitute(operands, index, first, last, worker, context); });
      share_.run(
          [&](int64_t first, int64_t last, int worker) { multiply(operands, index, first, last, worker, context); });
    }
  }

 private:
  // These strips of X's columns. Each is zero below its last column's diagonal, so it needs only L's leading rows.
  void substitute(const CholeskyOperands& operands, int64_t index, int64_t first, int64_t last, int worker,
                  const Context& context) const {
    const TrapsHeld held;
    const bool failed = operands.info != nullptr && operands.info[index] != 0;
    const OneMatrix l{item_of(operands.a, problem_.a, problem_.type, index), problem_.a.row, problem_.a.col};
    const CholeskyOperands x{nullptr, context.workspace + worker * x_pitch_, nullptr};
    CholeskyProblem leading = substitution_;
    Prefetcher idle;
    for (int64_t col = first * strip_width(); col < last * strip_width(); col += strip_width()) {
      leading.order = std::min(problem_.order, col + strip_width());
      entry_for<Identity>(problem_.type)(x.b, substitution_, col, leading.order, failed);
      if (!failed) kernel_.solve(l, {leading, x, col, leading.order, false}, scratch_of(worker, context), idle);
    }
  }

  // As many rows of the inverse.
  void multiply(const CholeskyOperands& operands, int64_t index, int64_t first, int64_t last, int worker,
                const Context& context) const {
    const TrapsHeld held;
    ProductSchedule part = gram_.schedule;
    part.first_row = first * strip_width();
    part.last_row = std::min(problem_.order, last * strip_width());
    const void* x = context.workspace + worker * x_pitch_;
    void* inverse = item_of(operands.b, problem_.b, problem_.type, index);
    product_kernel(gram_.isa, problem_.type)
        .blocked(part, {{1, 0}, {}, x, x, inverse, nullptr}, 0, 1, scratch_of(worker, context));
  }

  std::byte* scratch_of(int worker, const Context& context) const {
    return context.workspace + scratch_offset_ + worker * scratch_pitch_;
  }
  int64_t strip_width() const { return kernel_.strip_vectors * kernel_.vector_elements; }

  std::string details() const override { return describe_run(isa_, 1, share_.workers()); }

  CholeskyProblem problem_, substitution_;
  CostedSchedule gram_{};
  const BlockedKernel& kernel_;
  int isa_;
  int64_t strips_ = 0;
  bool by_strips_ = false;  // threads share out the strips of each matrix, since the matrices are too few
  WorkShare share_;
  int64_t x_pitch_ = 0, scratch_offset_ = 0, scratch_pitch_ = 0;
};

}  // namespace

Attempt<CholeskyProblem> plan_blocked_inverse(const CholeskyProblem& problem, const Planner& planner) {
  if (problem.factors() || problem.log_determinant) return Decline{"it inverts a given factor, and no more at once"};
  return planner.make<BlockedInversePlan>(problem, planner);
}

}  // namespace sheaf::impl::cpu
