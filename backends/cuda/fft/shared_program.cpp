#include "backends/cuda/fft/shared_program.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/common/fft/factoring.hpp"
#include "backends/common/fft/roots.hpp"

namespace sheaf::impl::cuda {
namespace {

constexpr int kBankBytes = 128;  // of all banks together
// A pass accesses memory itself if its neighbouring tasks do so in runs of a sector, on average.
constexpr int kSectorBytes = 32;
// Of one axis, so that the offsets of a pass's points stay within 32 bits, also those of padding.
constexpr int64_t kLongestAccessSpan = 1 << 24;
// The loads, stores and twiddles of a pass, for each element, in the units of butterfly_operations().
constexpr double kPassCost = 8;
// Prefers 8·8 to 4·16, whose reordered output meets more bank conflicts.
constexpr double kUnevenness = 0.1;

template <int... Points>
std::vector<Radix> radices_of(RadixList<Points...> /*all*/) {
  return {
      Radix{Points, kPassCost + kUnevenness * Points + static_cast<double>(butterfly_operations(Points)) / Points}...};
}

// An element or a task. Everything adds up over the axes.
struct Entry {
  int slot = 0, twiddle = 0;
  int64_t offset = 0, extra = 0;  // as in SharedAccess
};
using Entries = std::vector<Entry>;

template <class Make>
Entries entries(int64_t count, const Make& make) {
  Entries made(count);
  for (int index = 0; index < count; ++index) made[index] = make(index);
  return made;
}

Entries crossed(const Entries& outer, const Entries& inner) {
  Entries all;
  all.reserve(outer.size() * inner.size());
  for (const Entry& first : outer) {
    for (const Entry& second : inner) {
      all.push_back({first.slot + second.slot, first.twiddle + second.twiddle, first.offset + second.offset,
                     first.extra + second.extra});
    }
  }
  return all;
}

// Takes one task from each bank in turn, so that neighbouring threads meet no conflict while every bank has some left.
Entries dealt_by_bank(const Entries& tasks, int banks) {
  std::vector<Entries> piles(banks);
  for (const Entry& task : tasks) piles[task.slot % banks].push_back(task);
  Entries dealt;
  for (size_t round = 0; dealt.size() < tasks.size(); ++round) {
    for (const Entries& pile : piles) {
      if (round < pile.size()) dealt.push_back(pile[round]);
    }
  }
  return dealt;
}

// Of an element of the input or the output, in scalars.
int scalar_slot_of(const FftProblem& problem, const SlotAxis& line, bool in, int index) {
  const auto slot = [&](int position) {
    if (in) return 2 * line.input_slot(position);
    return 2 * line.output_slot(problem.is_inverse() ? (line.length - position) % line.length : position);
  };
  if (line.nyquist == 0) return slot(index);
  if (in ? problem.complex_in() : problem.complex_out()) return index == line.length ? 2 * line.nyquist : slot(index);
  return slot(index / 2) + index % 2;
}

class Compiler {
 public:
  // `origins` has the first slot of each item, in scalars.
  Compiler(const FftProblem& problem, const std::vector<SlotAxis>& axes, const std::vector<int>& origins,
           SharedProgram& program)
      : problem_(problem),
        axes_(axes),
        origins_(origins),
        last_(problem.axes.size() - 1),
        items_(static_cast<int>(origins.size())),
        program_(program) {}

  void add_passes() {
    for (int axis = 0; axis <= last_; ++axis) hold(axis, true);
    if (problem_.kind != FftKind::real_inverse) transform(last_, last_ == 0 && !problem_.is_real());
    if (problem_.kind == FftKind::real_forward && is_halved()) pair_bins(kUntangles);
    for (int axis = last_ - 1; axis >= 0; --axis) transform(axis, axis == 0 && problem_.kind != FftKind::real_inverse);
    if (problem_.kind == FftKind::real_inverse) {
      pair_bins(is_halved() ? kTangles : kMirrors);
      transform(last_, true);
    }
  }

