// What the suites of the DCT, the convolution and the short-time FFT share.
#pragma once

#include "tests/abi/huge_cases.hpp"
#include "tests/abi/planning.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {

inline void check_out_of_memory(const Case& test_case) {
  INFO(to_text(test_case));
  sheaf_plan* plan = nullptr;
  CHECK(create_plan(open_handle().get(), test_case, &plan) == SHEAF_OUT_OF_MEMORY);
  CHECK(plan == nullptr);
}

// For a device. On the CPU the bound depends on the cache, so tests/cpu/spectral.cpp checks it on made-up machines.
inline void check_workspace_is_bounded(std::vector<Case> (*huge_cases)(int64_t size)) {
  if (settings().on_cpu()) return;
  const HandlePtr handle = open_handle(2);
  for (const int64_t size : kHugeSizes) {
    for (const Case& test_case : huge_cases(size)) {
      INFO(to_text(test_case));
      CHECK(sheaf_plan_workspace_bytes(plan_of(handle.get(), test_case).get()) < 1 << 30);
    }
  }
}

// With the reproducible setting, `alone` gives the bits of the first item of `batch`. That one has other threads, other
// strides and three more items. The item's input and the second input of each case are filled in here.
template <class Concrete>
void check_reproducible(Concrete alone, Concrete batch, int64_t item_size, int64_t second_size, Random& random) {
  for (int64_t index = 0; index < 4 * item_size; ++index)
    batch.array.values.emplace_back(random.uniform(), random.uniform());
  for (int64_t index = 0; index < second_size; ++index)
    batch.array.second_values.emplace_back(random.uniform(), random.uniform());
  alone.array.values.assign(batch.array.values.begin(), batch.array.values.begin() + item_size);
  alone.array.second_values = batch.array.second_values;
  const auto result = [](const Case& test_case, int threads) {
    const HandlePtr handle = open_handle(threads);
    must(sheaf_handle_set_reproducible(handle.get(), 1));
    const Outcome outcome = make_trial(test_case)->execute(handle.get(), plan_of(handle.get(), test_case).get());
    REQUIRE(outcome.complaint() == "");
    return outcome.result;
  };
  INFO(to_text(batch));
  const Values expected = result(alone, 1), got = result(batch, 3);
  CHECK(std::equal(expected.begin(), expected.end(), got.begin()));
}

// The fault that a trial finds if a plan of another case runs in its place.
inline std::string fault_of_other_plan(const Case& expected, const Case& planned) {
  const HandlePtr handle = open_handle();
  return make_trial(expected)->execute(handle.get(), plan_of(handle.get(), planned).get()).fault;
}

}  // namespace sheaf::test
