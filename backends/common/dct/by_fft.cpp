#include "backends/common/dct/composed.hpp"
#include "backends/common/dct/recipe.hpp"
#include "backends/common/stages.hpp"

namespace sheaf::impl {
namespace {

// The FFT of one staged line, which is in place.
struct StagedLine {
  StagedLine(const DctRecipe& recipe, Real real) {
    fft.kind = recipe.kind;
    fft.precision = real;
    fft.overlap = Overlap::in_place;
    fft.axes.push_back({recipe.length, 0, 1, 1});
    fft.axes[0].in_extent = fft.padded_in_extent(0);
    const int bin_bytes = 2 * bytes_of(real);
    bytes = capped_product(staged_pitch(std::min(fft.axes[0].in_extent, fft.out_extent(0)), bin_bytes), bin_bytes);
  }

  FftProblem fft;
  int64_t bytes;  // from one line to the next
};

DctRecipe line_recipe(const DctProblem& problem) {
  return recipe_of(problem.axes[0].kind, problem.axes[0].length, problem.scale, problem.orthogonalize);
}

class DctStages final : public ComposedPlan<DctProblem> {
 public:
  DctStages(const DctProblem& problem, const Chunk& chunk, const Planner& planner) : items_(chunk.items) {
    const int scalar_bytes = bytes_of(problem.precision);
    DctRecipe recipe = line_recipe(problem);
    StagedLine staged(recipe, problem.precision);
    chunk.add_batch_axes(staged.fft, staged_side(staged.bytes / staged.fft.in_type().bytes()),
                         staged_side(staged.bytes / staged.fft.out_type().bytes()));
    fft_ = planner.plan_child(staged.fft);

    for (const LoopAxis& loop : chunk.loops) {
      if (loop.length == 1) continue;
      recipe.before.in_lines.add(loop.length, loop.step[kInStep] / scalar_bytes);
      recipe.after.out_lines.add(loop.length, loop.step[kOutStep] / scalar_bytes);
    }
    recipe.before.out_lines.add(items_, staged.bytes / scalar_bytes);
    recipe.after.in_lines.add(items_, staged.bytes / scalar_bytes);
    before_ = planner.plan_child(ElementwiseProblem{problem.precision, recipe.before, items_});
    after_ = planner.plan_child(ElementwiseProblem{problem.precision, recipe.after, items_});

    const Layout line{scalar_bytes, {{problem.axes[0].length, 1}}};
    next_in_ = chunk.next_on(kInStep, line);
    if (problem.overlap == Overlap::none) next_out_ = chunk.next_on(kOutStep, line);
    reserve_workspace(items_ * staged.bytes);
    children_offset_ = reserve_for({fft_.get()});
  }

  void execute(const DctOperands& operands, const Context& context) const override {
    void* lines = context.workspace;
    const Context children = context.from(children_offset_);
    const Upcoming upcoming{next_in_.at(operands.in), next_out_.at(operands.out)};
    before_->execute({.in = operands.in, .out = lines, .items = items_}, children);
    fft_->execute({{lines, nullptr}, {lines, nullptr}}, children.before(upcoming));
    after_->execute({.in = lines, .out = operands.out, .items = items_}, children);
  }

 private:
  std::string details() const override { return in_order({before_.get(), fft_.get(), after_.get()}); }

  int64_t items_;
  PlanPtr<ElementwiseProblem> before_, after_;
  PlanPtr<FftProblem> fft_;
  UpcomingRuns next_in_, next_out_;
  int64_t children_offset_ = 0;
};

}  // namespace

Attempt<DctProblem> plan_dct_by_fft(const DctProblem& problem, const Planner& planner) {
  const DctAxis& axis = problem.axes[0];
  if (problem.axes.size() > 1) return Decline{"there are several axes"};
  if (problem.precision != widened(problem.precision)) return Decline{"the data has 16 bits"};
  if (axis.in_extent < axis.length) return Decline{"the input is padded"};
  if (axis.length > 1 && (axis.in_stride != 1 || axis.out_stride != 1)) return Decline{"the lines are not contiguous"};
  if (problem.overlap == Overlap::any) return Decline{"the input overlaps the output"};
  Axes<LoopAxis> loops;
  for (const FftBatchAxis& each : problem.batch) loops.push_back(problem.loop_along(each));
  const StagedLine staged(line_recipe(problem), problem.precision);
  return plan_stages<DctStages>(problem, loops, staged.bytes, planner);
}

}  // namespace sheaf::impl
