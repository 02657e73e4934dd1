// The innermost step of packing. Kernels want vectors whose lanes each come from another matrix, row or column, so a
// few neighbouring elements are loaded from each of those and transposed in registers.

#if defined(SHEAF_CHOLESKY_TRANSPOSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef SHEAF_CHOLESKY_TRANSPOSES_INL
#undef SHEAF_CHOLESKY_TRANSPOSES_INL
#else
#define SHEAF_CHOLESKY_TRANSPOSES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "backends/cpu/cholesky/core/register_tiles-inl.hpp"
#include "backends/cpu/simd/transpose-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::HWY_NAMESPACE {

enum class Direction : uint8_t { pack, unpack };

// A piece is up to kMostElements neighbouring elements at each of F::kItems addresses. A "block" is 16 bytes.
template <class F>
struct Piece {
  using T = typename F::T;
  using D = hn::RebindToUnsigned<typename F::D>;  // more ports shuffle integers
  using V = hn::Vec<D>;
  static constexpr int kUnitBytes = kBytesOfVector<D> / F::kItems;
  static constexpr int kElementBytes = F::kParts * sizeof(T);
  static constexpr int kBlockElements = kBlockBytes / kElementBytes;
  static constexpr int kMostElements = std::min(4, 2 * kBlockElements);
  static constexpr int kVectors = kBlockBytes / kUnitBytes;
  static constexpr int kVectorsPerValue = F::kSize / F::kLanes;

  // The first `Elements` at address(item) become the values at scratch, scratch + step, ..., or the other way round.
  // `sign` comes from sign_for.
  template <Direction Way, int Elements, class Address>
  static HWY_INLINE void move(const Address& address, T* scratch, int64_t step, V sign) {
    V vectors[kVectors];
    if constexpr (Way == Direction::unpack && Elements == 2 * kBlockElements && (kBytesOfVector<D>) > kBlockBytes) {
      V next[kVectors];
      fetch<kBlockElements>(scratch, step, sign, vectors);
      fetch<kBlockElements>(scratch + kBlockElements * step, step, sign, next);
      SHEAF_UNROLLED for (int v = 0; v < kVectors; ++v) store_block_pairs(D(), vectors[v], next[v], address, v);
    } else if constexpr (Elements > kBlockElements || Elements == 3) {
      constexpr int kFirst = Elements > kBlockElements ? kBlockElements : 2;
      const auto rest = [&](int item) { return address(item) + kFirst * F::kParts; };
      move<Way, kFirst>(address, scratch, step, sign);
      move<Way, Elements - kFirst>(rest, scratch + kFirst * step, step, sign);
    } else if constexpr (Way == Direction::unpack) {
      fetch<Elements>(scratch, step, sign, vectors);
      SHEAF_UNROLLED for (int v = 0; v < kVectors; ++v)
          store_blocks<Elements * kElementBytes>(D(), vectors[v], address, v);
    } else {
      if constexpr (Elements == kBlockElements) {
        load_transposed<kUnitBytes>(D(), address, vectors);
      } else {
        SHEAF_UNROLLED for (int v = 0; v < kVectors; ++v) {
          vectors[v] = load_short_blocks<Elements * kElementBytes>(D(), address, v);
        }
        transpose_within_blocks<kUnitBytes>(D(), vectors);
      }
      SHEAF_UNROLLED for (int v = 0; v < Elements * kVectorsPerValue; ++v) {
        store(D(), with_sign(vectors[v], v, sign), place(scratch, step, v));
      }
    }
  }

  // Moves one value whose numbers lie side by side, as in batch-interleaved storage, and so need no transposition.
  template <Direction Way>
  static HWY_INLINE void move_adjacent(T* numbers, T* scratch, V sign) {
    if constexpr (kVectorsPerValue == 1) {
      store(D(), with_sign(load(Way == Direction::pack ? numbers : scratch), 0, sign),
            Way == Direction::pack ? scratch : numbers);
    } else if constexpr (Way == Direction::pack) {
      V re, im;
      hn::LoadInterleaved2(D(), bits(numbers), re, im);
      store(D(), re, scratch);
      store(D(), hn::Xor(im, sign), scratch + F::kLanes);
    } else {
      hn::StoreInterleaved2(load(scratch), hn::Xor(load(scratch + F::kLanes), sign), D(), bits(numbers));
    }
  }

