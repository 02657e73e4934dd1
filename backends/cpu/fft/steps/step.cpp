#include "backends/cpu/fft/steps/step.hpp"

#include <algorithm>
#include <cstring>

#include "backends/common/error.hpp"

#include "backends/cpu/threads.hpp"

namespace sheaf::impl::cpu::fft {
namespace {

class Wrapper : public Step {
 protected:
  Wrapper(const Loop& items, StepPtr child) : items_(items), child_(std::move(child)) {
    scratch_bytes = child_->scratch_bytes;
    work = child_->work;
    label = child_->label;
  }

  void run_child(const std::byte* in, std::byte* out, int64_t first, int64_t count, Scratch scratch) const {
    child_->run(in + first * items_.in_step, out + first * items_.out_step, count, scratch);
  }

  Loop items_;
  StepPtr child_;
};

class Nested final : public Wrapper {
 public:
  Nested(const Loop& outer, int64_t inner_count, bool fused, StepPtr child)
      : Wrapper(outer, std::move(child)), inner_count_(inner_count), fused_(fused) {
    work = capped_product(work, inner_count);
  }

  void run(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const override {
    if (fused_) return child_->run(in, out, count * inner_count_, scratch);
    for (int64_t item = 0; item < count; ++item) run_child(in, out, item, inner_count_, scratch);
  }

 private:
  int64_t inner_count_;
  bool fused_;
};

class Threaded final : public Wrapper {
 public:
  Threaded(const Loop& items, int threads, StepPtr child)
      : Wrapper(items, std::move(child)), threads_(threads), share_(thread_pitch(scratch_bytes, threads)) {
    scratch_bytes = capped_product(share_, std::min<int64_t>(threads, items.count));
    label = text(threads, " threads: ", label);
  }

  void run(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const override {
    parallel_for(count, threads_, [&](int64_t first, int64_t last, int worker) {
      run_child(in, out, first, last - first, {scratch.memory + worker * share_, nullptr});
    });
  }

 private:
  int threads_;
  int64_t share_;
};

class Prefetching final : public Wrapper {
 public:
  Prefetching(const Loop& items, int64_t block, const std::vector<int64_t>& in, const std::vector<int64_t>& out,
              StepPtr child)
      : Wrapper(items, std::move(child)), block_(block), fetches_in_(!in.empty()), fetches_out_(!out.empty()) {
    // A side that is fetched alone takes both places, and otherwise the shorter one repeats some of its bursts.
    const bool both = fetches_in_ && fetches_out_;
    const std::vector<int64_t>& first = fetches_in_ ? in : out;
    const size_t count = both ? std::max(in.size(), out.size()) : (first.size() + 1) / 2;
    for (size_t index = 0; index < count; ++index) {
      bursts_.push_back(both ? Prefetcher::Burst{in[index * in.size() / count], out[index * out.size() / count]}
                             : Prefetcher::Burst{first[2 * index], first[std::min(2 * index + 1, first.size() - 1)]});
    }
  }

