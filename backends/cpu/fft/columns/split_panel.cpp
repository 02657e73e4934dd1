// The splitting pass writes each shorter transform to a block of its own, in a temporary.

#include "backends/cpu/fft/columns/split_panel.hpp"

#include "backends/cpu/fft/plan/loops.hpp"
#include "backends/cpu/fft/steps/passes.hpp"
#include "backends/cpu/fft/steps/twiddles.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

// Runs a pass over one band of rows after the other, so that its list of places stays short.
class Bands final : public Step {
 public:
  Bands(std::unique_ptr<KernelStep> pass, const Loop& bands, int64_t twiddle_step)
      : pass_(std::move(pass)), bands_(bands), twiddle_step_(twiddle_step) {}

  void run(const std::byte* in, std::byte* out, int64_t /*count*/, const Scratch& /*scratch*/) const override {
    for (int64_t band = 0; band < bands_.count; ++band)
      pass_->run_with(pass_->twiddles() + band * twiddle_step_, in, band * bands_.in_step,
                      out + band * bands_.out_step);
  }

 private:
  std::unique_ptr<KernelStep> pass_;
  Loop bands_;
  int64_t twiddle_step_;
};

StepPtr splitting_pass(Builder& builder, const Task& task, int64_t points, int64_t row_bytes, int64_t block_bytes) {
  const FftAxis& axis = task.axes[0];
  const int64_t columns = task.loops.back().count;
  const KernelSet& set = *builder.set_within(columns);
  const int64_t rows = axis.length / points;
  const int64_t vectors = ceil_div(columns, set.lanes);
  const int64_t twiddle_bytes = (points - 1) * builder.element_bytes;
  constexpr int64_t kMostPlaces = 1024;
  int64_t band = std::max<int64_t>(kMostPlaces / vectors, 1);
  while (rows % band != 0) --band;

  std::vector<ButterflyPlace> places;
  for (int64_t row = 0; row < band; ++row) {
    for (int64_t vector = 0; vector < vectors; ++vector) {
      const int64_t column = first_column(set, columns, vector) * builder.element_bytes;
      places.push_back({row * axis.in_stride + column, row * row_bytes + column, row * twiddle_bytes});
    }
  }
  const Loop bands{rows / band, band * axis.in_stride, band * row_bytes};
  const KernelArguments arguments{
      .in_step = bands.in_step,
      .out_step = bands.out_step,
      .in_stride = rows * axis.in_stride,
      .out_stride = block_bytes,
      .length = points,
      .twiddles = pass_twiddles(builder, axis.length, points, task.is_inverse(), task.scale),
      .scale = task.scale,
      .inverse = task.is_inverse(),
      .in_lookahead = lookahead(builder, task.cold_in, set, points),
      .out_lookahead = lookahead(builder, true, set, points)};
  auto step = std::make_unique<Bands>(pass_step(builder, set, KernelKind::twiddled_pass, arguments, std::move(places)),
                                      bands, band * twiddle_bytes);
  step->label = text(set.isa, " split by ", points);
  return step;
}

}  // namespace

StepPtr plan_split_panel(Builder& builder, const Task& task, const Schedule& schedule) {
  const int64_t points = schedule.radices[0];
  const FftAxis& axis = task.axes[0];
  const int64_t rows = axis.length / points;
  const int64_t row_bytes = CacheSets::spread(task.loops.back().count * builder.element_bytes);
  const int64_t block_bytes = CacheSets::spread(rows * row_bytes);

  auto chain = std::make_unique<Chain>(task.items, 1);
  const Place blocks = chain->reserve(points * block_bytes);
  chain->add(kIn, blocks, splitting_pass(builder, task, points, row_bytes, block_bytes));
  Task rest = task;
  static_cast<Conditions&>(rest) = {.cold_in = true, .cold_out = true};
  rest.axes = {{rows, rows, row_bytes, points * axis.out_stride}};
  rest.items = {points, block_bytes, axis.out_stride};
  chain->add(blocks, kOut, nested({1, 0, 0}, points, true, plan_item(builder, rest, cheapest_way(builder, rest))));
  return chain;
}

}  // namespace sheaf::impl::cpu::fft
