// Kernels that transform short lines in one butterfly: a line in each lane, or a lone one.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/short_lines.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/real_butterfly-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

// A group of lines. Lanes past the last line repeat it, so a remainder needs no other code.
template <class T, class Byte>
class Lines {
  using L = Lanes<T>;
  using Value = typename L::Value;

 public:
  HWY_INLINE Lines(Byte* first, int64_t step, int64_t count) {
    unrolled<L::kCount>([&]<int I>(Index<I>) SHEAF_INLINED {
      lines_[I] = first;
      first += step & -int64_t{I + 1 < count};
    });
  }

  // The points `first` and on that fill 16 bytes.
  static constexpr int kBlockPoints = cpu::HWY_NAMESPACE::kBlockBytes / L::kElementBytes;
  HWY_INLINE void load_block(int64_t first, Value* x) const {
    L::template load_transposed<L::kElementBytes>(
        [&](int lane) SHEAF_INLINED { return lines_[lane] + first * L::kElementBytes; }, x);
  }

  // One of N points. The compiler merges this with the load of its neighbour.
  template <int N>
  HWY_INLINE Value load(int point) const {
    const int first = std::min(point - point % kBlockPoints, N - kBlockPoints);
    Value block[kBlockPoints];
    load_block(first, block);
    return point == first ? block[0] : block[kBlockPoints - 1];
  }

  template <int N>
  HWY_INLINE void store(const Value* x, int64_t first = 0) const {
    constexpr bool kEndsInBlock = N % L::kCount > 0 && N % L::kCount <= kBlockPoints;
    unrolled<(N + L::kCount - 1) / L::kCount - kEndsInBlock>([&]<int Group>(Index<Group>) SHEAF_INLINED {
      L::template store_transposed<N, Group>(x, [&](int lane) SHEAF_INLINED {
        return lines_[lane] + (first + L::template kGroupStart<N, Group>)*L::kElementBytes;
      });
    });
    if constexpr (kEndsInBlock) {
      Value block[kBlockPoints];
      unrolled<kBlockPoints>([&]<int I>(Index<I>) SHEAF_INLINED { block[I] = x[N - kBlockPoints + I]; });
      cpu::HWY_NAMESPACE::transpose_within_blocks<L::kElementBytes>(typename L::Tag(), block);
      unrolled<kBlockPoints>([&]<int I>(Index<I>) SHEAF_INLINED {
        store_blocks(typename L::Tag(), block[I], I, (first + N - kBlockPoints) * L::kElementBytes);
      });
    }
  }

 private:
  // To this line and every kBlockPoints-th after it.
  template <class D>
  HWY_INLINE void store_blocks(D d, hn::Vec<D> blocks, int line, int64_t offset) const {
    if constexpr (cpu::HWY_NAMESPACE::kBytesOfVector<D> == cpu::HWY_NAMESPACE::kBlockBytes) {
      hn::StoreU(blocks, d, reinterpret_cast<T*>(lines_[line] + offset));
    } else {
      const hn::Half<D> half;
      store_blocks(half, hn::LowerHalf(half, blocks), line, offset);
      store_blocks(half, hn::UpperHalf(half, blocks),
                   line + cpu::HWY_NAMESPACE::kBytesOfVector<D> / L::kElementBytes / 2, offset);
    }
  }

  Byte* lines_[L::kCount];
};

template <class T, int N>
HWY_INLINE void scale_all(typename Lanes<T>::Value* x, double scale) {
  unrolled<N>([&]<int K>(Index<K>) SHEAF_INLINED { x[K] = Lanes<T>::times(x[K], scale); });
}

// Goes through the lines, a group at a time.
template <class T>
class GroupWalk {
 public:
  HWY_INLINE GroupWalk(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                       Prefetcher* prefetcher)
      : meter_(prefetcher),
        in_(in),
        out_(out),
        in_step_(arguments.in_step),
        out_step_(arguments.out_step),
        count_(count) {}

  HWY_INLINE Lines<T, const std::byte> in() const { return {in_, in_step_, count_}; }
  HWY_INLINE Lines<T, std::byte> out() const { return {out_, out_step_, count_}; }

  HWY_INLINE bool next(int points) {
    meter_.report(points * Lanes<T>::kBytes);
    in_ += Lanes<T>::kCount * in_step_;
    out_ += Lanes<T>::kCount * out_step_;
    return (count_ -= Lanes<T>::kCount) > 0;
  }

