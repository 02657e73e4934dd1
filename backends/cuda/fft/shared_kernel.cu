#include <utility>

#include "backends/common/fft/factoring.hpp"
#include "backends/common/fft/roots.hpp"
#include "backends/cuda/fft/shared_kernel.hpp"
#include "backends/cuda/runtime/scalars.cuh"

namespace sheaf::impl::cuda {
namespace {

#define SHEAF_BUTTERFLY SHEAF_DEVICE
#include "backends/common/fft/butterfly-inl.hpp"

// Always forward: an inverse is the forward transform with its outputs reversed, which the tables see to.
template <class T>
struct ForwardOps {
  using Value = Scalars<T, 2>;

  static SHEAF_DEVICE Value add(Value a, Value b) { return {{a.at[0] + b.at[0], a.at[1] + b.at[1]}}; }
  static SHEAF_DEVICE Value sub(Value a, Value b) { return {{a.at[0] - b.at[0], a.at[1] - b.at[1]}}; }
  static SHEAF_DEVICE Value times(Value a, double c) {
    return {{a.at[0] * static_cast<T>(c), a.at[1] * static_cast<T>(c)}};
  }
  static SHEAF_DEVICE Value turn(Value a, double c) { return times({{a.at[1], -a.at[0]}}, c); }
  static SHEAF_DEVICE Value times_add(Value a, double c, Value b) { return add(b, times(a, c)); }
  static SHEAF_DEVICE Value turn_add(Value a, double c, Value b) { return add(b, turn(a, c)); }
  static SHEAF_DEVICE Value turn_sub(Value a, double c, Value b) { return sub(b, turn(a, c)); }

  static SHEAF_DEVICE Value conjugate(Value a) { return {{a.at[0], -a.at[1]}}; }
  static SHEAF_DEVICE Value product(Value a, Value b) {
    return {{a.at[0] * b.at[0] - a.at[1] * b.at[1], a.at[0] * b.at[1] + a.at[1] * b.at[0]}};
  }
};

template <class T, class Stored, bool Spectral = false>
struct SharedFftBody {
  using Arguments = SharedFftArguments;
  using Ops = ForwardOps<T>;
  using Value = typename Ops::Value;
  using Pair = Scalars<Stored, 2>;
  // As many as a multiprocessor has registers for, with a butterfly of the largest radix in each.
  static constexpr int kMostThreads = sizeof(T) == 4 ? 1024 : 512;
  static constexpr int kFewestBlocks = 1;
  static constexpr int kInFlight = 8;
  static constexpr int kPrefetchedBytes = 128;

  struct Group {
    int64_t offset;  // on one side
    int limit;       // the slots of the items that it has lie below this, in scalars
  };

  template <class Entry>
  static SHEAF_DEVICE const Entry* table(const Arguments& arguments, int offset) {
    return aligned<const Entry>(arguments.tables + offset);
  }

  template <int Parts>
  static SHEAF_DEVICE Scalars<Stored, Parts> finished(Scalars<T, Parts> value, T scale) {
    SHEAF_UNROLL
    for (int part = 0; part < Parts; ++part) value.at[part] *= scale;
    return converted<Stored>(value);
  }

  template <bool Loads, int Parts>
  static SHEAF_DEVICE void transfer(const Arguments& arguments, void* address, T* shared, int limit) {
    const SharedSide& side = Loads ? arguments.in : arguments.out;
    auto* data = aligned<Scalars<Stored, Parts>>(address);
    const auto* slots = table<uint16_t>(arguments, side.slots);
    const auto* offsets = side.offsets == kNoTable ? nullptr : table<int32_t>(arguments, side.offsets);
    const auto scale = static_cast<T>(arguments.scale);
    SHEAF_NO_UNROLL
    for (int first = thread_index(); first < side.count; first += kInFlight * block_threads()) {
      int slot[kInFlight];
      int offset[kInFlight];
      SHEAF_UNROLL
      for (int each = 0; each < kInFlight; ++each) {
        const int index = first + each * block_threads();
        slot[each] = index < side.count ? slots[index] : limit;
        offset[each] = index < side.count && offsets != nullptr ? offsets[index] : index;
      }
      Scalars<Stored, Parts> moved[kInFlight]{};
      SHEAF_UNROLL
      for (int each = 0; each < kInFlight; ++each) {
        if (slot[each] >= limit) continue;
        moved[each] =
            Loads ? load_once(data + offset[each]) : finished(*aligned<Scalars<T, Parts>>(shared + slot[each]), scale);
      }
      SHEAF_UNROLL
      for (int each = 0; each < kInFlight; ++each) {
        if (slot[each] >= limit) continue;
        if (Loads) *aligned<Scalars<T, Parts>>(shared + slot[each]) = converted<T>(moved[each]);
        if (!Loads) store_once(data + offset[each], moved[each]);
      }
    }
  }

