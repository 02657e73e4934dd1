#include <algorithm>
#include <cfenv>
#include <functional>

#include "tests/abi/refused.hpp"
#include "tests/support/blas_calls.hpp"
#include "tests/support/catch.hpp"

namespace sheaf::test {
namespace {

using Groups = std::vector<BlasArguments>;
using Spoil = std::function<void(BlasArguments&)>;

// Every routine, type and layout in turn.
template <class Check>
void for_each_format(int rounds, const Check& check) {
  for (int round = 0; round < settings().scaled(rounds); ++round) {
    for (const Routine routine : kRoutines) {
      for (int32_t dtype = SHEAF_F32; dtype <= SHEAF_COMPLEX_F64; ++dtype) {
        if (routine >= Routine::potrf && Format::of(dtype).scalar_bytes() == 2) continue;
        for (const int32_t layout : {SHEAF_LAYOUT_ROW_MAJOR, SHEAF_LAYOUT_COL_MAJOR}) check(routine, dtype, layout);
      }
    }
  }
}

Outcome try_strided(sheaf_handle* handle, const BlasArguments& valid, const BlasArguments& passed) {
  const Trial::Caller caller = [&](Trial::Pointers data, const sheaf_launch*) {
    return call_strided(handle, passed, data);
  };
  return make_trial(equivalent_case(valid, SHEAF_STRIDED, 0))->execute(handle, caller, 0, {});
}

// Each group is a trial, which runs the next inside it; the last makes one call on all their operands.
class GroupedTrial {
 public:
  GroupedTrial(sheaf_handle* handle, const Groups& valid, Groups passed) : handle_(handle), passed_(std::move(passed)) {
    for (const BlasArguments& group : valid) {
      trials_.push_back(make_trial(equivalent_case(group, SHEAF_POINTER_ARRAY, trials_.size())));
      counts_.push_back(group.count);
    }
    status = enter(0);
  }

  sheaf_status status;
  std::string faults;

 private:
  sheaf_status enter(size_t group) {
    if (group == trials_.size()) return call();
    sheaf_status result = SHEAF_OK;
    const Trial::Caller caller = [&](Trial::Pointers data, const sheaf_launch*) {
      operands_.emplace_back(data.begin(), data.end());
      return result = enter(group + 1);
    };
    const std::string fault = trials_[group]->execute(handle_, caller, 0, {}).fault;
    if (!fault.empty()) faults += "group " + std::to_string(group) + ": " + fault + "\n";
    std::feclearexcept(FE_ALL_EXCEPT);  // of the judging, which the outer trials must not see
    return result;
  }

  // Between the groups' own arrays and one that holds them all.
  void move_entries(size_t operand, int64_t entry_bytes, std::byte* joined, bool joining) {
    for (size_t group = 0; group < counts_.size(); joined += counts_[group++] * entry_bytes) {
      void* own = operands_[group][operand];
      if (own == nullptr) continue;
      must(sheaf_memcpy(handle_, joining ? joined : own, joining ? own : joined, counts_[group] * entry_bytes));
    }
  }

  sheaf_status call() {
    int64_t total = 0;
    for (const int64_t count : counts_) total += count;
    const auto is_info = [&](size_t operand) { return passed_[0].is_cholesky() && operand == 2; };
    std::deque<DeviceMemory> joined;
    std::vector<void*> data;
    for (size_t operand = 0; operand < operands_[0].size(); ++operand) {
      data.push_back(joined.emplace_back(handle_, std::vector<void*>(total)).data());
      move_entries(operand, is_info(operand) ? 4 : 8, joined.back().data(), true);
    }
    const sheaf_status result = call_grouped(handle_, passed_, data);
    must(sheaf_synchronize(handle_, nullptr));
    if (is_info(2)) move_entries(2, 4, joined[2].data(), false);
    return result;
  }