 private:
  WorkMeter meter_;
  const std::byte* in_;
  std::byte* out_;
  int64_t in_step_, out_step_, count_;
};

template <class T, int N>
void short_lines(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                 Prefetcher* prefetcher) {
  using Value = typename Lanes<T>::Value;
  const Lanes<T> lanes(arguments.inverse);
  const bool scaled = arguments.scale != 1;
  GroupWalk<T> walk(arguments, in, out, count, prefetcher);
  do {
    const auto lines = walk.in();
    Value x[N];
    butterfly<N>(
        lanes, [&](int j) SHEAF_INLINED { return lines.template load<N>(j); },
        [&](int k, Value y) SHEAF_INLINED { x[k] = y; });
    if (HWY_UNLIKELY(scaled)) scale_all<T, N>(x, arguments.scale);
    walk.out().template store<N>(x);
  } while (walk.next(N));
}

// Of the bins between the first and the last, from bin(k) to x[k].
template <class T, int N, class Bin>
HWY_INLINE void untangle_inner_bins(const Bin& bin, typename Lanes<T>::Value* x, typename Lanes<T>::Value conjugate,
                                    const void* twiddles) {
  using L = Lanes<T>;
  unrolled(Indices<(N - 1) / 2>{}, [&]<int K>(Index<K>) SHEAF_INLINED {
    typename L::Value low = bin(K + 1);
    typename L::Value high = bin(N - K - 1);
    L::untangle(low, high, conjugate,
                [&](typename L::Value y) SHEAF_INLINED { return L::multiply_all(y, twiddles, K); });
    x[K + 1] = low;
    x[N - K - 1] = high;
  });
  if constexpr (N % 2 == 0) x[N / 2] = hn::Mul(bin(N / 2), conjugate);
}

template <class T, int N>
void short_real_forward(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                        Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  const void* twiddles = arguments.table;
  const Value conjugate = L::pairs(arguments.scale, -arguments.scale);
  const Value real_part = L::pairs(arguments.scale, 0);
  GroupWalk<T> walk(arguments, in, out, count, prefetcher);
  do {
    const auto lines = walk.in();
    Value x[N + 1];
    butterfly<N>(
        L(), [&](int j) SHEAF_INLINED { return lines.template load<N>(j); },
        [&](int k, Value y) SHEAF_INLINED { x[k] = y; });
    const Value odd_sum = hn::Reverse2(typename L::Tag(), x[0]);
    x[N] = hn::Mul(L::sub(x[0], odd_sum), real_part);
    x[0] = hn::Mul(L::add(x[0], odd_sum), real_part);
    untangle_inner_bins<T, N>([&](int k) SHEAF_INLINED { return x[k]; }, x, conjugate, twiddles);
    walk.out().template store<N + 1>(x);
  } while (walk.next(N));
}

template <class T, int N>
void short_real_inverse(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                        Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  const void* twiddles = arguments.table;
  const Value conjugate = L::pairs(arguments.scale, -arguments.scale);
  const Value half = L::all(arguments.scale / 2);
  GroupWalk<T> walk(arguments, in, out, count, prefetcher);
  do {
    const auto bin = [lines = walk.in()](int k) SHEAF_INLINED { return lines.template load<N + 1>(k); };
    Value x[N];
    x[0] = hn::Mul(hn::MulAdd(hn::DupEven(bin(N)), L::pairs(1, -1), hn::DupEven(bin(0))), half);
    untangle_inner_bins<T, N>(bin, x, conjugate, twiddles);
    butterfly<N>(
        L(), [&](int j) SHEAF_INLINED { return x[j]; }, [&](int k, Value y) SHEAF_INLINED { x[(N - k) % N] = y; });
    walk.out().template store<N>(x);
  } while (walk.next(N));
}

template <class T, int N>
void lone_line(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t /*count*/,
               Prefetcher* /*prefetcher*/) {
  using L = Lanes<T, hn::CappedTag<T, 2>>;
  butterfly<N>(
      L(arguments.inverse), [&](int j) SHEAF_INLINED { return L::load_once(in + j * L::kBytes); },
      [&](int k, typename L::Value x) SHEAF_INLINED { L::store(x, out + k * L::kBytes); });
}

