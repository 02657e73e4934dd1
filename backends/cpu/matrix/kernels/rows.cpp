// Fills, copies, scales, converts and adds along contiguous rows. These are the only kernels that take every type.

#include "backends/cpu/matrix/kernels/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matrix/kernels/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/matrix/kernels/arithmetic-inl.hpp"
#include "backends/cpu/simd/convert-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

// A formula gives the output's lanes from `index` on, for a tag that is its D or a fraction of it.

template <int Sources>
struct CopyOrFill {
  using D = hn::ScalableTag<uint16_t>;
  using OutLane = uint16_t;
  static constexpr bool kUnrolled = true;

  explicit CopyOrFill(const Factors& /*factors*/) {}

  template <class Part>
  HWY_INLINE auto at(Part part, const std::byte* first, const std::byte* /*second*/, int64_t index) const {
    if constexpr (Sources == 0) {
      return hn::Zero(part);
    } else {
      return hn::LoadU(part, reinterpret_cast<const uint16_t*>(first) + index);
    }
  }
};

template <class In, class Out, int Sources>
class Arithmetic {
 public:
  using D = hn::ScalableTag<std::conditional_t<sizeof(In) == 8 || sizeof(Out) == 8, double, float>>;
  using OutLane = LaneOf<Out>;
  // FFTs of 16-bit data spend a third of their time converting to and from f32.
  static constexpr bool kUnrolled = std::is_same_v<In, Out> ? sizeof(In) > 2
                                                            : sizeof(In) + sizeof(Out) == 6 && HWY_MAX_BYTES > 16;

  HWY_INLINE explicit Arithmetic(const Factors& factors) : compute_(factors) {}

  template <class Part>
  HWY_INLINE auto at(Part part, const std::byte* first, const std::byte* second, int64_t index) const {
    const auto a = load_widened<In>(part, first + index * sizeof(In));
    const auto b = Sources == 2 ? load_widened<In>(part, second + index * sizeof(In)) : a;
    return rounded_to<Out>(part, compute_.apply(part, a, b));
  }

 private:
  // The form for complex elements also serves real ones. FFTs convert complex 16-bit elements, but nobody adds them.
  Compute<hn::TFromD<D>, Sources == 1 || (sizeof(In) > 2), Sources> compute_;
};

// Writes one row of the output, a formula's lanes at a time.
template <class Formula>
struct Row {
  using D = typename Formula::D;
  using OutLane = typename Formula::OutLane;
  static constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(D()));
  static constexpr auto kLaneBytes = static_cast<int64_t>(sizeof(OutLane));

  const Formula& formula;
  std::byte* out;
  const std::byte *first, *second;

  // All are computed before any is stored, so the compiler can share the formula's branches among them.
  template <int Vectors, bool Streamed, class Part>
  HWY_INLINE void write(Part part, int64_t index) const {
    const hn::Rebind<OutLane, Part> stored;
    constexpr auto kStep = static_cast<int64_t>(hn::MaxLanes(Part()));
    hn::Vec<decltype(stored)> results[Vectors];
#pragma GCC unroll 4
    for (int i = 0; i < Vectors; ++i) results[i] = formula.at(part, first, second, index + i * kStep);
#pragma GCC unroll 4
    for (int i = 0; i < Vectors; ++i) {
      OutLane* to = reinterpret_cast<OutLane*>(out) + index + i * kStep;
      if constexpr (Streamed && kStep * kLaneBytes >= 16) {
        hn::Stream(results[i], stored, to);
      } else {
        hn::StoreU(results[i], stored, to);
      }
    }
  }

  // The last count % (2 * lanes of Part) lanes, by ever narrower vectors: none is read or written twice.
  template <class Part>
  HWY_INLINE void finish(Part part, int64_t count) const {
    constexpr auto kStep = static_cast<int64_t>(hn::MaxLanes(Part()));
    if ((count & kStep) != 0) write<1, false>(part, count & -(2 * kStep));
    if constexpr (kStep > 1) {
      if ((count & (kStep - 1)) != 0) finish(hn::CappedTag<hn::TFromD<Part>, kStep / 2>(), count);
    }
  }
};

