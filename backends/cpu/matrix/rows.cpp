// Fill, copy, scale, convert and add along contiguous rows.

#include "backends/cpu/matrix/kernels.hpp"
#include "backends/cpu/simd/isa.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matrix/rows.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/matrix/term-inl.hpp"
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
class Sum {
 public:
  using D = hn::ScalableTag<std::conditional_t<sizeof(In) == 8 || sizeof(Out) == 8, double, float>>;
  using OutLane = LaneOf<Out>;
  // FFTs of 16-bit data spend a third of their time converting to and from f32.
  static constexpr bool kUnrolled = std::is_same_v<In, Out> ? sizeof(In) > 2
                                                            : sizeof(In) + sizeof(Out) == 6 && HWY_MAX_BYTES > 16;

  HWY_INLINE explicit Sum(const Factors& factors) : first_(factors[0]), second_(factors[Sources - 1]) {}

  template <class Part>
  HWY_INLINE auto at(Part part, const std::byte* first, const std::byte* second, int64_t index) const {
    const auto a = load_widened<In>(part, first + index * sizeof(In));
    if constexpr (Sources == 2) {
      const auto b = load_widened<In>(part, second + index * sizeof(In));
      // Adding -0 keeps the compiler from fusing one product but not the other, after which equal terms would not
      // cancel.
      const auto nothing = hn::SignBit(part);
      return rounded_to<Out>(part, hn::Add(first_.times_plus(part, a, nothing), second_.times_plus(part, b, nothing)));
    } else {
      return rounded_to<Out>(part, first_.apply(part, a));
    }
  }

 private:
  static constexpr bool kMayBeComplex = sizeof(In) > 2;

  std::conditional_t<Sources == 2, Addend<hn::TFromD<D>, kMayBeComplex>, Term<hn::TFromD<D>, true>> first_, second_;
};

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
HWY_NOINLINE void store_rows(const Box& given, const Factors& factors, Lookahead& ahead) {
  using R = Row<Formula>;
  constexpr int kVectors = Formula::kUnrolled ? 2 : 1;
  constexpr int64_t kStep = kVectors * R::kLanes;
  const Formula formula(factors);
  const int64_t count = given.size.cols * given.out.col_stride / R::kLaneBytes;
  const int64_t out_stride = given.out.row_stride;
  const int64_t first_stride = given.in[0].row_stride;
  const int64_t second_stride = given.in[1].row_stride;
  Lookahead::Pace pace(ahead);
  for (int64_t item = 0; item < given.size.items; ++item) {
    R row{formula, given.out.item(item), given.in[0].item(item), given.in[1].item(item)};
    for (int64_t rows = given.size.rows; rows > 0; --rows) {
      for (int64_t index = 0; index + kStep <= count; index += kStep) {
        row.template write<kVectors, false>(typename R::D(), index);
        pace.worked(kStep * R::kLaneBytes);
      }
      if (count % kStep != 0) {
        row.finish(hn::CappedTag<hn::TFromD<typename R::D>, kStep / 2>(), count);
        pace.worked(count % kStep * R::kLaneBytes);
      }
      row.out += out_stride;
      row.first += first_stride;
      row.second += second_stride;
    }
  }
}

template <class Formula>
void stream_row(int64_t bytes, std::byte* out, const std::byte* first, const std::byte* second, const Factors& factors,
                Lookahead& ahead) {
  using R = Row<Formula>;
  constexpr int kVectors = Formula::kUnrolled && HWY_MAX_BYTES < kCacheLineBytes ? 2 : 1;
  const Formula formula(factors);
  const R row{formula, out, first, second};
  Lookahead::Pace pace(ahead);
  for (int64_t index = 0; index < bytes / R::kLaneBytes; index += kVectors * R::kLanes) {
    row.template write<kVectors, true>(typename R::D(), index);
    pace.worked(kVectors * R::kLanes * R::kLaneBytes);
  }
}

template <int Sources>
void drain(int64_t bytes, std::byte* out, const std::byte* buffer, const std::byte* first, const std::byte* second) {
  const hn::ScalableTag<uint8_t> d;
  const auto* from = reinterpret_cast<const uint8_t*>(buffer);
  auto* to = reinterpret_cast<uint8_t*>(out);
  const Brake brake;
  for (int64_t line = 0; line < bytes; line = brake.slow<1>(line + kCacheLineBytes)) {
    __builtin_prefetch(first + line, 0, 2);
#pragma GCC unroll 4
    for (int64_t at = 0; at < kCacheLineBytes; at += HWY_MAX_BYTES)
      hn::Stream(hn::LoadU(d, from + line + at), d, to + line + at);
    if constexpr (Sources == 2) __builtin_prefetch(second + (line = brake.slow<1>(line)), 0, 2);
  }
}

template <class Formula>
void store_row(int64_t bytes, std::byte* out, const std::byte* first, const std::byte* second, const Factors& factors,
               Lookahead& ahead) {
  const View row{nullptr, 0, 0, 1};
  store_rows<Formula>({{1, 1, bytes}, row.at(out), {row.at(first), row.at(second)}}, factors, ahead);
}

template <class Formula>
constexpr RowKernel kernel_of() {
  if constexpr (HWY_TARGET == HWY_EMU128) {  // it has no stores that pass the caches
    return {store_rows<Formula>, store_row<Formula>};
  } else {
    return {store_rows<Formula>, stream_row<Formula>};
  }
}

template <class Formula>
constexpr RowKernel kKernel = kernel_of<Formula>();

// In the order of Real.
template <class In>
constexpr std::array<RowKernel, 4> kScaleFrom{kKernel<Sum<In, Float16, 1>>, kKernel<Sum<In, BFloat16, 1>>,
                                              kKernel<Sum<In, float, 1>>, kKernel<Sum<In, double, 1>>};

template <class T>
constexpr RowKernel kAdd = kKernel<Sum<T, T, 2>>;

void finish_streaming() { hwy::FlushStream(); }

}  // namespace

constexpr RowKernels kRowKernels{kKernel<CopyOrFill<0>>,
                                 kKernel<CopyOrFill<1>>,
                                 {kScaleFrom<Float16>, kScaleFrom<BFloat16>, kScaleFrom<float>, kScaleFrom<double>},
                                 {kAdd<Float16>, kAdd<BFloat16>, kAdd<float>, kAdd<double>},
                                 {drain<1>, drain<2>},
                                 finish_streaming};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const RowKernels& row_kernels(int isa) { return *SHEAF_FOR_ISA(isa, kRowKernels); }

}  // namespace sheaf::impl::cpu
#endif