  // The bits to flip on the way, so that complex numbers are conjugated or left alone.
  static HWY_INLINE V sign_for(bool conjugate) {
    const V sign = conjugate ? hn::BitCast(D(), hn::SignBit(typename F::D())) : hn::Zero(D());
    return kVectorsPerValue == 1 ? hn::OddEven(sign, hn::Zero(D())) : sign;
  }

 private:
  // Vector loads and stores may alias any type.
  static HWY_INLINE hn::TFromD<D>* bits(T* numbers) { return reinterpret_cast<hn::TFromD<D>*>(numbers); }
  static HWY_INLINE V load(T* from) { return hn::LoadU(D(), bits(from)); }
  template <class Part>
  static HWY_INLINE void store(Part part, hn::Vec<Part> vector, T* to) {
    hn::StoreU(vector, part, bits(to));
  }

  static HWY_INLINE V with_sign(V vector, int index, V sign) {
    return F::kComplex && (index + 1) % kVectorsPerValue == 0 ? hn::Xor(vector, sign) : vector;
  }

  static HWY_INLINE T* place(T* scratch, int64_t step, int vector) {
    return scratch + vector / kVectorsPerValue * step + vector % kVectorsPerValue * F::kLanes;
  }

  // Loads values from scratch memory, and transposes them so that each block holds the elements of one item.
  template <int Elements>
  static HWY_INLINE void fetch(T* scratch, int64_t step, V sign, V* vectors) {
    SHEAF_UNROLLED for (int v = 0; v < kVectors; ++v) {
      vectors[v] = v < Elements * kVectorsPerValue ? with_sign(load(place(scratch, step, v)), v, sign) : vectors[0];
    }
    transpose_within_blocks<kUnitBytes>(D(), vectors);
  }

  template <class Part, class Address>
  static HWY_INLINE void store_block_pairs(Part part, hn::Vec<Part> first, hn::Vec<Part> second, const Address& address,
                                           int item) {
    const int upper = item + kBytesOfVector<Part> / kUnitBytes / 2;
    if constexpr ((kBytesOfVector<Part>) > 2 * kBlockBytes) {
      const hn::Half<Part> half;
      store_block_pairs(half, hn::LowerHalf(half, first), hn::LowerHalf(half, second), address, item);
      store_block_pairs(half, hn::UpperHalf(half, first), hn::UpperHalf(half, second), address, upper);
    } else {
      store(part, hn::ConcatLowerLower(part, second, first), address(item));
      store(part, hn::ConcatUpperUpper(part, second, first), address(upper));
    }
  }

  template <int Bytes, class Part, class Address>
  static HWY_INLINE hn::Vec<Part> load_short_blocks(Part part, const Address& address, int item) {
    if constexpr (kBytesOfVector<Part> == kBlockBytes) {
      hwy::UnsignedFromSize<Bytes> numbers;
      std::memcpy(&numbers, address(item), Bytes);
      return hn::BitCast(part, hn::Set(hn::Repartition<decltype(numbers), Part>(), numbers));
    } else {
      const hn::Half<Part> half;
      return hn::Combine(part, load_short_blocks<Bytes>(half, address, item + kBytesOfVector<Part> / kUnitBytes / 2),
                         load_short_blocks<Bytes>(half, address, item));
    }
  }

  template <int Bytes, class Part, class Address>
  static HWY_INLINE void store_blocks(Part part, hn::Vec<Part> vector, const Address& address, int item) {
    if constexpr ((kBytesOfVector<Part>) > kBlockBytes) {
      const hn::Half<Part> half;
      store_blocks<Bytes>(half, hn::LowerHalf(half, vector), address, item);
      store_blocks<Bytes>(half, hn::UpperHalf(half, vector), address, item + kBytesOfVector<Part> / kUnitBytes / 2);
    } else if constexpr (Bytes == kBlockBytes) {
      store(part, vector, address(item));
    } else {
      using Short = std::conditional_t<Bytes == 4, float, double>;
      const Short numbers = hn::GetLane(hn::BitCast(hn::Repartition<Short, Part>(), vector));
      std::memcpy(address(item), &numbers, Bytes);
    }
  }
};

}  // namespace sheaf::impl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
