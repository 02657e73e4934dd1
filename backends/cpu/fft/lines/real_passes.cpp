// A real line as a matrix of a few columns, one in each lane. They take real butterflies, as small items do, and one
// pass across them joins their half spectra. An inverse goes the same way back.

#include <algorithm>

#include "backends/cpu/fft/items/item_passes.hpp"
#include "backends/cpu/fft/lines/lines.hpp"
#include "backends/cpu/fft/steps/passes.hpp"
#include "backends/cpu/fft/steps/twiddles.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

class RealColumnsPlanner {
 public:
  RealColumnsPlanner(Builder& builder, const Lines& lines, const Schedule& schedule)
      : builder_(builder),
        lines_(lines),
        set_(*schedule.set),
        columns_(schedule.radices.back()),
        rows_(lines.length / columns_),
        groups_(ceil_div(columns_, set_.lanes)),
        column_task_(column_task()),
        layout_(column_task_, column_schedule(schedule)),
        points_(layout_.slots(!lines.inverse)),
        bins_(layout_.slots(lines.inverse)),
        passes_(builder, set_, layout_, lines.inverse ? bins_ : points_, 0) {}

  StepPtr plan() {
    auto chain = std::make_unique<Chain>(lines_.items, block_of(lines_.items, layout_.bytes()));
    const Place buffer = chain->reserve(layout_.bytes());
    chain->add(kIn, buffer, lines_.inverse ? spectrum_pass() : real_pass());
    passes_.add(*chain, buffer, false);
    chain->add(buffer, kOut, lines_.inverse ? real_pass() : spectrum_pass());
    return chain;
  }

 private:
  Task column_task() const {
    Task task{{}, lines_.inverse ? FftKind::real_inverse : FftKind::real_forward};
    task.axes = {{rows_, lines_.inverse ? rows_ / 2 + 1 : rows_, 0, 0}};
    task.loops = {{groups_, 0, 0}};
    return task;
  }

  // The real pass takes equally spaced rows of memory.
  ItemSchedule column_schedule(const Schedule& schedule) const {
    std::vector<int64_t> radices(schedule.radices.begin(), schedule.radices.end() - 1);
    if (lines_.inverse) std::reverse(radices.begin(), radices.end());
    return {.set = &set_, .radices = {radices}, .permutes = false};
  }

  // The passes are all forward, which would give the rows of an inverse backwards. So they get the conjugate spectrum,
  // and the slot of row −r holds row r.
  StepPtr real_pass() {
    const ItemLayout::Digit& digit = lines_.inverse ? layout_.digits().back() : layout_.digits().front();
    const int64_t butterflies = rows_ / digit.points;
    const std::optional<Real> stored = lines_.inverse ? lines_.fusion.out : lines_.fusion.in;
    const int64_t scalar_bytes = builder_.stored_bytes(stored) / 2;
    std::vector<ButterflyPlace> places;
    for (int64_t row = 0; row < butterflies; ++row) {
      for (int64_t group = 0; group < groups_; ++group) {
        const int64_t memory = (row * columns_ + first_column(set_, columns_, group)) * scalar_bytes;
        const int64_t slot = points_[(lines_.inverse ? (rows_ - row) % rows_ : row) * groups_ + group].offset;
        places.push_back(lines_.inverse ? ButterflyPlace{slot, memory, row * (digit.points - 1) * set_.vector_bytes}
                                        : ButterflyPlace{memory, slot, 0});
      }
    }
    const int64_t stride = butterflies * columns_ * scalar_bytes;
    const KernelArguments arguments{.in_step = lines_.inverse ? layout_.bytes() : lines_.items.in_step,
                                    .out_step = lines_.inverse ? lines_.items.out_step : layout_.bytes(),
                                    .in_stride = stride,
                                    .out_stride = stride,
                                    .length = digit.points,
                                    .twiddles = passes_.twiddles(digit),
                                    .in_bytes = lines_.fusion.in_bytes};
    return real_pass_step(builder_, set_, lines_.inverse ? Stage::last : Stage::first, arguments, std::move(places), 0,
                          stored);
  }

