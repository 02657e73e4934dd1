#include <algorithm>

#include "bench/peers/parallel.hpp"
#include "bench/peers/spectral_loops.hpp"

namespace bench {

Kernel dct_loops(const DctPlanner& plan, const DctCase& dct, int threads) {
  // Every chunk must start as aligned as the first.
  const int64_t multiple = 16 / std::gcd(int64_t{16}, dct.item_bytes());
  DctCase chunk = dct, rest = dct;
  chunk.count = std::min(dct.count, std::max<int64_t>(1, kChunkBytes / dct.item_bytes() / multiple) * multiple);
  rest.count = dct.count % chunk.count;
  const int64_t chunks = (dct.count + chunk.count - 1) / chunk.count;
  // With too few chunks, the library gets the threads instead.
  const int workers = chunks >= threads ? threads : 1;
  const Kernel whole = plan(chunk, threads / workers);
  const Kernel last = rest.count > 0 ? plan(rest, threads / workers) : whole;
  return [=, step = chunk.count * dct.item_bytes()](const Operands& data) {
    in_parallel(chunks, workers, [&](int64_t begin, int64_t end, int) {
      for (int64_t at = begin; at < end; ++at) {
        (at + 1 == chunks ? last : whole)(
            {static_cast<std::byte*>(data[0]) + at * step, static_cast<std::byte*>(data[1]) + at * step, nullptr});
      }
    });
  };
}

}  // namespace bench