  // A whole program, from memory to memory.
  void compile() {
    SharedFftArguments& arguments = program_.arguments;
    arguments.stored = problem_.precision;
    arguments.clears = problem_.pads() || (problem_.kind == FftKind::real_forward && !is_halved());
    arguments.scale = problem_.kind == FftKind::real_forward && is_halved() ? problem_.scale / 2 : problem_.scale;
    describe_batch();
    arguments.in.accesses = arguments.out.accesses = kNoTable;
    add_passes();
    if (arguments.in.accesses == kNoTable) arguments.in = transfer(true);
    if (arguments.out.accesses == kNoTable) arguments.out = transfer(false);
  }

 private:
  bool is_halved() const { return axes_[last_].nyquist != 0; }
  int64_t extent(int axis, bool in) const { return in ? problem_.axes[axis].in_extent : problem_.out_extent(axis); }

  bool is_real(bool in) const { return !(in ? problem_.complex_in() : problem_.complex_out()); }

  // Whether a side moves in aligned pairs: complex numbers, or neighbouring reals.
  bool has_pairs(bool in) const {
    if (!problem_.complex_aligned || problem_.split) return false;
    if (!is_real(in)) return true;
    const auto stride = [&](const auto& axis) { return in ? axis.in_stride : axis.out_stride; };
    const auto is_even = [&](const auto& axis) { return stride(axis) % 2 == 0; };
    return is_halved() && stride(problem_.axes.back()) == 1 && extent(last_, in) % 2 == 0 &&
           std::all_of(problem_.axes.begin(), problem_.axes.end() - 1, is_even) &&
           std::all_of(problem_.batch.begin(), problem_.batch.end(), is_even);
  }

  // What moves along an axis, or along the items for -1: pairs if the side has them, and scalars otherwise.
  Entries elements_along(int axis, bool in) const {
    const int step = axis == last_ && is_real(in) && has_pairs(in) ? 2 : 1;
    const int64_t stride = stride_along(axis, in);
    return entries(axis < 0 ? items_ : extent(axis, in) / step, [&](int index) {
      return Entry{axis < 0 ? origins_[index] : scalar_slot(axis, in, index * step), 0, index * stride};
    });
  }

  int64_t stride_along(int axis, bool in) const {
    if (axis < 0 && (items_ == 1 || problem_.batch.empty())) return 0;
    const auto of = [&](const auto& each) { return in ? each.in_stride : each.out_stride; };
    const int64_t stride = axis < 0 ? of(problem_.batch.back()) : of(problem_.axes[axis]);
    if (is_real(in)) return has_pairs(in) && axis != last_ ? stride / 2 : stride;
    return has_pairs(in) || problem_.split ? stride : 2 * stride;
  }

  int scalar_slot(int axis, bool in, int index) const { return scalar_slot_of(problem_, axes_[axis], in, index); }

  int add_twiddles(const std::vector<std::complex<double>>& twiddles) {
    if (problem_.precision == Real::f64) return program_.add_table(twiddles);
    return program_.add_table(std::vector<std::complex<float>>(twiddles.begin(), twiddles.end()));
  }

  void describe_batch() {
    Axes<SharedBatchAxis> batch;
    for (const FftBatchAxis& axis : problem_.batch) {
      batch.push_back(
          {axis.length, axis.in_stride * problem_.in_type().bytes(), axis.out_stride * problem_.out_type().bytes()});
    }
    program_.set_batch(batch, items_);
    program_.arguments.item_scalars = 2 * axes_[0].span;
  }

