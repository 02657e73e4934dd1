// `sheaf-bench threads`: times a default handle against one with a single thread, on idle cores and in the situations
// where something else wants them. Each timing has a process of its own, so that no situation's threads outlast it.
#include <dlfcn.h>
#include <omp.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <complex>
#include <csignal>
#include <cstdio>
#include <functional>
#include <sheaf/sheaf.hpp>
#include <thread>

#include "bench/options.hpp"

namespace bench {
namespace {

constexpr int64_t kPoints = 1024, kLines = 64;
constexpr int kRounds = 3;
// How many times as long as one thread the default may take. On idle cores it should gain, by as much as it can.
constexpr double kIdle = 0, kCrowded = 1.2, kInCache = 1.05;

// What a situation is given: a handle, and how long to time for.
struct Trial {
  sheaf::Handle& handle;
  double seconds;

  // The mean and not the median, since rare long waits are what is looked for.
  double mean_time(const std::function<void()>& round) const {
    using Clock = std::chrono::steady_clock;
    round();
    const Clock::time_point start = Clock::now();
    for (int rounds = 1;; ++rounds) {
      round();
      const double elapsed = std::chrono::duration<double>(Clock::now() - start).count();
      if (elapsed >= seconds) return elapsed / rounds;
    }
  }
};

void require(bool is_right) {
  if (!is_right) throw std::runtime_error("the result is wrong");
}

bool are_ones(const std::vector<std::complex<float>>& bins) {
  return std::ranges::all_of(bins, [](std::complex<float> bin) { return std::abs(bin - 1.0F) < 1e-5F; });
}

// Complex f32 lines. Each is an impulse, so every bin is 1.
class Lines {
 public:
  explicit Lines(const sheaf::Handle& handle, int64_t count = kLines)
      : fft_(handle, {.shape = {count, kPoints}, .axes = {1}}), in_(count * kPoints), out_(in_.size()) {
    for (int64_t line = 0; line < count; ++line) in_[line * kPoints] = 1;
  }

  void transform() { fft_.execute(in_, out_); }

  double time(
      const Trial& trial, const std::function<void()>& before = [] {}) {
    const double seconds = trial.mean_time([&] {
      before();
      transform();
    });
    require(are_ones(out_));
    return seconds;
  }

