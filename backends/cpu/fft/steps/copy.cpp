#include "backends/cpu/fft/steps/copy.hpp"
#include "backends/common/matrix/problem.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// A matrix plan has one count, so a short block is copied in pieces whose counts are powers of two.
class Move final : public Step {
 public:
  Move(const Planner& planner, MatrixProblem copy, const Loop& items, double scale) : items_(items), scale_{scale, 0} {
    for (int64_t count = items.count; count > 0; count = static_cast<int64_t>(std::bit_floor<uint64_t>(count - 1))) {
      copy.axes[0].length = count;
      MatrixProblem piece = copy;
      piece.normalize();
      pieces_.push_back({count, planner.plan_child(piece)});
      scratch_bytes = std::max(scratch_bytes, pieces_.back().plan->workspace_bytes());
    }
    label = "copy";
  }

  void run(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const override {
    int64_t done = 0;
    for (auto piece = pieces_.begin(); done < count; ++piece) {
      if (piece->count > count - done) continue;
      piece->plan->execute(copy_operands(in + done * items_.in_step, out + done * items_.out_step, scale_),
                           {nullptr, scratch.memory});
      done += piece->count;
    }
  }

 private:
  struct Piece {
    int64_t count;
    PlanPtr<MatrixProblem> plan;
  };

  Loop items_;
  sheaf_scalar scale_;
  std::vector<Piece> pieces_;
};

}  // namespace

StepPtr plan_copy(Builder& builder, const Loop& items, const std::vector<Loop>& within, ElementType from,
                  ElementType to, int threads, double scale, bool conjugate) {
  MatrixProblem copy;
  copy.sources.push_back({.type = from, .conjugate = conjugate});
  copy.out_type = to;
  const auto add = [&](const Loop& loop) {
    copy.axes.push_back({loop.count, loop.out_step / to.bytes(), {loop.in_step / from.bytes(), 0}});
  };
  add(items);
  for (const Loop& loop : within) add(loop);
  return std::make_unique<Move>(builder.planner.with_threads(threads), copy, items, scale);
}

}  // namespace sheaf::impl::cpu::fft
