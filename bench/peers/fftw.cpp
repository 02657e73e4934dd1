#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "bench/peers/fft_loops.hpp"
#include "bench/peers/library.hpp"
#include "bench/peers/loading.hpp"

namespace bench {
namespace {

struct Dimension {
  ptrdiff_t length, in_stride, out_stride;
};

constexpr unsigned kMeasure = 0;
constexpr unsigned kEstimate = 1U << 6;

// One precision of FFTW.
class Precision {
 public:
  explicit Precision(const std::string& suffix)
      : prefix_("fftw" + suffix + "_"),
        core_({"libfftw3" + suffix + ".so.3"}),
        threads_({"libfftw3" + suffix + "_omp.so.3", "libfftw3" + suffix + "_threads.so.3"}) {
    threads_.get<int()>(prefix_ + "init_threads")();
  }

  std::string version() const { return core_.get<const char>(prefix_ + "version"); }

  // The planner holds wisdom only during this call, so that neither Sheaf's use of FFTW nor an estimate profits from a
  // measurement.
  template <class Case>
  Kernel plan_apart(const Case& fft, int threads, bool measure) {
    auto* forget_wisdom = core_.get<void()>(prefix_ + "forget_wisdom");
    forget_wisdom();
    if (!measure) return plan(fft, threads, false);
    core_.get<int(const char*)>(prefix_ + "import_wisdom_from_string")(wisdom.c_str());
    Kernel kernel = plan(fft, threads, true);
    wisdom.clear();
    core_.get<void(void (*)(char, void*), void*)>(prefix_ + "export_wisdom")(
        [](char letter, void* text) { *static_cast<std::string*>(text) += letter; }, &wisdom);
    forget_wisdom();
    return kernel;
  }

  template <class Case>
  Kernel plan(const Case& fft, int threads, bool measure) const {
    auto* set_threads = threads_.get<void(int)>(prefix_ + "plan_with_nthreads");
    const std::string variant = variant_of(fft);
    set_threads(threads);
    void* made = plan_guru(fft, variant, measure ? kMeasure : kEstimate);
    set_threads(1);
    if (made == nullptr) throw std::runtime_error("no plan");
    return [plan = std::shared_ptr<void>(made, core_.get<void(void*)>(prefix_ + "destroy_plan")),
            execute = core_.get<void(void*, void*, void*)>(prefix_ + "execute_" + variant)](const Operands& data) {
      execute(plan.get(), data[0], data[1]);
    };
  }

  std::string wisdom;

 private:
  static const char* variant_of(const FftCase& fft) {
    return !fft.is_real() ? "dft" : fft.is_inverse() ? "dft_c2r" : "dft_r2c";
  }
  static const char* variant_of(const DctCase& /*dct*/) { return "r2r"; }

  void* plan_guru(const DctCase& dct, const std::string& variant, unsigned flags) const {
    // The values of FFTW_REDFT00, 10, 01 and 11 in fftw3.h. Each RODFT is 4 more.
    constexpr int kCosineKinds[] = {3, 5, 4, 6};
    const std::vector<int> kinds(dct.lengths.size(), kCosineKinds[dct.number - 1] + (dct.sine ? 4 : 0));
    std::vector<Dimension> axes;
    int64_t stride = dct.elements();
    for (const int64_t length : dct.lengths) {
      stride /= length;
      axes.push_back({length, stride, stride});
    }
    const Dimension batch[] = {{dct.count, dct.elements(), dct.elements()}, {dct.inner, 1, 1}};
    const auto from = scratch_memory(dct.count * dct.item_bytes());
    const auto to = dct.in_place ? from : scratch_memory(dct.count * dct.item_bytes());
    return core_.get<void*(int, const Dimension*, int, const Dimension*, void*, void*, const int*, unsigned)>(
        prefix_ + "plan_guru64_" + variant)(static_cast<int>(axes.size()), axes.data(), 2, batch, from.get(), to.get(),
                                            kinds.data(), flags);
  }

