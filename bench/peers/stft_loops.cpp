#include <algorithm>
#include <cstring>

#include "bench/peers/library.hpp"
#include "bench/peers/parallel.hpp"
#include "bench/peers/spectral_loops.hpp"

namespace bench {
namespace {

template <class T>
SHEAF_BENCH_USER_LOOP void store_products(T* __restrict to, const T* __restrict a, const T* __restrict b,
                                          int64_t count) {
  for (int64_t at = 0; at < count; ++at) to[at] = a[at] * b[at];
}

template <class T>
SHEAF_BENCH_USER_LOOP void add_products(T* __restrict to, const T* __restrict a, const T* __restrict b, int64_t count) {
  for (int64_t at = 0; at < count; ++at) to[at] += a[at] * b[at];
}

template <class T>
SHEAF_BENCH_USER_LOOP void store_powers(T* __restrict to, const T* __restrict bins, int64_t count) {
  for (int64_t at = 0; at < count; ++at) to[at] = bins[2 * at] * bins[2 * at] + bins[2 * at + 1] * bins[2 * at + 1];
}

template <class T>
class StftLoops {
 public:
  StftLoops(const FftLibrary& library, const StftCase& stft, const T* window)
      : stft_(stft),
        window_(window, window + stft.window),
        threads_(library.threads),
        takes_any_input_(library.takes_any_input) {
    // An even number of frames keeps every chunk of spectra aligned to 16 bytes.
    chunk_ = std::max<int64_t>(2, std::min(kChunkBytes / (stft.fft_length * bytes_of(stft.type)), stft.frames) / 2 * 2);
    const bool inverse = stft.kind == StftKind::inverse;
    FftCase fft;
    fft.kind = inverse ? FftKind::real_inverse : FftKind::real_forward;
    fft.type = stft.type;
    fft.lengths = {stft.fft_length};
    fft.count = chunk_;
    transform_ = library.plan(fft, 1);
    for (int thread = 0; thread < threads_; ++thread) {
      scratch_.push_back(
          {zeros(chunk_ * stft.fft_length), zeros(2 * chunk_ * stft.bins()), zeros(chunk_ * stft.hop + stft.window)});
    }
    if (inverse) compute_gains();
  }

  void run(const Operands& data) const {
    T *in = static_cast<T*>(data[0]), *out = static_cast<T*>(data[1]);
    if (stft_.kind != StftKind::inverse) {
      const int64_t chunks = (stft_.signals * stft_.frames + chunk_ - 1) / chunk_;
      return in_parallel(chunks, threads_, [&](int64_t first, int64_t last, int thread) {
        for (int64_t chunk = first; chunk < last; ++chunk) analyse(in, out, chunk * chunk_, scratch_[thread]);
      });
    }
    const int64_t parts = std::min((threads_ + stft_.signals - 1) / stft_.signals, stft_.frames);  // of one signal
    in_parallel(stft_.signals * parts, threads_, [&](int64_t first, int64_t last, int thread) {
      for (int64_t task = first; task < last; ++task) {
        const int64_t signal = task / parts, part = task % parts;
        synthesize(in + signal * stft_.frames * 2 * stft_.bins(), out + signal * stft_.samples(),
                   stft_.frames * part / parts, stft_.frames * (part + 1) / parts, scratch_[thread]);
      }
    });
  }

 private:
  struct Scratch {
    std::shared_ptr<T> frames, spectra, sums;
  };

  static std::shared_ptr<T> zeros(int64_t count) {
    std::shared_ptr<T> memory = std::reinterpret_pointer_cast<T>(scratch_memory(count * sizeof(T)));
    std::fill_n(memory.get(), count, 0);
    return memory;
  }

  // How many earlier frames reach into a frame.
  int64_t overlapping() const { return (stft_.window - 1) / stft_.hop; }

