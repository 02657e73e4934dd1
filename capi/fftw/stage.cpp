// Chooses the stages of a problem, and holds those that only combine others.
#include "stage.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "reserve.hpp"

namespace sheaf::fftw {
namespace {

// The first stage goes from the input to the output, and each later one works in place there.
class Sequence final : public Stage {
 public:
  explicit Sequence(std::vector<StagePtr> stages) : stages_(std::move(stages)) {}

  void run(const Arrays& arrays) const override {
    Arrays next = arrays;
    for (const StagePtr& stage : stages_) {
      stage->run(next);
      next.in[0] = next.out[0];
    }
  }

  std::string describe() const override {
    std::string text;
    for (const StagePtr& stage : stages_) text += (text.empty() ? "" : "; then ") + stage->describe();
    return text.empty() ? "empty" : text;
  }

 private:
  std::vector<StagePtr> stages_;
};

// Sheaf's rule for an output: each stride passes all that the smaller ones reach.
bool has_nested_output(const Problem& problem) {
  Dimensions dimensions = problem.output_dimensions();
  std::sort(dimensions.begin(), dimensions.end(),
            [](const Dimension& a, const Dimension& b) { return std::abs(a.out_stride) < std::abs(b.out_stride); });
  int64_t reach = 0;
  for (const Dimension& each : dimensions) {
    if (each.length > 1 && std::abs(each.out_stride) <= reach) return false;
    reach += std::abs(each.out_stride) * (each.length - 1);
  }
  return true;
}

// FFTW also takes outputs whose dimensions interleave, such as three items 2 apart, each of two points 3 apart. Those
// are computed as a dense array, and moved from there.
class Scattered final : public Stage {
 public:
  Scattered(const Planner& planner, Problem problem)
      : dimensions_(problem.output_dimensions()),
        element_bytes_(problem.scalar_bytes() * (problem.complex_out() && !problem.split ? 2 : 1)),
        first_part_(problem.leading_part),
        part_count_(problem.complex_out() && problem.split ? 2 : 1),
        dense_(part_count_ * element_count() * element_bytes_) {
    int64_t stride = 1;
    for (size_t index = dimensions_.size(); index-- > 0; stride *= dimensions_[index].length) {
      const size_t loops = problem.loops.size();
      (index < loops ? problem.loops[index] : problem.axes[index - loops]).out_stride = stride;
    }
    problem.in_place = false;
    transform_ = plan_stages(planner, problem);
  }

  void run(const Arrays& arrays) const override {
    dense_.lend([&](std::byte* dense) {
      Arrays to_dense = arrays;
      for (int part = 0; part < part_count_; ++part)
        to_dense.out[first_part_ + part] = dense + part * (dense_.bytes() / 2);
      transform_->run(to_dense);
      const std::byte* from = dense;
      for (int part = 0; part < part_count_; ++part) {
        scatter(dimensions_, from, static_cast<std::byte*>(arrays.out[first_part_ + part]));
      }
    });
  }

  std::string describe() const override { return transform_->describe() + "; then scatter"; }

 private:
  int64_t element_count() const {
    int64_t count = 1;
    for (const Dimension& each : dimensions_) count *= each.length;
    return count;
  }

  // Advances `from` past what it moves.
  void scatter(std::span<const Dimension> dimensions, const std::byte*& from, std::byte* to) const {
    if (dimensions.empty()) {
      std::memcpy(to, from, static_cast<size_t>(element_bytes_));
      from += element_bytes_;
      return;
    }
    for (int64_t index = 0; index < dimensions[0].length; ++index) {
      scatter(dimensions.subspan(1), from, to + index * dimensions[0].out_stride * element_bytes_);
    }
  }

  Dimensions dimensions_;
  int64_t element_bytes_;
  int first_part_, part_count_;
  Reserve dense_;
  StagePtr transform_;
};

// A real-to-real transform is separable. Each halfcomplex or Hartley axis is a stage, and all other axes together are
// one.
StagePtr plan_real_to_real(const Planner& planner, Problem problem) {
  std::vector<StagePtr> stages;
  const auto add_stage = [&](auto plan, auto takes_axis) {
    Problem part = problem;
    part.axes.clear();
    for (const Dimension& axis : problem.axes) {
      if (takes_axis(axis)) {
        part.axes.push_back(axis);
      } else if (axis.length > 1) {
        part.loops.push_back(axis);
      }
    }
    if (part.axes.empty()) return;
    stages.push_back(plan(planner, part));
    problem.in_place = true;
    for (Dimensions* list : {&problem.axes, &problem.loops}) {
      for (Dimension& each : *list) each.in_stride = each.out_stride;
    }
  };
  add_stage(plan_direct, [](const Dimension& axis) { return axis.kind > RealKind::dht; });
  for (size_t index = problem.axes.size(); index-- > 0;) {
    const Dimension* chosen = &problem.axes[index];
    if (chosen->kind <= RealKind::dht)
      add_stage(plan_halfcomplex, [&](const Dimension& axis) { return &axis == chosen; });
  }
  if (stages.size() == 1) return std::move(stages[0]);
  return std::make_unique<Sequence>(std::move(stages));
}

}  // namespace

StagePtr plan_stages(const Planner& planner, const Problem& problem) {
  if (std::any_of(problem.loops.begin(), problem.loops.end(), [](const Dimension& loop) { return loop.length == 0; })) {
    return std::make_unique<Sequence>(std::vector<StagePtr>());
  }
  if (!has_nested_output(problem)) return std::make_unique<Scattered>(planner, problem);
  if (problem.transform == Transform::real_to_real && !problem.axes.empty()) return plan_real_to_real(planner, problem);
  return plan_direct(planner, problem);
}

void give_up(const char* reason) {
  std::fprintf(stderr, "libsheaf_fftw3: %s\n", reason);
  std::abort();
}

}  // namespace sheaf::fftw