  // Lists a group's elements with the least stride innermost, so that neighbouring threads coalesce.
  SharedSide transfer(bool in) {
    std::vector<int> order(last_ + 2);
    std::iota(order.begin(), order.end(), -1);
    insertion_sort(order.data(), order.data() + order.size(),
                   [&](int a, int b) { return magnitude(stride_along(a, in)) > magnitude(stride_along(b, in)); });
    Entries elements(1);
    for (const int axis : order) elements = crossed(elements, elements_along(axis, in));
    if (!has_pairs(in) && !is_real(in) && !problem_.split) elements = crossed(elements, {{0, 0, 0}, {1, 0, 1}});

    std::vector<uint16_t> slots;
    std::vector<int32_t> offsets;
    bool dense = true;
    for (const Entry& element : elements) {
      dense &= element.offset == std::ssize(offsets);
      slots.push_back(static_cast<uint16_t>(element.slot));
      offsets.push_back(static_cast<int32_t>(element.offset));
    }
    return {.data = {},
            .pairs = has_pairs(in),
            .count = static_cast<int>(elements.size()),
            .slots = program_.add_table(slots),
            .offsets = dense ? kNoTable : program_.add_table(offsets),
            .accesses = kNoTable};
  }

  // Notes the slots along an axis that the other axes' passes must cover: not padding, and not discarded bins.
  void hold(int axis, bool in) {
    held_[axis] = elements_along(axis, in);
    for (Entry& entry : held_[axis]) entry.slot /= 2;
  }

  // The tasks of one line along `axis`, on every such line. Their offsets mean something in the first and last pass.
  Entries on_every_line(int axis, const Entries& line, bool in) const {
    Entries tasks = elements_along(-1, in);
    for (Entry& task : tasks) task.slot /= 2;
    for (int other = 0; other <= last_; ++other) tasks = crossed(tasks, other == axis ? line : held_[other]);
    return tasks;
  }

  Entries in_bank_order(const Entries& tasks) const {
    return dealt_by_bank(tasks, kBankBytes / (2 * bytes_of(widened(problem_.precision))));
  }

  void add_pass(SharedPass pass, const Entries& ordered) {
    std::vector<SharedTask> tasks;
    tasks.reserve(ordered.size());
    for (const Entry& task : ordered) {
      tasks.push_back({static_cast<uint16_t>(task.slot), static_cast<uint16_t>(task.twiddle)});
    }
    pass.count = static_cast<int>(tasks.size());
    pass.tasks = program_.add_table(tasks);
    program_.arguments.passes[program_.arguments.pass_count++] = pass;
  }

  bool may_access(bool in) const {
    bool may = has_pairs(in);
    for (int axis = -1; axis <= last_; ++axis) {
      may &= magnitude(stride_along(axis, in)) <= kLongestAccessSpan / (axis < 0 ? items_ : axes_[axis].length);
    }
    return may;
  }

  // Lets the tasks, with the offsets of their first points, access memory themselves if that coalesces.
  bool adds_accessing_pass(SharedPass pass, Entries tasks, bool in, int64_t stride) {
    const auto offset = [&](const Entry& task) { return task.offset + (in ? 0 : task.extra); };
    std::sort(tasks.begin(), tasks.end(), [&](const Entry& a, const Entry& b) { return offset(a) < offset(b); });
    std::vector<SharedAccess> accesses;
    int64_t runs = 0;
    for (size_t index = 0; index < tasks.size(); ++index) {
      const Entry& task = tasks[index];
      if (index == 0 || offset(task) != offset(tasks[index - 1]) + 1) ++runs;
      accesses.push_back({static_cast<int32_t>(task.offset), static_cast<int32_t>(in ? task.extra : offset(task))});
    }
    if (std::ssize(tasks) * 2 * bytes_of(problem_.precision) < runs * kSectorBytes) return false;
    SharedSide& side = in ? program_.arguments.in : program_.arguments.out;
    side.pairs = true;
    side.accesses = program_.add_table(accesses);
    pass.access_stride = static_cast<int>(stride);
    add_pass(pass, tasks);
    return true;
  }

