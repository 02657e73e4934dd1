#include "bench/measure.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <numeric>
#include <random>
#include <thread>
#include <utility>

#include "bench/peers/parallel.hpp"

namespace bench {
namespace {

constexpr int kLeastRounds = 3;
constexpr int kMostRounds = 15;

// A case's arrays. An operand that is overwritten exists several times if it is small, so that a run of calls between
// two restorations is long enough to time.
class Arena {
 public:
  Arena(Workload& workload, const Device& device)
      : workload_(workload),
        uses_(workload.facts().operands),
        device_(device),
        host_(device.on_host() ? device : Device(DeviceOptions{})) {
    int64_t overwritten_bytes = 0;
    for (const OperandUse& use : uses_) overwritten_bytes += use.read && use.written ? use.bytes : 0;
    overwrites_ = overwritten_bytes > 0;
    const int64_t room = device.on_host() ? 16 << 10 : 256 << 20;
    copies_.resize(overwrites_ ? std::clamp<int64_t>(room / overwritten_bytes, 1, 64) : 1);

    for_each_operand([&](int index, const OperandUse& use) {
      if (use.read) inputs_[index] = allocate(host_, use.bytes);
    });
    workload.fill(inputs_);
    for_each_operand([&](int index, const OperandUse& use) { place(index, use); });
    for (int index = 1; index < std::ssize(uses_); ++index) {
      if (uses_[index].bytes > 0) continue;
      results_[index] = results_[0];
      for (Operands& copy : copies_) copy[index] = copy[0];
    }
  }

  bool overwrites() const { return overwrites_; }
  const std::vector<Operands>& copies() const { return copies_; }

  void restore() const {
    for_each_operand([&](int index, const OperandUse& use) {
      if (!use.read || !use.written) return;
      for (const Operands& copy : copies_) device_.copy(copy[index], originals_[index], use.bytes);
    });
    device_.synchronize();
  }

  // Outputs start as NaN, so that a contender cannot pass on the work of the one before.
  bool gives_right_result(const Kernel& kernel) const {
    restore();
    for_each_operand([&](int index, const OperandUse& use) {
      if (use.read) return;
      std::memset(results_[index], 0xFF, use.bytes);
      if (!device_.on_host()) device_.copy(copies_[0][index], results_[index], use.bytes);
    });
    for (const Operands& copy : copies_) kernel(copy);
    device_.synchronize();
    for_each_operand([&](int index, const OperandUse& use) {
      if (use.written && !device_.on_host()) device_.copy(results_[index], copies_[0][index], use.bytes);
    });
    return workload_.is_right(inputs_, results_);
  }

  // The case's own arrays if they are large enough, so that the copy meets the same caches and pages.
  std::array<void*, 2> copy_ends(int64_t bytes) {
    for (int index = 1; index < std::ssize(uses_); ++index) {
      if (!uses_[index].read && std::min(uses_[0].bytes, uses_[index].bytes) >= bytes) {
        return {copies_[0][index], originals_[0]};
      }
    }
    const std::array<void*, 2> ends{allocate(device_, bytes), allocate(device_, bytes)};
    if (device_.on_host()) {
      for (void* end : ends) std::memset(end, 1, bytes);
    }
    return ends;
  }

 private:
  template <class Visit>
  void for_each_operand(const Visit& visit) const {
    for (int index = 0; index < std::ssize(uses_); ++index) {
      if (uses_[index].bytes > 0) visit(index, uses_[index]);
    }
  }

  std::byte* allocate(const Device& device, int64_t bytes) {
    return buffers_.emplace_back(device.allocate(bytes)).get();
  }

  void place(int index, const OperandUse& use) {
    originals_[index] = results_[index] = inputs_[index];
    if (use.read && !device_.on_host()) {
      originals_[index] = allocate(device_, use.bytes);
      device_.copy(originals_[index], inputs_[index], use.bytes);
    }
    const int64_t alignment = device_.on_host() ? 64 : 256;
    const int64_t step = use.read ? (use.bytes + alignment - 1) / alignment * alignment : 0;
    std::byte* next = use.written ? allocate(device_, use.bytes + step * (std::ssize(copies_) - 1)) : nullptr;
    for (Operands& copy : copies_) {
      copy[index] = use.written ? std::exchange(next, next + step) : originals_[index];
    }
    if (use.written) results_[index] = device_.on_host() ? copies_[0][index] : allocate(host_, use.bytes);
  }

  const Workload& workload_;
  std::array<OperandUse, 3> uses_;
  const Device& device_;
  Device host_;
  std::vector<Buffer> buffers_;
  Operands inputs_{}, results_{};  // on the host
  Operands originals_{};           // the inputs, on the device
  std::vector<Operands> copies_;
  bool overwrites_ = false;
};

// OpenMP's and OpenBLAS's threads spin for milliseconds after a call, on the cores that the next contender needs.
void wait_for_idle_threads() {
  // A running thread's time is booked only at the scheduler's ticks, which can be 4 ms apart.
  constexpr auto kNap = std::chrono::milliseconds(5);
  for (int nap = 0; nap < 60; ++nap) {
    const std::clock_t before = std::clock();
    std::this_thread::sleep_for(kNap);
    if (std::clock() - before < CLOCKS_PER_SEC / 1000) return;
  }
}

class Runner {
 public:
  Runner(std::string name, Kernel run, bool restores)
      : name_(std::move(name)), run_(std::move(run)), restores_(restores) {}