  void* plan_guru(const FftCase& fft, const std::string& variant, unsigned flags) const {
    const FftCase::Side in = fft.in();
    const FftCase::Side out = fft.out();
    std::vector<Dimension> axes(fft.rank());
    for (int axis = 0; axis < fft.rank(); ++axis) axes[axis] = {fft.lengths[axis], in.strides[axis], out.strides[axis]};
    const Dimension batch[] = {{fft.count, in.elements, out.elements}, {fft.inner, 1, 1}};
    // Measuring overwrites the arrays.
    const auto from = scratch_memory(fft.count * in.bytes);
    const auto to = fft.in_place ? from : scratch_memory(fft.count * out.bytes);
    const std::string name = prefix_ + "plan_guru64_" + variant;
    if (fft.is_real()) {
      return core_.get<void*(int, const Dimension*, int, const Dimension*, void*, void*, unsigned)>(name)(
          fft.rank(), axes.data(), 2, batch, from.get(), to.get(), flags);
    }
    return core_.get<void*(int, const Dimension*, int, const Dimension*, void*, void*, int, unsigned)>(name)(
        fft.rank(), axes.data(), 2, batch, from.get(), to.get(), fft.is_inverse() ? 1 : -1, flags);
  }

  std::string prefix_;
  Library core_, threads_;
};

class Fftw final : public Peer {
 public:
  explicit Fftw(PeerSettings settings) : settings_(std::move(settings)) {
    if (settings_.wisdom.empty()) return;
    // The file holds the wisdom of each precision, with a form feed between them.
    std::ifstream file(settings_.wisdom);
    std::getline(file, single_.wisdom, '\f');
    std::getline(file, double_.wisdom, '\f');
    if (!single_.wisdom.empty() && (!single_.wisdom.starts_with("(fftw-") || file.fail())) {
      throw std::invalid_argument(settings_.wisdom + " is not a wisdom file of sheaf-bench");
    }
    if (!std::ofstream(settings_.wisdom, std::ios::app))
      throw std::invalid_argument("cannot write " + settings_.wisdom);
  }

  std::string version() const override { return double_.version(); }

  Offers fft(const FftCase& fft) override {
    const auto offer = [&](const char* name, bool measure) {
      return Offer{name, [this, fft, measure] { return plan_in_parts(fft, settings_.threads, measure); }};
    };
    return {offer("fftw:measure", true), offer("fftw:estimate", false)};
  }

  FftLibrary fft_library() override {
    // To measure a longer line takes FFTW minutes.
    constexpr int64_t kLongestMeasured = 1 << 18;
    const auto planner = [this](const FftCase& fft, int threads) {
      return plan_in_parts(fft, threads, fft.lengths.back() <= kLongestMeasured);
    };
    return {"fftw", planner, settings_.threads, false};
  }

  DctPlanner dct_planner() override {
    return [this](const DctCase& dct, int threads) { return plan(dct, threads, true); };
  }

  VendorFft plan_fft(const FftCase& fft, bool measure) override {
    return {precision_of(fft.type).plan(fft, settings_.threads, measure)};
  }

 private:
  Precision& precision_of(Type type) { return type == Type::f64 ? double_ : single_; }

  Kernel plan_in_parts(const FftCase& fft, int threads, bool measure) {
    return with_fft_loops(fft, threads, false,
                          [&](const FftCase& part, int part_threads) { return plan(part, part_threads, measure); });
  }

  template <class Case>
  Kernel plan(const Case& fft, int threads, bool measure) {
    Precision& precision = precision_of(fft.type);
    const size_t known = precision.wisdom.size();
    Kernel kernel = precision.plan_apart(fft, threads, measure);
    if (precision.wisdom.size() != known && !settings_.wisdom.empty()) {
      // Renaming keeps the file whole if the run is interrupted.
      const std::string temporary = settings_.wisdom + "." + std::to_string(getpid());
      if (std::ofstream(temporary) << single_.wisdom << '\f' << double_.wisdom << '\f' << std::flush) {
        std::filesystem::rename(temporary, settings_.wisdom);
      }
    }
    return kernel;
  }

  PeerSettings settings_;
  Precision single_{"f"}, double_{""};
};

}  // namespace

std::unique_ptr<Peer> make_fftw(const PeerSettings& settings) { return std::make_unique<Fftw>(settings); }

}  // namespace bench