  StepPtr spectrum_pass() {
    const std::optional<Real> stored = lines_.inverse ? lines_.fusion.in : lines_.fusion.out;
    const int64_t bytes = builder_.stored_bytes(stored);
    const int64_t bins = rows_ / 2 + 1;
    const int64_t run = set_.line_lanes();
    const int64_t butterflies = ceil_div(bins, run);
    std::vector<ButterflyPlace> places;
    std::vector<int32_t> slots;
    const Roots roots(lines_.length, lines_.inverse);
    const std::byte* twiddles = builder_.table(butterflies * run * groups_ * set_.lanes, [&](const auto& append) {
      for (int64_t butterfly = 0; butterfly < butterflies; ++butterfly) {
        const int64_t first = std::min(butterfly * run, bins - run);
        places.push_back({(rows_ - first - run + 1) * bytes, first * bytes, 0});
        for (int64_t group = 0; group < groups_; ++group) {
          for (int64_t bin = first; bin < first + run; ++bin) {
            const std::complex<double> factor = add_slots(bin, group, slots);
            std::complex<double> lanes[kLargestLanes];
            for (int lane = 0; lane < set_.lanes; ++lane)
              lanes[lane] = product(roots[bin * (first_column(set_, columns_, group) + lane)], factor);
            append_planar({lanes, lanes + set_.lanes}, append);
          }
        }
      }
    });
    const KernelArguments arguments{.in_step = lines_.inverse ? lines_.items.in_step : layout_.bytes(),
                                    .out_step = lines_.inverse ? layout_.bytes() : lines_.items.out_step,
                                    .in_stride = rows_ * bytes,
                                    .out_stride = rows_ * bytes,
                                    .length = lines_.length,
                                    .twiddles = twiddles,
                                    .table = builder_.offset_table(slots),
                                    .in_bytes = lines_.fusion.in_bytes};
    const RadixKernels& kernels = set_.radices[columns_];
    const Kernel kernel = lines_.inverse ? plain_or_fused(kernels.parting_pass, kernels.fused_parting_pass, stored)
                                         : plain_or_fused(kernels.joining_pass, kernels.fused_joining_pass, stored);
    auto step = std::make_unique<KernelStep>(kernel, arguments, std::move(places));
    step->work = butterflies * run * columns_ * builder_.element_bytes;
    return step;
  }

  // Exchanging the parts of a number conjugates it and multiplies it by i. The factor undoes that product.
  std::complex<double> add_slots(int64_t bin, int64_t group, std::vector<int32_t>& slots) const {
    const ItemLayout::Slot re = bins_[2 * (bin * groups_ + group)];
    const ItemLayout::Slot im = bins_[2 * (bin * groups_ + group) + 1];
    const bool conjugates = (im.weight < 0) != lines_.inverse;
    slots.push_back(conjugates ? im.offset : re.offset);
    slots.push_back(conjugates ? re.offset : im.offset);
    const double weight = re.weight * lines_.scale;
    return conjugates ? std::complex<double>(0, lines_.inverse ? weight : -weight) : weight;
  }

  // The operator of std::complex checks for NaN.
  static std::complex<double> product(std::complex<double> a, std::complex<double> b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  }

  Builder& builder_;
  const Lines& lines_;
  const KernelSet& set_;
  const int64_t columns_, rows_, groups_;
  const Task column_task_;
  const ItemLayout layout_;
  const std::vector<ItemLayout::Slot> points_, bins_;
  ItemPasses passes_;
};

}  // namespace

StepPtr plan_real_lines_as_columns(Builder& builder, const Lines& lines, const Schedule& schedule) {
  StepPtr step = RealColumnsPlanner(builder, lines, schedule).plan();
  step->label = label_of(schedule, "real line");
  return step;
}

}  // namespace sheaf::impl::cpu::fft