  // The first pass of an axis: a task takes every `columns`-th input.
  bool adds_loading_pass(const SharedPass& pass, int axis, Entries line) {
    const auto columns = std::ssize(line);
    const auto extent = std::ssize(elements_along(axis, true));
    for (int column = 0; column < columns; ++column) {
      line[column].offset = column * stride_along(axis, true);
      line[column].extra = column < extent ? ceil_div(extent - column, columns) : 0;
    }
    if (!adds_accessing_pass(pass, on_every_line(axis, line, true), true, columns * stride_along(axis, true))) {
      return false;
    }
    program_.arguments.clears = false;
    for (int other = 0; other <= last_; ++other) {
      program_.arguments.clears |= other != axis && problem_.axes[other].in_extent < problem_.padded_in_extent(other);
    }
    return true;
  }

  // The last pass of an axis: a task gives every `count`-th bin. An inverse reverses them, but bin 0 stays.
  bool adds_storing_pass(const SharedPass& pass, int axis) {
    const SlotAxis& slots = axes_[axis];
    const int count = slots.length / pass.kind;
    const int64_t stride = stride_along(axis, false);
    const bool reverses = problem_.is_inverse();
    const Entries line = entries(count, [&](int bin) {
      return Entry{slots.output_slot(bin), 0, (reverses ? slots.length - bin : bin) * stride,
                   reverses && bin == 0 ? -slots.length * stride : 0};
    });
    return adds_accessing_pass(pass, on_every_line(axis, line, false), false, (reverses ? -count : count) * stride);
  }

  void transform(int axis, bool ends) {
    const SlotAxis& line = axes_[axis];
    const Roots roots(line.length, false);
    int blocks = 1;
    for (size_t digit = 0; digit < line.radices.size(); ++digit) {
      const int radix = line.radices[digit];
      const int columns = line.length / blocks / radix;
      const auto first_twiddle = [&](int column) { return column + (column - column % kTwiddleColumns) * (radix - 2); };
      std::vector<std::complex<double>> twiddles(round_up(columns, kTwiddleColumns) * (radix - 1));
      for (int column = 0; column < columns; ++column) {
        for (int point = 1; point < radix; ++point) {
          twiddles[first_twiddle(column) + (point - 1) * kTwiddleColumns] = roots[point * column * blocks];
        }
      }
      const Entries tasks = entries(blocks * columns, [&](int index) {
        const int column = index % columns;
        return Entry{line.input_slot((index - column) * radix + column), first_twiddle(column)};
      });
      const SharedPass pass{radix,   0, 0, line.strides[digit], columns == 1 ? kNoTable : add_twiddles(twiddles),
                            kNoTable};
      const bool loads = program_.arguments.pass_count == 0 && may_access(true) && adds_loading_pass(pass, axis, tasks);
      const bool stores = !loads && ends && columns == 1 && may_access(false) && adds_storing_pass(pass, axis);
      if (!loads && !stores) add_pass(pass, in_bank_order(on_every_line(axis, tasks, true)));
      blocks *= radix;
    }
    hold(axis, false);
  }

  void pair_bins(SharedPassKind kind) {
    const int length = axes_[last_].length;
    const bool in = kind != kUntangles;
    const auto slot = [&](int bin) { return scalar_slot(last_, in, bin) / 2; };
    const Roots roots(problem_.axes.back().length, in);
    std::vector<int32_t> partners;
    std::vector<std::complex<double>> twiddles;
    for (int bin = 0; bin <= length / 2; ++bin) {
      partners.push_back(slot(kind == kMirrors ? (length - bin) % length : length - bin) - slot(bin));
      twiddles.push_back(std::complex<double>(0, in ? 1 : -1) * roots[bin]);
    }
    const Entries line = entries(length / 2 + 1, [&](int bin) { return Entry{slot(bin), bin}; });
    add_pass({kind, 0, 0, 0, add_twiddles(twiddles), program_.add_table(partners)},
             in_bank_order(on_every_line(last_, line, true)));
  }

