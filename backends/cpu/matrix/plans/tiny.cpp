// matrix.tiny: one matrix of a few elements, by a scalar loop that is done before a vector kernel has got going.

#include <algorithm>
#include <array>
#include <span>

#include "backends/common/planner.hpp"
#include "backends/cpu/matrix/implementations.hpp"
#include "backends/cpu/matrix/kernels/kernels.hpp"

namespace sheaf::impl::cpu {
namespace {

constexpr int kMostTinyElements = 64;

// Any overlap is right, since it then reads everything before it writes.
template <class T, int kParts>
class TinyPlan final : public MatrixPlan {
 public:
  explicit TinyPlan(const MatrixProblem& problem)
      : sources_(problem.sources),
        out_by_pointer_(problem.out_by_pointer),
        overlaps_(problem.overlaps()),
        can_keep_bits_(sources_.size() == 1 && !sources_[0].conjugate) {
    const MatrixAxis none{1, 0, {}};
    const int rank = problem.axes.size();
    const MatrixAxis inner = rank > 0 ? problem.axes[rank - 1] : none, outer = rank > 1 ? problem.axes[rank - 2] : none;
    count_ = outer.length * inner.length;
    Place row{}, place{};
    // One flat loop, which compilers do not try to vectorise.
    for (int64_t index = 0, left = inner.length; index < count_; ++index) {
      places_[index] = place;
      place = place.along(inner);
      if (--left != 0) continue;
      left = inner.length;
      place = row = row.along(outer);
    }
    if (can_keep_bits_ && sources_[0].overlap == Overlap::in_place && !problem.has_pointer_arrays() &&
        outer.length == inner.length && outer.in_stride[0] == inner.out_stride &&
        inner.in_stride[0] == outer.out_stride) {
      const auto leads = [](const Place& each) { return each.out < each.in[0]; };
      pairs_ = std::partition(places_.begin(), places_.begin() + count_, leads) - places_.begin();
    }
  }

  void execute(const MatrixOperands& operands, const Context& /*context*/) const override {
    auto* out = static_cast<Element*>(out_by_pointer_ ? *static_cast<void**>(operands.out) : operands.out);
    if (!can_keep_bits_ || operands.alpha[0].re != 1 || operands.alpha[0].im != 0) return compute(operands, out);
    if (!overlaps_) {
      const Element* in = input(0, operands);
      for (const Place& place : first(count_)) out[place.out] = in[place.in[0]];
    } else if (pairs_ > 0) {
      for (const Place& place : first(pairs_)) std::swap(out[place.out], out[place.in[0]]);
    } else {
      compute(operands, out);
    }
  }

 private:
  using Element = std::array<T, kParts>;

  // The offsets of one element in each operand.
  struct Place {
    int64_t out;
    std::array<int64_t, 2> in;

    Place along(const MatrixAxis& axis) const {
      return {out + axis.out_stride, {in[0] + axis.in_stride[0], in[1] + axis.in_stride[1]}};
    }
  };

  std::span<const Place> first(int64_t count) const { return {places_.data(), static_cast<size_t>(count)}; }

  const Element* input(int source, const MatrixOperands& operands) const {
    const void* data = operands.in[source];
    return static_cast<const Element*>(sources_[source].by_pointer ? *static_cast<void* const*>(data) : data);
  }

  // It rounds as the vector kernels do.
  auto term(int source, const MatrixOperands& operands) const {
    const sheaf_scalar alpha = operands.alpha[source];
    return [source, in = input(source, operands), re = static_cast<T>(alpha.re), im = static_cast<T>(alpha.im),
            conjugate = sources_[source].conjugate, rotates = alpha.im != 0,
            scales = alpha.re != 1](const Place& place) -> Element {
      Element value = in[place.in[source]];
      if constexpr (kParts == 2) {
        if (conjugate) value[1] = -value[1];
        if (rotates) return {re * value[0] - im * value[1], re * value[1] + im * value[0]};
      }
      if (scales) {
        for (T& part : value) part *= re;
      }
      return value;
    };
  }

  [[gnu::noinline]] void compute(const MatrixOperands& operands, Element* out) const {
    if (sources_.empty()) return write(out, [](const Place& /*place*/) { return Element{}; });
    const auto a = term(0, operands);
    if (sources_.size() == 1) return write(out, a);
    write(out, [a, b = term(1, operands)](const Place& place) {
      Element sum = a(place);
      const Element more = b(place);
      for (int part = 0; part < kParts; ++part) sum[part] += more[part];
      return sum;
    });
  }

  template <class Result>
  void write(Element* out, const Result& result) const {
    const std::span<const Place> places = first(count_);
    if (!overlaps_) {
      for (const Place& place : places) out[place.out] = result(place);
      return;
    }
    Element results[kMostTinyElements];
    Element* next = results;
    for (const Place& place : places) *next++ = result(place);
    next = results;
    for (const Place& place : places) out[place.out] = *next++;
  }

  StaticVector<MatrixSource, 2> sources_;
  bool out_by_pointer_, overlaps_, can_keep_bits_;
  int64_t count_;
  int64_t pairs_ = 0;  // of a square in place: the leading places, which only change with their mirror images
  std::array<Place, kMostTinyElements> places_;
};

// In a plan that is kept, vector kernels win from fewer elements on, and the unrolled small squares from fewest.
bool tiny_pays_off_if_kept(const MatrixProblem& problem) {
  const Axes<MatrixAxis>& axes = problem.axes;
  const bool unrolled =
      axes.size() == 2 && axes[0].length == axes[1].length && is_small_square(axes[0].length, problem.out_type.bytes());
  const int64_t reals = problem.element_count() * (problem.out_type.complex ? 2 : 1);
  if (problem.overlaps()) return !unrolled || reals <= 25;
  return reals * std::max(problem.sources.size(), 1) <= (axes.size() == 2 && !unrolled ? 48 : 25);
}

}  // namespace

Attempt<MatrixProblem> plan_tiny(const MatrixProblem& problem, const Planner& planner) {
  const int first_axis = problem.has_pointer_arrays() ? 1 : 0;
  if (problem.element_count() > kMostTinyElements || problem.axes.size() > first_axis + 2 || problem.lower_triangle ||
      (first_axis == 1 && problem.axes[0].length > 1)) {
    return Decline{"this is not one tiny matrix"};
  }
  if (!planner.runs_once() && !planner.named() && !tiny_pays_off_if_kept(problem))
    return Decline{"a plan that is kept repays its planning"};
  const ElementType type = problem.out_type;
  if (type.real != widened(type.real) || (!problem.sources.empty() && problem.sources[0].type != type))
    return Decline{"the elements need converting"};
  if (type == ElementType{Real::f32, false}) return planner.make<TinyPlan<float, 1>>(problem);
  if (type == ElementType{Real::f32, true}) return planner.make<TinyPlan<float, 2>>(problem);
  if (type.complex) return planner.make<TinyPlan<double, 2>>(problem);
  return planner.make<TinyPlan<double, 1>>(problem);
}

}  // namespace sheaf::impl::cpu
