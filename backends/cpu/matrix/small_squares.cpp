// Batches of dense squares so small that loops would cost more than their elements. Each is read whole into registers
// before any of it is written.

#include <array>
#include <bit>

#include "backends/cpu/matrix/kernels.hpp"
#include "backends/cpu/simd/isa.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/matrix/small_squares.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "backends/cpu/matrix/term-inl.hpp"
#include "backends/cpu/matrix/tiles-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {
namespace {

template <class Finish>
class SmallSquares {
 public:
  static void run(const Box& box, const Factors& factors, Lookahead& ahead) { run_from<2>(box, factors, ahead); }

 private:
  static constexpr int kUnit = Finish::kUnit;

  template <int Side>
  static HWY_INLINE void run_from(const Box& box, const Factors& factors, Lookahead& ahead) {
    if constexpr (is_small_square(Side + 1, kUnit)) {
      if (box.size.rows > Side) return run_from<Side + 1>(box, factors, ahead);
    }
    run_side<Side>(box, factors, ahead);
  }

  template <int Side>
  static HWY_NOINLINE void run_side(const Box& box, const Factors& factors, Lookahead& ahead) {
    const Finish finish(factors);
    Lookahead::Pace pace(ahead);
    for_each_item<Finish::kSources>(box, [&](const Cursor& at) SHEAF_INLINE_LAMBDA {
      constexpr int kRowBytes = Side * kUnit;
      if constexpr (std::has_single_bit(unsigned{kRowBytes}) && kRowBytes >= kBlockBytes &&
                    kRowBytes <= HWY_MAX_BYTES) {
        by_rows<Side>(finish, at);
      } else {
        by_elements<Side, 0>(finish, at);
      }
      pace.worked(Side * kRowBytes);
    });
  }

  template <int Side>
  static HWY_INLINE void by_rows(const Finish& finish, const Cursor& at) {
    const ByteTag<Side * kUnit> d;
    hn::Vec<decltype(d)> rows[Side];
#pragma GCC unroll 4
    for (int first = 0; first < Side; first += kBlockBytes / kUnit) {
      const auto address = [&](int col) SHEAF_INLINE_LAMBDA { return at.in + (col * Side + first) * kUnit; };
      load_transposed<kUnit>(d, address, rows + first);
    }
#pragma GCC unroll 8
    for (int row = 0; row < Side; ++row) put(finish, d, rows[row], at, row * Side);
  }

  // Vectors run across the output's rows, from element `First` on. The stores happen on the way back.
  template <int Side, int First>
  static HWY_INLINE void by_elements(const Finish& finish, const Cursor& at) {
    if constexpr (First < Side * Side) {
      const UnitTag<kUnit, std::bit_floor(unsigned{Side * Side - First})> d;
      constexpr int kCount = kBytesOfVector<decltype(d)> / kUnit;
      constexpr auto kSourceOf = [](int element) { return element % Side * Side + element / Side; };
      hn::Vec<decltype(d)> v;
      if constexpr (kUnit == 4 && Side <= 3 && kCount >= Side * Side - 1) {
        // All that moves is in one vector.
        alignas(HWY_MAX_BYTES) int32_t order[kCount];
        for (int element = 0; element < kCount; ++element) order[element] = kSourceOf(element);
        v = hn::TableLookupLanes(load(d, at.in), hn::SetTableIndices(d, order));
      } else {
        v = gather<kUnit>(
            d, [&](int element) SHEAF_INLINE_LAMBDA { return at.in + kSourceOf(element) * kUnit; }, First);
      }
      by_elements<Side, First + kCount>(finish, at);
      put(finish, d, v, at, First);
    }
  }

  template <class D>
  static HWY_INLINE void put(const Finish& finish, D d, hn::Vec<D> v, const Cursor& at, int element) {
    const std::byte* addend = Finish::kSources == 2 ? at.second + element * kUnit : nullptr;
    store(d, finish.apply(d, v, addend), at.out + element * kUnit);
  }
};

}  // namespace

constexpr MovingKernels kSmallSquareKernels = narrow_kernels<SmallSquares>();

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sheaf::impl::cpu {

const MovingKernels& small_square_kernels(int isa) {
  const int narrow = HWY_NAMESPACE::narrow_isa(isa);
  return *SHEAF_FOR_ISA(narrow, kSmallSquareKernels);
}

}  // namespace sheaf::impl::cpu
#endif
