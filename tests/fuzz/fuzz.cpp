#include "tests/fuzz/fuzz.hpp"

#include <algorithm>
#include <cstring>

#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

constexpr double kLargestTrial = 12'000;
// Part of a message that no fuzzed call can leave.
constexpr int32_t kStaleMark = -271828;

int64_t wild_size(Random& random, int64_t old, int least_exponent) {
  const auto bits = static_cast<uint64_t>(old);
  if (random.chance(35)) {
    const int64_t power = int64_t{1} << random.between(least_exponent, 62);
    return random.pick({power, power - 1, power + 1, -power, power / 3 * 2, INT64_MAX, INT64_MIN, INT64_MAX - 1});
  }
  return static_cast<int64_t>(random.pick<uint64_t>(
      {0, 1, 2, ~uint64_t{0}, bits + 1, bits - 1, 0 - bits, 2 * bits, static_cast<uint64_t>(random.between(-4, 70))}));
}

// Elements that coincide within or between matrices can make one singular, and then no info is the right one.
bool tangled(const sheaf_matrix_batch& a) {
  const Extents strides = strides_of(a);
  Extents offsets = element_offsets({strides[0] == 0 ? 1 : a.count, a.rows, a.cols}, strides);
  std::sort(offsets.begin(), offsets.end());
  return std::adjacent_find(offsets.begin(), offsets.end()) != offsets.end();
}

}  // namespace

void Corruptible::add_enums(std::initializer_list<int32_t*> enums) { enums_.insert(enums_.end(), enums); }

void Corruptible::add_sizes(std::initializer_list<int64_t*> sizes) { sizes_.insert(sizes_.end(), sizes); }

void Corruptible::corrupt_one(Random& random, int least_exponent) const {
  if (sizes_.empty() || random.chance(20)) {
    int32_t& chosen = *enums_[random.index(enums_.size())];
    const int64_t nearby = std::clamp(chosen, -999, 999) + random.between(-3, 3);
    chosen = static_cast<int32_t>(random.pick<int64_t>({nearby, nearby, random.between(0, 110), INT32_MIN, INT32_MAX}));
    return;
  }
  int64_t& chosen = *sizes_[random.index(sizes_.size())];
  const int64_t old = chosen;
  chosen = wild_size(random, old, least_exponent);
  // Extents that must agree get past the first checks only together.
  if (random.chance(50)) return;
  for (int64_t* size : sizes_) {
    if (*size == old) *size = chosen;
  }
}

bool can_try(const Case& test_case) {
  if (size_of(test_case) > kLargestTrial) return false;
  const auto* cholesky = std::get_if<CholeskyCase>(&test_case);
  const auto* solve = std::get_if<TriangularCase>(&test_case);
  const sheaf_matrix_batch* a = cholesky != nullptr ? &cholesky->a : solve != nullptr ? &solve->a : nullptr;
  return a == nullptr || product(shape_of(*a)) == 0 || !tangled(*a);
}

bool choose_route(sheaf_handle* handle, Random& random, const char* operation, Conditions& conditions) {
  const std::vector<Route> routes = routes_of(handle, operation);
  Route route = routes[random.index(routes.size())];
  if (random.chance(40)) route.implementation.clear();
  route.select(handle);
  must(sheaf_handle_set_threads(handle, random.pick({1, 1, 1, 3})));
  conditions = random_conditions(random);
  sheaf_handle_set_threads(handle, kStaleMark);
  return !route.implementation.empty();
}

Verdict judge_refusal(sheaf_status status, bool corrupted, bool named) {
  const bool allowed = (corrupted && (status == SHEAF_INVALID_ARGUMENT || status == SHEAF_OUT_OF_MEMORY)) ||
                       (named && status == SHEAF_UNSUPPORTED);
  if (!allowed) return {Verdict::refused, Outcome{.status = status}.complaint()};
  const std::string message = sheaf_last_error();
  const bool stale = message.empty() || message.find("threads is " + std::to_string(kStaleMark)) != std::string::npos;
  return {Verdict::refused, stale ? "a refusal left no message" : ""};
}

}  // namespace sheaf::test