template <class T, int N>
void lone_real_forward(const KernelArguments& /*arguments*/, const std::byte* in, std::byte* out, int64_t /*count*/,
                       Prefetcher* /*prefetcher*/) {
  using Tag = hn::CappedTag<T, 1>;
  using Planar = PlanarLanes<T, Tag>;
  RealButterfly<T, Tag>::template forward<N>(
      [&](int point) SHEAF_INLINED { return Lanes<T, Tag>::load(in + point * sizeof(T)); },
      [&](int bin, typename Planar::Value x) SHEAF_INLINED { Planar::store(x, out + bin * Planar::kBytes); });
}

template <class T, int N>
void lone_real_inverse(const KernelArguments& /*arguments*/, const std::byte* in, std::byte* out, int64_t /*count*/,
                       Prefetcher* /*prefetcher*/) {
  using Tag = hn::CappedTag<T, 1>;
  using Planar = PlanarLanes<T, Tag>;
  RealButterfly<T, Tag>::template real_parts<N>(
      [&](int bin) SHEAF_INLINED {
        const typename Planar::Value x = Planar::load(in + bin * Planar::kBytes);
        return 2 * bin % N == 0 ? x : Planar::add(x, x);
      },
      [&](int point, hn::Vec<Tag> x) SHEAF_INLINED { Lanes<T, Tag>::store(x, out + (N - point) % N * sizeof(T)); });
}

// The arrays of vectors are `out_step` apart when gathering, and `in_step` when scattering.
template <class T, bool Gathers>
void transpose_lines(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                     Prefetcher* prefetcher) {
  using L = Lanes<T>;
  const int64_t last = arguments.length - L::kCount;
  WorkMeter meter(prefetcher);
  for (int64_t line = 0; line < count; line += L::kCount) {
    meter.report(arguments.length * L::kBytes);
    const std::byte* from = in + (Gathers ? line : line / L::kCount) * arguments.in_step;
    std::byte* to = out + (Gathers ? line / L::kCount : line) * arguments.out_step;
    const Lines<T, const std::byte> in_lines(from, arguments.in_step, Gathers ? count - line : 1);
    const Lines<T, std::byte> out_lines(to, arguments.out_step, Gathers ? 1 : count - line);
    for (int64_t next = 0; next < last + L::kCount; next += L::kCount) {
      const int64_t point = std::min(next, last);
      typename L::Value x[L::kCount];
      if constexpr (Gathers) {
        constexpr int kBlockPoints = Lines<T, const std::byte>::kBlockPoints;
        unrolled<L::kCount / kBlockPoints>([&]<int Block>(Index<Block>) SHEAF_INLINED {
          in_lines.load_block(point + Block * kBlockPoints, x + Block * kBlockPoints);
        });
        unrolled<L::kCount>([&]<int I>(Index<I>) SHEAF_INLINED { L::store(x[I], to + (point + I) * L::kBytes); });
      } else {
        unrolled<L::kCount>([&]<int I>(Index<I>) SHEAF_INLINED { x[I] = L::load(from + (point + I) * L::kBytes); });
        out_lines.template store<L::kCount>(x, point);
      }
    }
  }
}

template <class T>
void add_kernels(KernelSet& set) {
  set.gather_lines = transpose_lines<T, true>;
  set.scatter_lines = transpose_lines<T, false>;
  unrolled<kLargestButterfly + 1>([&]<int N>(Index<N>) {
    // Wider vectors would add nothing to these.
    if constexpr (has_butterfly(N) && N <= 25 && Lanes<T>::kBytes <= 32) {
      set.radices[N].lone_line = lone_line<T, N>;
      set.radices[N].lone_real_forward = lone_real_forward<T, N>;
      set.radices[N].lone_real_inverse = lone_real_inverse<T, N>;
    }
    if constexpr (has_whole_butterfly(N) && N >= Lanes<T>::kCount) {
      set.radices[N].short_lines = short_lines<T, N>;
      if constexpr (N <= 16 && N != 11 && N != 13) {
        set.radices[N].short_real_forward = short_real_forward<T, N>;
        set.radices[N].short_real_inverse = short_real_inverse<T, N>;
      }
    }
  });
}

}  // namespace

void add_short_line_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_short_line_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_short_line_kernels)(set, real);
}
#endif