 private:
  sheaf::Fft<float> fft_;
  std::vector<std::complex<float>> in_, out_;
};

// Runs `work` in other processes for as long as the calling one lives.
void start_neighbours(int count, const std::function<void()>& work) {
  for (int neighbour = 0; neighbour < count; ++neighbour) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (const pid_t parent = getppid(); parent != 1 && getppid() == parent;) work();
    std::_Exit(0);
  }
}

double beside_itself(const Trial& trial) {
  Lines lines(trial.handle);
  start_neighbours(omp_get_num_procs() - 1, [&] { lines.transform(); });
  return lines.time(trial);
}

double beside_busy_processes(const Trial& trial) {
  start_neighbours(omp_get_num_procs() - 1, [] {});
  return Lines(trial.handle).time(trial);
}

// As NumPy's product does, this leaves OpenBLAS's threads spinning.
double after_openblas(const Trial& trial) {
  void* openblas = dlopen("libopenblas.so.0", RTLD_NOW);
  if (openblas == nullptr) throw std::invalid_argument(dlerror());
  using Gemm =
      void (*)(int, int, int, int, int, int, double, const double*, int, const double*, int, double, double*, int);
  const auto gemm = reinterpret_cast<Gemm>(dlsym(openblas, "cblas_dgemm"));
  constexpr int kSide = 200, kRowMajor = 101, kPlain = 111;
  std::vector<double> a(size_t{kSide} * kSide, 1), c(a.size());
  return Lines(trial.handle).time(trial, [&] {
    gemm(kRowMajor, kPlain, kPlain, kSide, kSide, kSide, 1, a.data(), kSide, a.data(), kSide, 0, c.data(), kSide);
  });
}

double after_openmp(const Trial& trial) {
  std::vector<float> values(1 << 17, 1);
  return Lines(trial.handle).time(trial, [&] {
#pragma omp parallel for
    for (float& value : values) value = 2 - value;
  });
}

double on_lent_openmp(const Trial& trial) {
  trial.handle.set_thread_pool([](void* /*context*/, int32_t count, sheaf_task task, void* argument) {
#pragma omp parallel for
    for (int32_t index = 0; index < count; ++index) task(argument, index);
  });
  return after_openmp(trial);
}

double after_large_cholesky(const Trial& trial) {
  constexpr int64_t kOrder = 600;
  std::vector<double> identity(kOrder * kOrder);
  for (int64_t row = 0; row < kOrder; ++row) identity[row * (kOrder + 1)] = 1;
  return Lines(trial.handle).time(trial, [&] {
    require(sheaf_potrf_batch(trial.handle.get(), SHEAF_F64, SHEAF_LAYOUT_COL_MAJOR, SHEAF_LOWER, kOrder,
                              identity.data(), kOrder, 0, 1, nullptr, nullptr) == SHEAF_OK);
  });
}

double on_one_core(const Trial& trial) {
  Lines lines(trial.handle);
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  return lines.time(trial);
}

double with_too_many_threads(const Trial& trial) {
  omp_set_num_threads(32 * omp_get_num_procs());
  return Lines(trial.handle).time(trial);
}

// The time of one call, from the calls that all threads make together.
double from_many_threads(const Trial& trial) {
  std::atomic<int64_t> calls{0};
  std::vector<std::jthread> callers(64);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&, lines = Lines(trial.handle)](const std::stop_token& stop) mutable {
      for (; !stop.stop_requested(); ++calls) lines.transform();
    });
  }
  const auto start = std::chrono::steady_clock::now();
  calls = 0;
  std::this_thread::sleep_for(std::chrono::duration<double>(trial.seconds));
  const auto made = static_cast<double>(calls);
  const double elapsed = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  for (std::jthread& caller : callers) caller.request_stop();
  return elapsed / made;
}

// The caller windows frames, has them transformed and adds up their power, so the data is in its cache throughout.
template <int64_t Frames>
double between_own_loops(const Trial& trial) {
  constexpr int64_t kBins = kPoints / 2 + 1, kHop = kPoints / 4;
  const sheaf::RealFft<float> fft(trial.handle, {.shape = {Frames, kPoints}, .axes = {1}});
  std::vector<float> signal(Frames * kHop + kPoints, 1), window(kPoints, 1), frames(Frames * kPoints), power(2 * kBins);
  std::vector<std::complex<float>> spectra(Frames * kBins);
  const double seconds = trial.mean_time([&] {
    for (int64_t frame = 0; frame < Frames; ++frame) {
#pragma omp simd
      for (int64_t at = 0; at < kPoints; ++at) frames[frame * kPoints + at] = window[at] * signal[frame * kHop + at];
    }
    fft.execute(frames, spectra);
    std::ranges::fill(power, 0);
    for (int64_t frame = 0; frame < Frames; ++frame) {
      const auto* parts = reinterpret_cast<const float*>(&spectra[frame * kBins]);
#pragma omp simd
      for (int64_t at = 0; at < 2 * kBins; ++at) power[at] += parts[at] * parts[at];
    }
  });
  require(std::abs(power[0] / (Frames * kPoints * kPoints) - 1) < 1e-5);
  return seconds;
}

template <int64_t Count>
double alone(const Trial& trial) {
  return Lines(trial.handle, Count).time(trial);
}

// One transform whose passes would move its data from core to core.
template <int64_t Rows, int64_t Columns>
double one_item(const Trial& trial) {
  const sheaf::Fft<float> fft(trial.handle, {.shape = {Rows, Columns}, .axes = {0, 1}});
  std::vector<std::complex<float>> in(Rows * Columns), out(in.size());
  in[0] = 1;
  const double seconds = trial.mean_time([&] { fft.execute(in, out); });
  require(are_ones(out));
  return seconds;
}

struct Situation {
  const char* name;
  double most;
  double (*time)(const Trial& trial);
};

