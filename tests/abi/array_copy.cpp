// The copy between arrays of any rank.

#include <algorithm>
#include <numeric>

#include "tests/abi/refused.hpp"
#include "tests/support/sweep.hpp"

namespace sheaf::test {
namespace {

struct ArrayCopy {
  int32_t a_dtype = SHEAF_F32, b_dtype = SHEAF_F32;
  Extents shape{}, a_strides{}, b_strides{};
  uint32_t flags = 0;
  int32_t op = SHEAF_OP_NONE;
  double alpha = 1;  // a power of two or zero, so that the product is exact
  Shift shift{};
  int64_t misalignment = 0;

  sheaf_array_copy_desc descriptor() const {
    return {sizeof(sheaf_array_copy_desc),      flags,        a_dtype,          b_dtype,         op,
            static_cast<int32_t>(shape.size()), shape.data(), a_strides.data(), b_strides.data()};
  }
};

class ArrayCopyTrial final : public Trial {
 public:
  ArrayCopyTrial(const ArrayCopy& copy, Random& random) : alpha_{copy.alpha, 0} {
    const Format from = Format::of(copy.a_dtype), to = Format::of(copy.b_dtype);
    const int64_t unit = std::max(from.scalar_bytes(), to.scalar_bytes());
    add_operand(from, copy.shape, copy.a_strides, copy.shift ? 0 : 1,
                (copy.misalignment + copy.shift.value_or(0)) * unit);
    add_operand(to, copy.shape, copy.b_strides, 0, copy.misalignment * unit);
    fill_regions();
    allow(operands_[1], Access::write);
    if (meets_output(operands_[0])) allow(operands_[0], Access::write);
    for (int64_t index = 0; index < std::ssize(operands_[0].offsets); ++index)
      from.store(element(operands_[0], index), {random.uniform(), random.uniform()});
    for (const Value value : load(operands_[0]))
      expected_.push_back(to.rounded(Exact{copy.alpha} * (copy.op == SHEAF_OP_CONJUGATE ? std::conj(value) : value)));
  }

 private:
  sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const override {
    return sheaf_copy_execute(plan, &alpha_, pointers[0], pointers[1], launch);
  }

  void judge(const Memory& memory, Outcome& outcome) const override {
    outcome.result = load(memory, operands_[1]);
    const auto wrong = std::mismatch(expected_.begin(), expected_.end(), outcome.result.begin()).first;
    if (wrong != expected_.end()) outcome.fault = "element " + std::to_string(wrong - expected_.begin()) + " is wrong";
  }