  template <bool Loads>
  static SHEAF_DEVICE void transfer(const Arguments& arguments, int group_index) {
    const SharedSide& side = Loads ? arguments.in : arguments.out;
    if (side.count == 0) return;
    const Group group = locate(arguments, group_index, Loads);
    SHEAF_NO_UNROLL
    for (int part = 0; part < 2 && side.data[part] != nullptr; ++part) {
      char* data = aligned<char>(side.data[part]) + group.offset;
      if (side.pairs) {
        transfer<Loads, 2>(arguments, data, shared_memory<T>(), group.limit);
      } else {
        transfer<Loads, 1>(arguments, data, shared_memory<T>() + part, group.limit);
      }
    }
    sync_block();
  }

  template <int Points>
  static SHEAF_DEVICE void load_points(int stride, const Pair* data, SharedAccess access, Value (&x)[Points]) {
    Pair loaded[Points]{};
    SHEAF_UNROLL
    for (int point = 0; point < Points; ++point, access.offset += stride) {
      if (point < access.extra) loaded[point] = load_once(data + access.offset);
    }
    SHEAF_UNROLL
    for (int point = 0; point < Points; ++point) x[point] = converted<T>(loaded[point]);
  }

  template <int Points>
  static SHEAF_DEVICE void store_points(const Arguments& arguments, int stride, Pair* data, SharedAccess access,
                                        const Value (&x)[Points]) {
    SHEAF_UNROLL
    for (int point = 0; point < Points; ++point, access.offset += stride) {
      store_once(data + (point == 0 ? access.extra : access.offset),
                 finished(x[point], static_cast<T>(arguments.scale)));
    }
  }

  // Decimation in frequency: the twiddles come after the butterfly, whose outputs take the places of its inputs.
  template <int Points>
  static SHEAF_DEVICE void butterflies(const Arguments& arguments, int pass_index, int group_index) {
    const SharedPass& pass = arguments.passes[pass_index];
    const bool loads = pass_index == 0 && arguments.in.accesses != kNoTable;
    const bool stores = pass_index == arguments.pass_count - 1 && arguments.out.accesses != kNoTable;
    const Group group = loads || stores ? locate(arguments, group_index, loads) : Group{0, kMostSharedScalars};
    char* data = aligned<char>(loads ? arguments.in.data[0] : arguments.out.data[0]) + group.offset;
    SHEAF_NO_UNROLL
    for (int index = thread_index(); index < pass.count; index += block_threads()) {
      const SharedTask task = table<SharedTask>(arguments, pass.tasks)[index];
      if (2 * task.slot >= group.limit) continue;
      Value x[Points];
      if (loads) {
        load_points(pass.access_stride, aligned<Pair>(data),
                    table<SharedAccess>(arguments, arguments.in.accesses)[index], x);
      } else {
        SHEAF_UNROLL
        for (int point = 0, slot = task.slot; point < Points; ++point, slot += pass.stride) {
          x[point] = shared_memory<Value>()[slot];
        }
      }
      butterfly(Ops{}, x);
      if (stores) {
        store_points(arguments, pass.access_stride, aligned<Pair>(data),
                     table<SharedAccess>(arguments, arguments.out.accesses)[index], x);
        continue;
      }
      // Each point is stored as soon as it is twiddled: all twiddles at once would not fit in the registers.
      const bool twiddled = pass.twiddles != kNoTable;
      const Value* twiddles = table<Value>(arguments, twiddled ? pass.twiddles : 0) + task.twiddle;
      SHEAF_UNROLL
      for (int point = 0, slot = task.slot; point < Points; ++point, slot += pass.stride) {
        if (twiddled && point > 0) x[point] = Ops::product(x[point], twiddles[(point - 1) * kTwiddleColumns]);
        shared_memory<Value>()[slot] = x[point];
      }
    }
  }

  template <int... Points>
  static SHEAF_DEVICE void butterflies(const Arguments& arguments, int pass_index, int group_index,
                                       RadixList<Points...> /*all*/) {
    const int radix = arguments.passes[pass_index].kind;
    ((radix == Points ? butterflies<Points>(arguments, pass_index, group_index) : void()), ...);
  }

  // An inverse ignores the imaginary parts of the DC and Nyquist bins. Untangling gives twice the spectrum.
  static SHEAF_DEVICE void pair_bins(const Arguments& arguments, const SharedPass& pass) {
    const auto* tasks = table<SharedTask>(arguments, pass.tasks);
    const auto* partners = table<int32_t>(arguments, pass.partners);
    for (int index = thread_index(); index < pass.count; index += block_threads()) {
      const SharedTask task = tasks[index];
      Value* bin = shared_memory<Value>() + task.slot;
      Value* partner = bin + partners[task.twiddle];
      const bool is_dc = task.twiddle == 0;
      Value a = *bin;
      Value b = Ops::conjugate(pass.kind == kMirrors || (pass.kind == kUntangles && is_dc) ? a : *partner);
      if (pass.kind != kUntangles && is_dc) a.at[1] = b.at[1] = 0;
      if (pass.kind == kMirrors) {
        *partner = b;
        continue;
      }
      const Value sum = Ops::add(a, b);
      const Value turned = Ops::product(Ops::sub(a, b), table<Value>(arguments, pass.twiddles)[task.twiddle]);
      *partner = Ops::conjugate(Ops::sub(sum, turned));
      *bin = Ops::add(sum, turned);
    }
  }