  sheaf_handle* handle_;
  Groups passed_;
  std::vector<std::unique_ptr<Trial>> trials_;
  std::vector<int64_t> counts_;
  std::vector<std::vector<void*>> operands_;
};

// Some groups repeat an earlier one's arguments, next to it or not.
Groups random_groups(Random& random, const BlasArguments& like, int64_t count, int64_t most) {
  Groups groups;
  while (std::ssize(groups) < count) {
    const bool repeats = !groups.empty() && random.chance(40);
    groups.push_back(repeats ? groups[random.index(groups.size())]
                             : random_arguments(random, like.routine, like.dtype, like.layout, most));
    groups.back().inc.fill(1);
    groups.back().count = random.pick({1, 1, 1, 0, 2, 9});
    groups.back().adds_to_a = like.adds_to_a;
  }
  return groups;
}

TEST_CASE("Strided BLAS-style calls mean what oneMath's do", "[blas]") {
  const HandlePtr handle = open_handle();
  Random random(settings().seed);
  for_each_format(12, [&](Routine routine, int32_t dtype, int32_t layout) {
    BlasArguments arguments = random_arguments(random, routine, dtype, layout, random.pick({5, 12, 12, 50}));
    arguments.adds_to_a = random.chance(20) && arguments.stride[0] != 0;
    if (arguments.is_cholesky() && arguments.n > 20) arguments.count = std::min<int64_t>(arguments.count, 2);
    INFO(to_text(equivalent_case(arguments, SHEAF_STRIDED, 0)));
    REQUIRE(try_strided(handle.get(), arguments, arguments).complaint() == "");
  });
}

TEST_CASE("Each group of a grouped call gets its own result", "[blas]") {
  const HandlePtr handle = open_handle();
  Random random(settings().seed);
  for_each_format(4, [&](Routine routine, int32_t dtype, int32_t layout) {
    must(sheaf_handle_set_threads(handle.get(), random.pick({1, 2, 3})));
    const Groups groups =
        random_groups(random, {.routine = routine, .dtype = dtype, .layout = layout, .adds_to_a = random.chance(30)},
                      random.pick({1, 2, 7, 12}), 12);
    CAPTURE(routine, dtype, layout, groups.size());
    const GroupedTrial trial(handle.get(), groups, groups);
    REQUIRE(Outcome{trial.status, trial.faults}.complaint() == "");
  });
}

TEST_CASE("Groups that are worth threads", "[blas]") {
  const HandlePtr handle = open_handle(3);
  Random random(settings().seed);
  for (const Routine routine : kRoutines) {
    Groups groups = random_groups(random, {.routine = routine}, 24, routine >= Routine::potrf ? 40 : 90);
    groups[5].count = 60;
    CAPTURE(routine);
    const GroupedTrial trial(handle.get(), groups, groups);
    REQUIRE(Outcome{trial.status, trial.faults}.complaint() == "");
  }
}

struct Refusal {
  Routine routine;
  const char* words;
  Spoil spoil;
  bool strided_only = false;
};

std::vector<Refusal> refusals() {
  using enum Routine;
  using A = BlasArguments;
  return {
      {omatcopy, "dtype is 3", [](A& a) { a.dtype = 3; }, true},
      {posv, "dtype is SHEAF_F16", [](A& a) { a.dtype = SHEAF_F16; }, true},
      {omatadd, "layout is 0", [](A& a) { a.layout = 0; }, true},
      {omatcopy, "trans is SHEAF_LOWER", [](A& a) { a.trans[0] = SHEAF_LOWER; }},
      {omatadd, "transa is 1", [](A& a) { a.trans[0] = 1; }},
      {omatadd, "transb is 1", [](A& a) { a.trans[1] = 1; }},
      {potrf, "uplo is 0", [](A& a) { a.uplo = 0; }},
      {imatcopy, "m is -1", [](A& a) { a.m = -1; }},
      {omatadd, "n is -2", [](A& a) { a.n = -2; }},
      {potrs, "n is -2", [](A& a) { a.n = -2; }},
      {posv, "nrhs is -1", [](A& a) { a.nrhs = -1; }},
      {omatcopy, "_size is -1", [](A& a) { a.count = -1; }},
      {omatcopy, "lda is 3, but must be at least 4", [](A& a) { a.ld[0] = 3; }},
      {imatcopy, "ldb is -6", [](A& a) { a.ld[1] = -6; }},
      {omatadd, "ldc is 0", [](A& a) { a.ld[2] = 0; }},
      {posv, "ldb is 4, but must be at least 5", [](A& a) { a.ld[1] = 4; }},
      {omatcopy, "lda is 4611686018427387904", [](A& a) { a.ld[0] = int64_t{1} << 62; }},
      {omatadd, "beta.im is 1", [](A& a) { a.alpha[1].im = 1; }},
      {omatcopy, "stride_a is -30", [](A& a) { a.stride[0] = -30; }, true},
      {omatcopy, "stride_b is 7", [](A& a) { a.stride[1] = 7; }, true},
      {imatcopy, "stride is 0", [](A& a) { a.stride[0] = 0; }, true},
      {potrf, "stride_a is 0", [](A& a) { a.stride[0] = 0; }, true},
      {omatcopy, "incb is 0", [](A& a) { a.inc[1] = 0; }, true},
      {omatcopy, "inca is 9223372036854775807", [](A& a) { a.inc[0] = INT64_MAX; }, true},
  };
}

BlasArguments small(Routine routine) {
  return {.routine = routine, .m = 4, .n = 5, .nrhs = 2, .count = 3, .ld = {6, 6, 6}, .stride = {30, 30, 30}};
}

TEST_CASE("A refusal names the BLAS-style argument, and changes nothing in any group", "[blas]") {
  const HandlePtr handle = open_handle();
  for (const Refusal& refusal : refusals()) {
    const BlasArguments valid = small(refusal.routine);
    BlasArguments spoilt = valid;
    refusal.spoil(spoilt);
    const Outcome outcome = try_strided(handle.get(), valid, spoilt);
    check_refused(outcome.status, refusal.words);
    CHECK(outcome.fault == "");
    if (refusal.strided_only) continue;
    const GroupedTrial trial(handle.get(), {valid, valid, valid}, {valid, valid, spoilt});
    check_refused(trial.status, refusal.words);
    check_refused(trial.status, "in group 2");
    CHECK(trial.faults == "");
  }
}

TEST_CASE("Null arguments are refused by name, unless the work is empty", "[blas]") {
  const HandlePtr handle = open_handle();
  const DeviceMemory memory(handle.get(), 4096);
  void* const nothing[3] = {};
  void* const only_b[] = {nullptr, memory.data(), nullptr};
  check_refused(call_strided(nullptr, small(Routine::potrf), nothing), "handle is null");
  check_refused(call_strided(handle.get(), small(Routine::imatcopy), nothing), "ab is null");
  check_refused(call_strided(handle.get(), small(Routine::potrs), only_b), "a is null");
  check_refused(call_grouped(handle.get(), {small(Routine::omatadd), small(Routine::omatadd)}, only_b), "c is null");
  // There would be no room for the info that the library makes for itself.
  BlasArguments countless = small(Routine::posv);
  countless.count = int64_t{1} << 44;
  check_refused(call_grouped(handle.get(), {countless, countless}, only_b), "a is null");
  const auto factor = [&](int64_t group_count) {
    const int64_t one = 1;
    return sheaf_potrf_grouped(handle.get(), SHEAF_F32, SHEAF_LAYOUT_COL_MAJOR, nullptr, &one, nullptr, &one,
                               group_count, &one, nullptr, nullptr);
  };
  check_refused(factor(1), "uplo is null");
  check_refused(factor(-1), "group_count is -1");
  CHECK(factor(0) == SHEAF_OK);
  for (const Routine routine : kRoutines) {
    BlasArguments no_columns = small(routine), no_matrices = small(routine);
    no_columns.n = no_matrices.count = 0;
    CHECK(call_strided(handle.get(), no_columns, nothing) == SHEAF_OK);
    CHECK(call_grouped(handle.get(), {no_columns, no_matrices, no_columns}, nothing) == SHEAF_OK);
  }
}

TEST_CASE("Without info, a grouped factorization names its first failure and finishes the rest", "[blas]") {
  const HandlePtr handle = open_handle();
  const DeviceMemory values(handle.get(), std::vector<double>{4, -1, -9, 16});
  auto* first = values.data<double>();
  const DeviceMemory pointers(handle.get(), std::vector<double*>{first, first + 1, first + 2, first + 3});
  const BlasArguments lower{.routine = Routine::potrf, .n = 1, .ld = {1}};
  BlasArguments upper = lower;
  upper.uplo = SHEAF_UPPER;
  void* const data[] = {pointers.data(), nullptr, nullptr};
  // Matrix 2 is factored before matrix 1, together with matrix 0.
  CHECK(call_grouped(handle.get(), {lower, upper, lower, upper}, data) == SHEAF_NOT_POSITIVE_DEFINITE);
  CHECK(std::string(sheaf_last_error()).starts_with("matrix 1 "));
  CHECK(values.download<double>().front() == 2);
  CHECK(values.download<double>().back() == 4);
}

}  // namespace
}  // namespace sheaf::test