  void run(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const override {
    Prefetcher prefetcher(bursts_, work * block_);
    for (int64_t first = 0; first < count; first += block_) {
      const int64_t ahead = first + block_;
      scratch.prefetcher = ahead < count ? &prefetcher : nullptr;
      if (ahead < count) {
        const std::byte* next_in = in + ahead * items_.in_step;
        const std::byte* next_out = out + ahead * items_.out_step;
        prefetcher.start(fetches_in_ ? next_in : next_out, fetches_out_ ? next_out : next_in);
      }
      run_child(in, out, first, std::min(block_, count - first), scratch);
    }
  }

 private:
  int64_t block_;
  bool fetches_in_, fetches_out_;
  std::vector<Prefetcher::Burst> bursts_;
};

void zero_items(const KernelArguments& arguments, const std::byte* /*in*/, std::byte* out, int64_t count,
                Prefetcher* /*prefetcher*/) {
  for (int64_t item = 0; item < count; ++item) std::memset(out + item * arguments.out_step, 0, arguments.length);
}

}  // namespace

KernelStep::KernelStep(Kernel kernel, const KernelArguments& arguments, std::vector<ButterflyPlace> places,
                       int group_shift)
    : kernel_(kernel), arguments_(arguments), places_(std::move(places)), group_shift_(group_shift) {
  const size_t count = places_.size();
  for (int extra = 0; extra < std::max(arguments.in_lookahead, arguments.out_lookahead); ++extra) {
    const ButterflyPlace earlier = places_[extra];
    places_.push_back({earlier.in + arguments.in_step, earlier.out + arguments.out_step, 0});
  }
  arguments_.places = {places_.data(), count};
}

StepPtr kernel_step(Kernel kernel, const KernelArguments& arguments, int64_t work, std::string label) {
  auto step = std::make_unique<KernelStep>(kernel, arguments);
  step->work = work;
  step->label = std::move(label);
  return step;
}

Place Chain::reserve(int64_t item_bytes) {
  const Place place{Place::temporary, temporary_bytes_};
  temporary_bytes_ += round_up(capped_product(item_bytes, block_), SHEAF_WORKSPACE_ALIGNMENT);
  require_memory(temporary_bytes_);
  return place;
}

void Chain::add(Place from, Place to, StepPtr step) {
  scratch_bytes = std::max(scratch_bytes, temporary_bytes_ + step->scratch_bytes);
  work += step->work;
  if (!step->label.empty()) label += (label.empty() ? "" : ", ") + step->label;
  const auto* kernel = dynamic_cast<const KernelStep*>(step.get());
  stages_.push_back({from, to, std::move(step), kernel});
}

void Chain::add_once(Place place, StepPtr step) {
  add(place, place, std::move(step));
  std::rotate(stages_.begin(), stages_.end() - 1, stages_.end());
  ++once_;
}

[[gnu::always_inline]] inline void Chain::run_block(const Link* first, const std::byte* in, std::byte* out,
                                                    int64_t count, Scratch scratch) const {
  // A stage writes the input only where the caller allows that.
  std::byte* const bases[] = {const_cast<std::byte*>(in), out, scratch.memory};
  const Link* const end = stages_.data() + stages_.size();
  for (const Link* stage = first; stage != end; ++stage) {
    const std::byte* from = bases[stage->from.base] + stage->from.offset;
    std::byte* to = bases[stage->to.base] + stage->to.offset;
    if (stage->kernel != nullptr) [[likely]] {
      stage->kernel->run(from, to, count, scratch);
    } else {
      stage->step->run(from, to, count, scratch.from(temporary_bytes_));
    }
  }
}

[[gnu::noinline]] void Chain::run_blocks(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const {
  for (const Link* first = stages_.data(); count > 0; count -= block_, first = stages_.data() + once_) {
    run_block(first, in, out, std::min(block_, count), scratch);
    in += block_ * items_.in_step;
    out += block_ * items_.out_step;
  }
}

void Chain::run(const std::byte* in, std::byte* out, int64_t count, Scratch scratch) const {
  count == 1 ? run_block(stages_.data(), in, out, 1, scratch) : run_blocks(in, out, count, scratch);
}

StepPtr nested(const Loop& outer, int64_t inner_count, bool fused, StepPtr child) {
  return std::make_unique<Nested>(outer, inner_count, fused, std::move(child));
}

StepPtr threaded(const Loop& items, int threads, StepPtr child) {
  return std::make_unique<Threaded>(items, threads, std::move(child));
}

StepPtr prefetching(const Loop& items, int64_t block, const std::vector<int64_t>& in, const std::vector<int64_t>& out,
                    StepPtr child) {
  return std::make_unique<Prefetching>(items, block, in, out, std::move(child));
}

StepPtr zeroing(int64_t out_step, int64_t bytes) {
  return kernel_step(zero_items, {.out_step = out_step, .length = bytes}, 0);
}

}  // namespace sheaf::impl::cpu::fft