  sheaf_scalar alpha_;
  Values expected_;
};

// Along every route that takes it.
void check_array_copy(const ArrayCopy& copy, Random& random) {
  CAPTURE(copy.a_dtype, copy.b_dtype, copy.shape, copy.a_strides, copy.b_strides, copy.flags, copy.op, copy.alpha,
          copy.shift.value_or(-99), copy.misalignment);
  const HandlePtr handle = open_handle();
  const ArrayCopyTrial trial(copy, random);
  const sheaf_array_copy_desc desc = copy.descriptor();
  for (const Route& route : routes_of(handle.get(), "matrix")) {
    route.select(handle.get());
    sheaf_plan* made = nullptr;
    const sheaf_status status = sheaf_array_copy_plan_create(handle.get(), &desc, &made);
    const PlanPtr plan(made);
    if (status == SHEAF_UNSUPPORTED && !route.implementation.empty()) continue;
    must(status);
    INFO(sheaf_plan_describe(made));
    REQUIRE(trial.execute(handle.get(), made, random_conditions(random)).complaint() == "");
  }
}

Extents random_array_shape(Random& random, int64_t most) {
  Extents shape(random.between(0, 7));
  for (int64_t& extent : shape) most /= extent = random.between(1, std::min(most, random.pick<int64_t>({3, 9, 40})));
  random.shuffle(shape);
  return shape;
}

// Of a dense array whose axes lie in a random order.
Extents permuted_strides(Random& random, const Extents& shape) {
  std::vector<size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  Extents strides(shape.size());
  int64_t stride = 1;
  for (const size_t axis : order) strides[axis] = std::exchange(stride, stride * shape[axis]);
  return strides;
}

TEST_CASE("Random copies between arrays of any rank", "[matrix]") {
  Random random(settings().seed);
  for (int trial = 0; trial < settings().scaled(400); ++trial) {
    const bool complex = random.chance(30);
    const auto dtype = [&] {
      return complex ? random.pick({SHEAF_COMPLEX_F32, SHEAF_COMPLEX_F64})
                     : random.pick({SHEAF_F16, SHEAF_BF16, SHEAF_F32, SHEAF_F64});
    };
    ArrayCopy copy{.a_dtype = dtype()};
    copy.b_dtype = random.chance(70) ? copy.a_dtype : dtype();
    copy.shape = random_array_shape(random, std::min<int64_t>(settings().largest, trial % 20 == 0 ? 100'000 : 3000));
    copy.a_strides = random.chance(50) ? permuted_strides(random, copy.shape) : random_strides(random, copy.shape);
    copy.b_strides = random.chance(50) ? dense_strides(copy.shape) : random_strides(random, copy.shape);
    if (random.chance(15) && !copy.shape.empty()) {
      copy.flags |= SHEAF_BROADCAST;
      copy.a_strides[random.index(copy.shape.size())] = 0;
    }
    if (random.chance(20)) copy.shift = random.pick({0, 0, 1, -3});
    if (copy.shift == 0 && random.chance(70)) copy.flags |= SHEAF_IN_PLACE;
    copy.op = random.chance(20) ? SHEAF_OP_CONJUGATE : SHEAF_OP_NONE;
    copy.alpha = random.pick({1.0, 1.0, 1.0, -2.0, 0.0});
    copy.misalignment = random.between(0, 5);
    check_array_copy(copy, random);
  }
}

TEST_CASE("Array copies of the highest rank, and empty ones", "[matrix]") {
  Random random(settings().seed);
  Extents shape(SHEAF_MAX_RANK, 1);
  std::fill_n(shape.begin(), 11, 2);
  random.shuffle(shape);
  check_array_copy({.shape = shape, .a_strides = permuted_strides(random, shape), .b_strides = dense_strides(shape)},
                   random);
  check_array_copy({.shape = {3, 0, 2}, .a_strides = {0, 0, 0}, .b_strides = {0, 0, 0}}, random);
}

TEST_CASE("An array copy's null strides are dense", "[matrix]") {
  const HandlePtr handle = open_handle();
  const int64_t shape[] = {2, 2, 2}, reversed_axes[] = {1, 2, 4};
  const sheaf_array_copy_desc desc{sizeof desc, 0, SHEAF_F32, SHEAF_F64, SHEAF_OP_NONE, 3, shape, reversed_axes};
  sheaf_plan* made = nullptr;
  must(sheaf_array_copy_plan_create(handle.get(), &desc, &made));
  const PlanPtr plan(made);
  const DeviceMemory a(handle.get(), std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7}), b(handle.get(), 8 * sizeof(double));
  must(sheaf_copy_execute(made, nullptr, a.data(), b.data(), nullptr));
  CHECK(b.download<double>() == std::vector<double>{0, 4, 2, 6, 1, 5, 3, 7});
  int64_t begin = -1, end = -1;
  must(sheaf_plan_operand_bytes(made, SHEAF_OPERAND_B, &begin, &end));
  CHECK((begin == 0 && end == 64));
}

TEST_CASE("Wrong descriptors of an array copy are refused", "[refusals]") {
  const HandlePtr handle = open_handle();
  const auto check = [&](const std::string& words, const auto& spoil) {
    ArrayCopy copy{.shape = {2, 3}, .a_strides = {1, 2}, .b_strides = {3, 1}};
    sheaf_array_copy_desc desc = copy.descriptor();
    spoil(copy, desc);
    sheaf_plan* plan = nullptr;
    check_refused(sheaf_array_copy_plan_create(handle.get(), &desc, &plan), words);
    CHECK(plan == nullptr);
  };
  check("desc.struct_size", [](auto&, auto& desc) { desc.struct_size -= 8; });
  check("desc.flags", [](auto&, auto& desc) { desc.flags = SHEAF_SPLIT_COMPLEX; });
  check("desc.a_dtype", [](auto&, auto& desc) { desc.a_dtype = 0; });
  check("both complex", [](auto&, auto& desc) { desc.b_dtype = SHEAF_COMPLEX_F32; });
  check("desc.op", [](auto&, auto& desc) { desc.op = SHEAF_OP_TRANSPOSE; });
  check("desc.rank", [](auto&, auto& desc) { desc.rank = -1; });
  check("desc.rank", [](auto&, auto& desc) { desc.rank = SHEAF_MAX_RANK + 1; });
  check("desc.shape is null", [](auto&, auto& desc) { desc.shape = nullptr; });
  check("desc.shape[1]", [](auto& copy, auto&) { copy.shape[1] = -1; });
  check("SHEAF_BROADCAST", [](auto& copy, auto&) { copy.a_strides[0] = 0; });
  check("nested", [](auto& copy, auto&) { copy.b_strides[0] = 2; });
  check("overflows", [](auto& copy, auto&) { copy.a_strides[1] = INT64_MAX / 4; });
}

}  // namespace
}  // namespace sheaf::test
