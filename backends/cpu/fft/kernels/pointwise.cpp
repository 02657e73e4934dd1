// Kernels without butterflies.

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fft/kernels/pointwise.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/fft/kernels/storage-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace sheaf::impl::cpu::fft::HWY_NAMESPACE {
namespace {

// Calls body(in, out) for each line.
template <class Body>
HWY_INLINE void for_each_line(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                              const Body& body) {
  const int64_t in_step = arguments.in_step;
  const int64_t out_step = arguments.out_step;
  for (int64_t line = 0; line < count; ++line) body(in + line * in_step, out + line * out_step);
}

// Calls body(offset) for each vector of [0, end), and reports `weight` times its bytes as work.
template <class T, class Body>
HWY_INLINE void for_each_vector(int64_t end, WorkMeter& meter, int weight, const Body& body) {
  for (int64_t offset = 0; offset < end; offset += Lanes<T>::kBytes) {
    meter.report(weight * Lanes<T>::kBytes);
    body(offset);
  }
}

template <class T>
void multiply(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
              Prefetcher* prefetcher) {
  using L = Lanes<T>;
  const int64_t bytes = arguments.length * L::kElementBytes;
  const auto* table = static_cast<const std::byte*>(arguments.table);
  WorkMeter meter(prefetcher);
  for_each_line(arguments, in, out, count, [&](const std::byte* from, std::byte* to) SHEAF_INLINED {
    const auto body = [&](int64_t at) SHEAF_INLINED { L::store(L::multiply(L::load(from + at), table + at), to + at); };
    for_each_vector<T>(bytes - L::kBytes, meter, 1, body);
    body(bytes - L::kBytes);
  });
}

template <class Stored, class T>
HWY_INLINE void store_bin(T re, T im, std::byte* to) {
  auto* parts = reinterpret_cast<Stored*>(to);
  if constexpr (sizeof(Stored) == sizeof(T)) {
    parts[0] = re;
    parts[1] = im;
  } else {
    std::byte rounded[kStoredBytes<T, Stored>];
    store_as<T, Stored>(Lanes<T>::pairs(re, im), rounded);
    std::memcpy(parts, rounded, 2 * sizeof(Stored));
  }
}

// The first bin of a half spectrum and its last are real.
template <class T, class Stored, class Input>
HWY_INLINE void untangle_ends(const Input& input, const std::byte* from, std::byte* to, int64_t pairs, bool inverse) {
  const T first = input.load_scalar(from);
  if (inverse) {
    const T last = input.load_scalar(from + 2 * pairs * sizeof(typename Input::Stored));
    store_bin<Stored, T>((first + last) / 2, (first - last) / 2, to);
  } else {
    const T second = input.load_scalar(from + sizeof(typename Input::Stored));
    store_bin<Stored, T>(first + second, 0, to);
    store_bin<Stored, T>(first - second, 0, to + 2 * pairs * sizeof(Stored));
  }
}

template <class T, class Input, class Stored>
void untangle(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
              Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  // Offsets are those of the working precision.
  constexpr int kInShift = Input::kBytes < L::kBytes ? 1 : 0;
  constexpr int kOutShift = sizeof(Stored) < sizeof(T) ? 1 : 0;
  const int64_t bytes = arguments.length * L::kElementBytes;
  const auto* table = static_cast<const std::byte*>(arguments.table);
  const int64_t mirror = arguments.in_stride - L::kBytes;
  const int64_t pairs = arguments.in_stride / L::kElementBytes;
  const bool inverse = arguments.inverse;
  const bool inner = arguments.inner;
  Input input(arguments);
  WorkMeter meter(prefetcher);
  for_each_line(arguments, in, out, count, [&](const std::byte* from, std::byte* to) SHEAF_INLINED {
    input.start(from);
    if (!inner) untangle_ends<T, Stored>(input, from, to, pairs, inverse);
    for_each_vector<T>(bytes, meter, 2, [&](int64_t at) SHEAF_INLINED {
      Value low = input.load(from + ((L::kElementBytes + at) >> kInShift));
      Value high = L::reversed(input.load(from + ((mirror - at) >> kInShift)));
      L::untangle(low, high, L::pairs(1, -1), [&](Value x) SHEAF_INLINED { return L::multiply(x, table + at); });
      store_as<T, Stored>(low, to + ((L::kElementBytes + at) >> kOutShift));
      store_as<T, Stored>(L::reversed(high), to + ((mirror - at) >> kOutShift));
    });
  });
}

template <class T>
void real_to_complex(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                     Prefetcher* /*prefetcher*/) {
  const int64_t length = arguments.length;
  for_each_line(arguments, in, out, count, [&](const std::byte* from, std::byte* to) SHEAF_INLINED {
    const T* HWY_RESTRICT reals = reinterpret_cast<const T*>(from);
    T* HWY_RESTRICT pairs = reinterpret_cast<T*>(to);
    for (int64_t i = 0; i < length; ++i) {
      pairs[2 * i] = reals[i];
      pairs[2 * i + 1] = 0;
    }
  });
}

template <class T>
void real_parts(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                Prefetcher* /*prefetcher*/) {
  const int64_t length = arguments.length;
  for_each_line(arguments, in, out, count, [&](const std::byte* from, std::byte* to) SHEAF_INLINED {
    const T* HWY_RESTRICT pairs = reinterpret_cast<const T*>(from);
    T* HWY_RESTRICT reals = reinterpret_cast<T*>(to);
    for (int64_t i = 0; i < length; ++i) reals[i] = pairs[2 * i];
  });
}

template <class T, int Count>
void matrix_lines_by(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                     Prefetcher* prefetcher) {
  using L = Lanes<T>;
  using Value = typename L::Value;
  constexpr int64_t kRunTerms = 16;  // a longer sum of like terms would miss the error bound
  const int64_t length = arguments.length;
  const int64_t second = arguments.inverse ? 2 : 1;
  const int64_t last = arguments.out_stride - L::kBytes;
  WorkMeter meter(prefetcher);
  for (int64_t first = 0; first < count; first += Count) {
    meter.report(Count * arguments.out_stride);
    // Results wait until a whole line is read, since they may overwrite it.
    const T* from[Count];
    std::byte* to[Count];
    unrolled<Count>([&]<int I>(Index<I>) SHEAF_INLINED {
      from[I] = reinterpret_cast<const T*>(in + (first + I) * arguments.in_step);
      to[I] = out + (first + I) * arguments.out_step;
    });
    Value results[(kLongestMatrixLine + 1) * sizeof(T) / L::kBytes + 2][Count];
    const auto* row = static_cast<const std::byte*>(arguments.table);
    int vectors = 0;
    const auto sum = [&]<int Width>(Index<Width>) SHEAF_INLINED {
      Value sums[Width * Count];
      const auto sum_run = [&](int64_t start, int64_t next) SHEAF_INLINED {
        unrolled<Width * Count>([&]<int I>(Index<I>) SHEAF_INLINED {
          sums[I] = L::times(L::load(row + I % Width * L::kBytes), from[I / Width][start]);
        });
        row += 2 * L::kBytes;
        const int64_t end = std::min(start + kRunTerms, length);
        for (int64_t j = next; j < end; ++j, row += 2 * L::kBytes) {
          unrolled<Width * Count>([&]<int I>(Index<I>) SHEAF_INLINED {
            sums[I] = L::times_add(L::load(row + I % Width * L::kBytes), from[I / Width][j], sums[I]);
          });
        }
      };
      sum_run(0, second);
      unrolled<Width * Count>([&]<int I>(Index<I>)
                                  SHEAF_INLINED { results[vectors + I % Width][I / Width] = sums[I]; });
      for (int64_t start = kRunTerms; start < length; start += kRunTerms) {
        sum_run(start, start + 1);
        unrolled<Width * Count>([&]<int I>(Index<I>) SHEAF_INLINED {
          Value& result = results[vectors + I % Width][I / Width];
          result = L::add(result, sums[I]);
        });
      }
    };
    for (; vectors * L::kBytes < last; vectors += 2) sum(Index<2>{});
    if (vectors * L::kBytes < arguments.out_stride) {
      sum(Index<1>{});
      ++vectors;
    }
    for (int vector = 0; vector < vectors; ++vector) {
      const int64_t offset = std::min<int64_t>(vector * L::kBytes, last);
      unrolled<Count>([&]<int I>(Index<I>) SHEAF_INLINED { L::store(results[vector][I], to[I] + offset); });
    }
  }
}

template <class T>
void matrix_lines(const KernelArguments& arguments, const std::byte* in, std::byte* out, int64_t count,
                  Prefetcher* prefetcher) {
  constexpr int kLines = 4;
  const int64_t whole = count - count % kLines;
  if (whole > 0) matrix_lines_by<T, kLines>(arguments, in, out, whole, prefetcher);
  if (whole < count)
    matrix_lines_by<T, 1>(arguments, in + whole * arguments.in_step, out + whole * arguments.out_step, count - whole,
                          prefetcher);
}

template <class T>
void add_kernels(KernelSet& set) {
  set.multiply = multiply<T>;
  set.untangle = untangle<T, PlainInput<T>, T>;
  for_each_storage<T>([&]<class Stored>(Stored /*type*/, Real real) {
    set.fused_untangle_forward[static_cast<int>(real)] = untangle<T, PlainInput<T>, Stored>;
    set.fused_untangle_inverse[static_cast<int>(real)] = untangle<T, FusedInput<T, Stored>, T>;
  });
  set.real_to_complex = real_to_complex<T>;
  set.real_parts = real_parts<T>;
  set.matrix_lines = matrix_lines<T>;
}

}  // namespace

void add_pointwise_kernels(KernelSet& set, Real real) {
  real == Real::f32 ? add_kernels<float>(set) : add_kernels<double>(set);
}

}  // namespace sheaf::impl::cpu::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
void sheaf::impl::cpu::fft::add_pointwise_kernels(KernelSet& set, int isa, Real real) {
  SHEAF_FOR_ISA(isa, add_pointwise_kernels)(set, real);
}
#endif
