// What the suites of the DCT, the convolution and the short-time FFT share.
#pragma once

#include "tests/abi/planning.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {

inline void check_out_of_memory(const Case& test_case) {
  INFO(to_text(test_case));
  sheaf_plan* plan = nullptr;
  CHECK(create_plan(open_handle().get(), test_case, &plan) == SHEAF_OUT_OF_MEMORY);
  CHECK(plan == nullptr);
}

// `sized` makes a case that grows with its argument. Even the smaller one fills a device's chunks.
inline void check_workspace_is_bounded(const std::function<Case(int64_t)>& sized) {
  const HandlePtr handle = open_handle(2);
  const auto bytes = [&](int64_t size) { return sheaf_plan_workspace_bytes(plan_of(handle.get(), sized(size)).get()); };
  INFO(to_text(sized(200'000'000)));
  CHECK(bytes(2'000'000'000) <= bytes(200'000'000) + bytes(200'000'000) / 2);
  CHECK(bytes(2'000'000'000) < (settings().on_cpu() ? 8 << 20 : 1 << 30));
}

// The fault that a trial finds if a plan of another case runs in its place.
inline std::string fault_of_other_plan(const Case& expected, const Case& planned) {
  const HandlePtr handle = open_handle();
  return make_trial(expected)->execute(handle.get(), plan_of(handle.get(), planned).get()).fault;
}

}  // namespace sheaf::test