template <class Formula>
HWY_NOINLINE void store_rows(const Box& given, const KernelContext& context) {
  using R = Row<Formula>;
  constexpr int kVectors = Formula::kUnrolled ? 2 : 1;
  constexpr int64_t kStep = kVectors * R::kLanes;
  const Formula formula(context.factors);
  const int64_t count = given.size.cols * given.out.col_stride / R::kLaneBytes;
  const int64_t out_stride = given.out.row_stride;
  const int64_t first_stride = given.in[0].row_stride;
  const int64_t second_stride = given.in[1].row_stride;
  WorkMeter meter(context.prefetcher);
  for (int64_t item = 0; item < given.size.items; ++item) {
    R row{formula, given.out.item(item), given.in[0].item(item), given.in[1].item(item)};
    for (int64_t rows = given.size.rows; rows > 0; --rows) {
      for (int64_t index = 0; index + kStep <= count; index += kStep) {
        row.template write<kVectors, false>(typename R::D(), index);
        meter.report(kStep * R::kLaneBytes);
      }
      if (count % kStep != 0) {
        row.finish(hn::CappedTag<hn::TFromD<typename R::D>, kStep / 2>(), count);
        meter.report(count % kStep * R::kLaneBytes);
      }
      row.out += out_stride;
      row.first += first_stride;
      row.second += second_stride;
    }
  }
}

template <class Formula>
void stream_row(int64_t bytes, std::byte* out, const std::byte* first, const std::byte* second,
                const KernelContext& context) {
  using R = Row<Formula>;
  constexpr int kVectors = Formula::kUnrolled && HWY_MAX_BYTES < kCacheLineBytes ? 2 : 1;
  const Formula formula(context.factors);
  const R row{formula, out, first, second};
  WorkMeter meter(context.prefetcher);
  for (int64_t index = 0; index < bytes / R::kLaneBytes; index += kVectors * R::kLanes) {
    row.template write<kVectors, true>(typename R::D(), index);
    meter.report(kVectors * R::kLanes * R::kLaneBytes);
  }
}

// The portable target has no stores that pass the caches.
template <class Formula>
void store_row(int64_t bytes, std::byte* out, const std::byte* first, const std::byte* second,
               const KernelContext& context) {
  const View row{nullptr, 0, 0, 1};
  store_rows<Formula>({{1, 1, bytes}, row.at(out), {row.at(first), row.at(second)}}, context);
}

template <class Formula>
constexpr RowKernel kKernel{store_rows<Formula>, HWY_TARGET == HWY_EMU128 ? store_row<Formula> : stream_row<Formula>};

// In the order of Real.
template <class In>
constexpr std::array<RowKernel, 4> kScaleFrom{kKernel<Arithmetic<In, Float16, 1>>, kKernel<Arithmetic<In, BFloat16, 1>>,
                                              kKernel<Arithmetic<In, float, 1>>, kKernel<Arithmetic<In, double, 1>>};

template <class T>
constexpr RowKernel kAdd = kKernel<Arithmetic<T, T, 2>>;

}  // namespace

constexpr RowKernels kRowKernels{kKernel<CopyOrFill<0>>,
                                 kKernel<CopyOrFill<1>>,
                                 {kScaleFrom<Float16>, kScaleFrom<BFloat16>, kScaleFrom<float>, kScaleFrom<double>},
                                 {kAdd<Float16>, kAdd<BFloat16>, kAdd<float>, kAdd<double>}};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const RowKernels& row_kernels(int isa) { return *SHEAF_FOR_ISA(isa, kRowKernels); }

}  // namespace sheaf::impl::cpu
#endif