  const FftProblem& problem_;
  const std::vector<SlotAxis>& axes_;
  const std::vector<int>& origins_;
  int last_, items_;
  std::array<Entries, kMaxAxes> held_;
  SharedProgram& program_;
};

}  // namespace

int SlotAxis::input_slot(int index) const {
  int slot = 0;
  for (size_t digit = radices.size(); digit-- > 0; index /= radices[digit])
    slot += index % radices[digit] * strides[digit];
  return slot;
}

int SlotAxis::output_slot(int index) const {
  int slot = 0;
  for (size_t digit = 0; digit < radices.size(); index /= radices[digit++])
    slot += index % radices[digit] * strides[digit];
  return slot;
}

std::vector<SlotAxis> lay_out_slots(const FftProblem& problem) {
  Factoring factoring(radices_of(SharedRadices{}));
  std::vector<SlotAxis> axes(problem.axes.size());
  int stride = 1;
  for (int axis = problem.axes.size() - 1; axis >= 0; --axis) {
    SlotAxis& line = axes[axis];
    const auto length = static_cast<int>(problem.axes[axis].length);
    const bool is_last = axis == problem.axes.size() - 1;
    const bool halves = problem.is_real() && is_last && length % 2 == 0;
    line.length = halves ? length / 2 : length;
    line.radices = factoring.radices(line.length);
    // The largest radix goes innermost, where the padding then weighs least.
    std::sort(line.radices.begin(), line.radices.end());
    line.strides.resize(line.radices.size());
    for (size_t digit = line.radices.size(); digit-- > 0;) {
      line.strides[digit] = is_last || digit + 1 == line.radices.size() ? stride | 1 : stride;
      stride = line.strides[digit] * line.radices[digit];
    }
    if (halves) line.nyquist = stride++;
    line.span = stride | 1;
  }
  return axes;
}

SharedProgram compile_shared_fft(const FftProblem& problem, const std::vector<SlotAxis>& axes, int items) {
  std::vector<int> origins(items);
  for (int item = 0; item < items; ++item) origins[item] = item * 2 * axes[0].span;
  SharedProgram program;
  Compiler(problem, axes, origins, program).compile();
  return program;
}

void SharedProgram::set_batch(const Axes<SharedBatchAxis>& batch, int items) {
  for (int index = batch.size() - 1; index >= 0; --index) arguments.batch[arguments.batch_axes++] = batch[index];
  if (batch.empty()) arguments.batch[arguments.batch_axes++] = {1, 0, 0};
  arguments.items = items;
  arguments.group_count = arguments.groups_along = static_cast<int>(ceil_div(arguments.batch[0].length, items));
  for (int axis = 1; axis < batch.size(); ++axis)
    arguments.group_count *= static_cast<int>(arguments.batch[axis].length);
}

InnerFft::InnerFft(FftKind kind, Real real, const Axes<int64_t>& lengths) {
  problem_.kind = kind;
  problem_.precision = real;
  // Without aligned pairs, no pass loads or stores its own points.
  problem_.complex_aligned = false;
  for (const int64_t length : lengths) problem_.axes.push_back({length, 0, 0, 0});
  for (int axis = 0; axis < lengths.size(); ++axis) problem_.axes[axis].in_extent = problem_.padded_in_extent(axis);
  axes_ = lay_out_slots(problem_);
}

int InnerFft::pass_count() const {
  int count = problem_.kind == FftKind::real_inverse || gain() != 1 ? 1 : 0;
  for (const SlotAxis& axis : axes_) count += static_cast<int>(axis.radices.size());
  return count;
}

int InnerFft::slot(int axis, bool in, int64_t index) const {
  return scalar_slot_of(problem_, axes_[axis], in, static_cast<int>(index));
}

void InnerFft::append_to(SharedProgram& program, const std::vector<int>& origins) const {
  Compiler(problem_, axes_, origins, program).add_passes();
}

}  // namespace sheaf::impl::cuda
