#include "backends/cuda/fft/shared_launch.hpp"

#include <algorithm>
#include <bit>

#include "backends/common/error.hpp"

namespace sheaf::impl::cuda {
namespace {

// Several groups of this size share a multiprocessor, so that one's loads overlap another's arithmetic.
constexpr int kGroupBytes = 19 << 10;
// A batch too small for such groups is spread over the multiprocessors, but no thinner than this.
constexpr int kLeastGroupBytes = 4 << 10;
// A thread then has one butterfly of the largest radix in a pass.
constexpr int kSlotsForEachThread = 20;

}  // namespace

int items_in_group(int64_t count, int64_t along, int item_bytes, const DeviceLimits& limits) {
  const int64_t spread = std::max<int64_t>(ceil_div(count, limits.multiprocessors), kLeastGroupBytes / item_bytes);
  const int64_t room = std::min(kGroupBytes, limits.shared_bytes) / item_bytes;
  return std::max(static_cast<int>(std::min({room, spread, along})), 1);
}

SharedLaunch::SharedLaunch(const SharedProgram& program, Kernel<SharedFftArguments> kernel, const Device& device)
    : device_(device), kernel_(kernel), arguments_(program.arguments), tables_(device, std::ssize(program.tables)) {
  const int scalars = arguments_.items * arguments_.item_scalars;
  const auto wanted = static_cast<int>(std::bit_ceil<uint64_t>(ceil_div(scalars / 2, kSlotsForEachThread)));
  const int threads = std::clamp(wanted, kWarpThreads, kernel_.most_threads);
  shape_ = {arguments_.group_count, threads, scalars * bytes_of(widened(arguments_.stored))};
  // Half of the blocks that run at once. With all of them, the data left the cache again before its use.
  arguments_.prefetch_ahead = std::max(kernel_.most_threads / threads / 2, 1) * device.limits().multiprocessors;
  arguments_.tables = reinterpret_cast<const char*>(tables_.data());
  device.allow_all_shared_memory(kernel_.function);
  check(cudaMemcpyAsync(tables_.data(), program.tables.data(), program.tables.size(), cudaMemcpyHostToDevice,
                        device.planning_stream()),
        "cudaMemcpyAsync");
  device.synchronize(device.planning_stream());
}

void SharedLaunch::run(const FftOperands& operands, const void* spectra, void* stream) const {
  queued_.note();
  SharedFftArguments arguments = arguments_;
  for (size_t part = 0; part < operands.in.size(); ++part) {
    arguments.in.data[part] = const_cast<void*>(operands.in[part]);
    arguments.out.data[part] = operands.out[part];
  }
  arguments.spectra.data = spectra;
  device_.launch(kernel_, shape_, arguments, stream);
}

std::string SharedLaunch::details() const {
  return text(arguments_.items, " items a block, ", arguments_.pass_count, " passes");
}

}  // namespace sheaf::impl::cuda
