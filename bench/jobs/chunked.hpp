#pragma once

#include <memory>
#include <vector>

#include "bench/jobs/jobs.hpp"
#include "bench/peers/parallel.hpp"

namespace bench {

// The Planned of a job whose example takes Example::kChunk items at a time. make(items) gives an example for each
// thread, and one for the items that are left over. run(example, operands, first item) does one chunk.
template <class Example, class Make, class Run>
Planned planned_in_chunks(const Device& device, int64_t count, const Make& make, const Run& run) {
  std::vector<std::shared_ptr<Example>> examples(device.threads());
  for (std::shared_ptr<Example>& example : examples) example = make(Example::kChunk);
  const int64_t chunks = count / Example::kChunk, rest = count % Example::kChunk;
  const std::shared_ptr<Example> last = rest > 0 ? make(rest) : nullptr;
  return planned_job(examples[0], examples[0]->plan(), [=](const Operands& data) {
    in_parallel(chunks, static_cast<int>(examples.size()), [&](int64_t first, int64_t end, int thread) {
      for (int64_t chunk = first; chunk < end; ++chunk) run(*examples[thread], data, chunk * Example::kChunk);
    });
    if (last) run(*last, data, count - rest);
  });
}

}  // namespace bench