  static SHEAF_DEVICE void sums(const Arguments& arguments, const SharedPass& pass) {
    T* shared = shared_memory<T>();
    for (int index = thread_index(); index < pass.count; index += block_threads()) {
      const SharedSum<T> sum = table<SharedSum<T>>(arguments, pass.tasks)[index];
      const T first = sum.count > 0 ? sum.weights[0] * shared[sum.from[0]] : 0;
      shared[sum.to] = sum.count > 1 ? first + sum.weights[1] * shared[sum.from[1]] : first;
    }
  }

  static SHEAF_DEVICE void products(const Arguments& arguments, const SharedPass& pass, int64_t group_index) {
    const SharedSpectra& spectra = arguments.spectra;
    const int limit = locate(arguments, group_index, true).limit;
    int64_t first_bin = take_digit(group_index, arguments.groups_along) * arguments.items * spectra.strides[0];
    SHEAF_NO_UNROLL
    for (int axis = 1; axis < arguments.batch_axes; ++axis) {
      first_bin += take_digit(group_index, arguments.batch[axis].length) * spectra.strides[axis];
    }
    const auto scale = static_cast<T>(spectra.scale);
    for (int index = thread_index(); index < pass.count; index += block_threads()) {
      const SharedProduct task = table<SharedProduct>(arguments, pass.tasks)[index];
      if (task.from >= limit) continue;
      // The caller's own spectrum may be aligned to only one scalar.
      const T* bin = static_cast<const T*>(spectra.data) + 2 * (first_bin + task.bin);
      const Value factor{{bin[0] * scale, bin[1] * (spectra.conjugate ? -scale : scale)}};
      shared_memory<Value>()[task.to / 2] = Ops::product(shared_memory<Value>()[task.from / 2], factor);
    }
  }

  static SHEAF_DEVICE Group locate(const Arguments& arguments, int64_t index, bool in) {
    const SharedBatchAxis& inner = arguments.batch[0];
    const int64_t first = take_digit(index, arguments.groups_along) * arguments.items;
    const int items = inner.length - first < arguments.items ? static_cast<int>(inner.length - first) : arguments.items;
    Group group{first * (in ? inner.in_stride : inner.out_stride), items * arguments.item_scalars};
    SHEAF_NO_UNROLL
    for (int axis = 1; axis < arguments.batch_axes; ++axis) {
      const SharedBatchAxis& along = arguments.batch[axis];
      group.offset += take_digit(index, along.length) * (in ? along.in_stride : along.out_stride);
    }
    return group;
  }

  static SHEAF_DEVICE void prefetch_group(const Arguments& arguments, int index) {
    if (arguments.prefetch_bytes == 0 || index >= arguments.group_count) return;
    const Group group = locate(arguments, index, true);
    if (group.limit < arguments.items * arguments.item_scalars) return;
    SHEAF_NO_UNROLL
    for (int byte = thread_index() * kPrefetchedBytes; byte < arguments.prefetch_bytes;
         byte += block_threads() * kPrefetchedBytes) {
      prefetch(aligned<char>(arguments.in.data[0]) + group.offset + byte);
    }
  }

  static SHEAF_DEVICE void run(const Arguments& arguments) {
    for (auto index = static_cast<int>(block_index()); index < arguments.group_count;
         index += static_cast<int>(grid_blocks())) {
      if (arguments.clears) {
        const int slots = arguments.items * arguments.item_scalars / 2;
        for (int slot = thread_index(); slot < slots; slot += block_threads()) shared_memory<Value>()[slot] = {};
        sync_block();
      }
      transfer<true>(arguments, index);
      SHEAF_NO_UNROLL
      for (int pass = 0; pass < arguments.pass_count; ++pass) {
        if (Spectral && arguments.passes[pass].kind == kSums) {
          sums(arguments, arguments.passes[pass]);
        } else if (Spectral && arguments.passes[pass].kind == kProducts) {
          products(arguments, arguments.passes[pass], index);
        } else if (arguments.passes[pass].kind < 0) {
          pair_bins(arguments, arguments.passes[pass]);
        }
        butterflies(arguments, pass, index, SharedRadices{});
        if (pass == 0) prefetch_group(arguments, index + arguments.prefetch_ahead);
        sync_block();
      }
      transfer<false>(arguments, index);
    }
  }
};

}  // namespace

Kernel<SharedFftArguments> shared_fft_kernel(Real precision) {
  if (precision == Real::f16) return kernel_of<SharedFftBody<float, Float16>>();
  if (precision == Real::bf16) return kernel_of<SharedFftBody<float, BFloat16>>();
  return precision == Real::f32 ? kernel_of<SharedFftBody<float, float>>() : kernel_of<SharedFftBody<double, double>>();
}

Kernel<SharedFftArguments> shared_spectral_kernel(Real precision) {
  return precision == Real::f32 ? kernel_of<SharedFftBody<float, float, true>>()
                                : kernel_of<SharedFftBody<double, double, true>>();
}

}  // namespace sheaf::impl::cuda