constexpr Situation kSituations[] = {
    {"idle-16-lines", kIdle, alone<16>},
    {"idle-64-lines", kIdle, alone<kLines>},
    {"idle-in-memory", kIdle, alone<8192>},
    {"lent-openmp", kIdle, on_lent_openmp},
    {"beside-itself", kCrowded, beside_itself},
    {"beside-busy-processes", kCrowded, beside_busy_processes},
    {"after-openblas", kCrowded, after_openblas},
    {"after-openmp", kCrowded, after_openmp},
    {"after-cholesky-600", kCrowded, after_large_cholesky},
    {"narrowed-to-one-core", kCrowded, on_one_core},
    {"too-many-threads", kCrowded, with_too_many_threads},
    {"64-callers", kCrowded, from_many_threads},
    {"32-frames", kInCache, between_own_loops<32>},
    {"64-frames", kInCache, between_own_loops<64>},
    {"128-frames", kInCache, between_own_loops<128>},
    {"one-line-of-65536", kInCache, one_item<1, 65536>},
    {"one-image-of-256x256", kInCache, one_item<256, 256>},
};

// Throws std::invalid_argument if the machine lacks something that the situation needs.
double time_in_child(const Situation& situation, int threads, double seconds) {
  struct Answer {
    double seconds;
    bool lacking;
    char failure[256];
  };
  static auto* const answer =
      static_cast<Answer*>(mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  *answer = {0, false, "the process ended early"};
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    try {
      sheaf::Handle handle;
      handle.set_threads(threads);
      answer->seconds = situation.time({handle, seconds});
    } catch (const std::exception& error) {
      answer->lacking = dynamic_cast<const std::invalid_argument*>(&error) != nullptr;
      std::snprintf(answer->failure, sizeof answer->failure, "%s", error.what());
    }
    std::_Exit(0);
  }
  waitpid(child, nullptr, 0);
  if (answer->lacking) throw std::invalid_argument(answer->failure);
  if (answer->seconds == 0) throw std::runtime_error(answer->failure);
  return answer->seconds;
}

void print_times(const Situation& situation, double seconds) {
  std::array<std::array<double, kRounds>, 2> times{};  // by the handle's setting
  for (int round = 0; round < kRounds; ++round) {
    for (const int threads : {0, 1}) times[threads][round] = time_in_child(situation, threads, seconds / (2 * kRounds));
  }
  for (auto& rounds : times) std::ranges::sort(rounds);
  const double by_default = times[0][kRounds / 2], on_one = times[1][kRounds / 2], ratio = by_default / on_one;
  std::printf("%-24s %11.1f %11.1f %6.2f", situation.name, by_default * 1e6, on_one * 1e6, ratio);
  if (situation.most != kIdle)
    std::printf("  (target %g: %s)", situation.most, ratio <= situation.most ? "met" : "missed");
  std::printf("\n");
}

}  // namespace

int run_threads(const SuiteOptions& options) {
  for (const std::string& name : options.patterns) {
    if (std::ranges::none_of(kSituations, [&](const Situation& situation) { return name == situation.name; })) {
      throw std::runtime_error("there is no situation '" + name + "'; --list shows them");
    }
  }
  if (options.list) {
    for (const Situation& situation : kSituations) std::puts(situation.name);
    return 0;
  }
  std::printf("%s, %d cores, Sheaf %s\n\n%-24s %11s %11s %6s\n", sheaf::Handle().device_name().c_str(),
              omp_get_num_procs(), sheaf_version(), "situation", "default, us", "1 thread", "ratio");
  int status = 0;
  for (const Situation& situation : kSituations) {
    if (!options.patterns.empty() && std::ranges::count(options.patterns, situation.name) == 0) continue;
    try {
      print_times(situation, options.seconds > 0 ? options.seconds : 1.5);
    } catch (const std::invalid_argument& lack) {
      std::printf("%-24s skipped: %s\n", situation.name, lack.what());
    } catch (const std::runtime_error& error) {
      std::printf("%-24s failed: %s\n", situation.name, error.what());
      status = 1;
    }
  }
  return status;
}

}  // namespace bench