  void compute_gains() {
    gains_.resize(stft_.samples());
    for (int64_t frame = 0; frame < stft_.frames; ++frame) {
      add_products(gains_.data() + frame * stft_.hop, window_.data(), window_.data(), stft_.window);
    }
    for (T& gain : gains_) gain = gain == 0 ? 0 : 1 / (gain * static_cast<T>(stft_.fft_length));
  }

  // The frames of all signals count as one sequence.
  void analyse(const T* signals, T* out, int64_t first, const Scratch& scratch) const {
    const int64_t count = std::min(chunk_, stft_.signals * stft_.frames - first), bins = stft_.bins();
    for (int64_t at = 0, signal = first / stft_.frames, frame = first % stft_.frames; at < count; ++at) {
      store_products(scratch.frames.get() + at * stft_.fft_length,
                     signals + signal * stft_.samples() + frame * stft_.hop, window_.data(), stft_.window);
      if (++frame < stft_.frames) continue;
      frame = 0;
      ++signal;
    }
    const bool direct = stft_.kind == StftKind::forward && count == chunk_;
    transform_({scratch.frames.get(), direct ? out + 2 * first * bins : scratch.spectra.get(), nullptr});
    if (stft_.kind == StftKind::power) {
      store_powers(out + first * bins, scratch.spectra.get(), count * bins);
    } else if (!direct) {
      std::copy_n(scratch.spectra.get(), 2 * count * bins, out + 2 * first * bins);
    }
  }

  // Writes the samples from the start of frame `first` to that of frame `last`, or to the signal's end.
  void synthesize(T* spectra, T* signal, int64_t first, int64_t last, const Scratch& scratch) const {
    const int64_t hop = stft_.hop, scalars = 2 * stft_.bins(), room = chunk_ * hop + stft_.window;
    T* sums = scratch.sums.get();
    std::fill_n(sums, room, 0);
    for (int64_t frame = std::max<int64_t>(0, first - overlapping()); frame < last; frame += chunk_) {
      const int64_t count = std::min(chunk_, last - frame);
      T* bins = spectra + frame * scalars;
      if (!takes_any_input_ || count < chunk_) {
        std::copy_n(bins, count * scalars, scratch.spectra.get());
        bins = scratch.spectra.get();
      }
      transform_({bins, scratch.frames.get(), nullptr});
      for (int64_t at = 0; at < count; ++at) {
        add_products(sums + at * hop, scratch.frames.get() + at * stft_.fft_length, window_.data(), stft_.window);
      }

      const bool ends_signal = frame + count == stft_.frames;
      const int64_t begin = std::max<int64_t>(0, first - frame) * hop;
      const int64_t end = ends_signal ? stft_.samples() - frame * hop : count * hop;
      // Away from the ends the gains repeat with each hop, so the same few stay in the cache.
      const int64_t gain_frame = ends_signal ? frame : std::min(frame, overlapping());
      store_products(signal + frame * hop + begin, sums + begin, gains_.data() + gain_frame * hop + begin, end - begin);
      std::copy_n(sums + count * hop, stft_.window, sums);
      std::fill(sums + stft_.window, sums + room, 0);
    }
  }

  StftCase stft_;
  std::vector<T> window_;
  int threads_;
  bool takes_any_input_;
  int64_t chunk_;  // frames
  Kernel transform_;
  std::vector<T> gains_;  // what each sum of windowed frames is multiplied by
  std::vector<Scratch> scratch_;
};

template <class T>
Kernel kernel_of(const FftLibrary& library, const StftCase& stft, const void* window) {
  const auto loops = std::make_shared<StftLoops<T>>(library, stft, static_cast<const T*>(window));
  return [loops](const Operands& data) { loops->run(data); };
}

}  // namespace

Kernel stft_loops(const FftLibrary& library, const StftCase& stft, const void* window) {
  return stft.type == Type::f64 ? kernel_of<double>(library, stft, window) : kernel_of<float>(library, stft, window);
}

}  // namespace bench