  // One sample: the mean time of the calls that fit in about `slice` seconds.
  void sample(const Arena& arena, const Device& device, double slice, bool host_time) {
    if (device.on_host() && device.threads() > 1) wait_for_idle_threads();
    Stopwatch wall;
    double spent = 0;
    double seconds = 0;
    int64_t calls = 0;
    // The first calls bring the contender's code and tables back into the caches. Some Intel processors also throttle
    // AVX-512 at first, if the contender before did not use it. A long call notices neither.
    const double warm_up = std::min(slice, 1e-3);
    while (calls == 0 || spent < warm_up + slice) {
      const bool warm = spent >= warm_up;
      if (restores_) arena.restore();
      const int64_t burst = restores_ ? std::ssize(arena.copies()) : burst_;
      Stopwatch timed;
      for (int64_t call = 0; call < burst; ++call) run_(arena.copies()[restores_ ? call : 0]);
      double elapsed = timed.lap();
      device.synchronize();
      if (!host_time) elapsed += timed.lap();
      spent += wall.lap();
      // A GPU's queue must not fill up while the host's part is timed.
      if (elapsed < (device.on_host() ? 20e-6 : 4e-3) && burst_ < (device.on_host() ? 4096 : 64)) burst_ *= 2;
      if (!warm && elapsed < 2e-3) continue;
      seconds += elapsed;
      calls += burst;
    }
    samples_.push_back(seconds / static_cast<double>(calls));
    std::sort(samples_.begin(), samples_.end());
  }

  double median() const { return (samples_[(samples_.size() - 1) / 2] + samples_[samples_.size() / 2]) / 2; }
  Timing timing() const { return {name_, median(), {}}; }

 private:
  std::string name_;
  Kernel run_;
  bool restores_;
  int64_t burst_ = 1;
  std::vector<double> samples_;
};

Kernel copy_limit(Arena& arena, const Device& device, const Peers& peers, int64_t bytes) {
  const auto [to, from] = arena.copy_ends(bytes);
  if (device.on_host()) {
    const int threads = bytes < 128 << 10 ? 1 : device.threads();
    return [to = static_cast<char*>(to), from = static_cast<char*>(from), bytes, threads](const Operands&) {
      in_parallel(bytes, threads,
                  [&](int64_t first, int64_t last, int) { std::memcpy(to + first, from + first, last - first); });
    };
  }
  for (const auto& peer : peers) {
    if (Kernel copy = peer->device_copy(to, from, bytes)) return copy;
  }
  return [&device, to = to, from = from, bytes](const Operands&) { device.copy(to, from, bytes); };
}

}  // namespace

Measurement measure(Workload& workload, const Device& device, const Peers& peers,
                    const std::function<bool(const std::string& name)>& wanted, double seconds, Offers rivals) {
  Measurement result;
  result.facts = workload.facts();
  // The first plan of a process also loads libraries and code, so the second is the one that is timed.
  workload.plan(device);
  Stopwatch planning;
  const Planned planned = workload.plan(device);
  result.plan_seconds = planning.lap();
  result.plan = sheaf_plan_describe(planned.plan.get());

  Arena arena(workload, device);
  if (!arena.gives_right_result(planned.run)) throw std::runtime_error("wrong result from " + result.plan);
  constexpr int kFirstPeer = 2;
  std::vector<Runner> runners;
  runners.emplace_back("sheaf", planned.run, arena.overwrites());
  if (const Offer limit = workload.limit(device); limit.prepare) {
    runners.emplace_back(limit.name, limit.prepare(), false);
  } else {
    runners.emplace_back("copy", copy_limit(arena, device, peers, result.facts.moved_bytes / 2), false);
  }
  for (Offer& offer : workload.ask_all(peers)) rivals.push_back(std::move(offer));
  for (const Offer& offer : rivals) {
    if (!wanted(offer.name)) continue;
    try {
      Kernel run = offer.prepare();
      if (!arena.gives_right_result(run)) throw std::runtime_error("wrong result");
      runners.emplace_back(offer.name, std::move(run), arena.overwrites());
    } catch (const std::exception& error) {
      result.peers.push_back({offer.name, 0, error.what()});
    }
  }

  const double slice = seconds / kMostRounds / static_cast<double>(runners.size());
  Stopwatch wall;
  double spent = 0;
  double fastest_peer = INFINITY;
  // The order changes, so that no contender always finds the processor as one other has left it.
  std::vector<int> order(runners.size());
  std::iota(order.begin(), order.end(), 0);
  for (int round = 0; round < kMostRounds && (round < kLeastRounds || spent < seconds); ++round) {
    std::shuffle(order.begin(), order.end(), std::mt19937(round));
    for (const int index : order) {
      // A slow peer that is far behind another cannot be the fastest, and would use up the time.
      const bool is_out =
          round > 0 && index >= kFirstPeer && runners[index].median() > std::max(2 * fastest_peer, 0.01);
      if (!is_out) runners[index].sample(arena, device, slice, result.facts.target->host_time);
    }
    fastest_peer = INFINITY;
    for (const Runner& peer : std::span(runners).subspan(kFirstPeer))
      fastest_peer = std::min(fastest_peer, peer.median());
    spent += wall.lap();
  }

  result.sheaf = runners[0].timing();
  result.limit = runners[1].timing();
  for (const Runner& peer : std::span(runners).subspan(kFirstPeer)) result.peers.push_back(peer.timing());
  return result;
}

}  // namespace bench
