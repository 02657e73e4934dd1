#include "program.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <complex>
#include <span>
#include <utility>

#include "arrays.hpp"

namespace sheaf::python {
namespace {

using Pointers = std::array<void*, kMostOperands>;

void repeat(const Plan& plan, std::span<const Execution::Loop> loops, Pointers pointers, const sheaf_launch& launch) {
  if (loops.empty()) return check(plan.execute(plan.plan.get(), pointers.data(), &launch));
  const auto& [extent, stride_bytes] = loops.front();
  for (int64_t index = 0; index < extent; ++index) {
    repeat(plan, loops.subspan(1), pointers, launch);
    for (size_t operand = 0; operand < stride_bytes.size(); ++operand) {
      pointers[operand] = static_cast<std::byte*>(pointers[operand]) + stride_bytes[operand];
    }
  }
}

void perform(const Execution& execution, const Program& /*program*/, const Slots& slots, const sheaf_launch& launch) {
  Pointers pointers{};
  std::transform(execution.operands.begin(), execution.operands.end(), pointers.begin(), [&](const auto& operand) {
    return operand.slot < 0 ? nullptr : slots[operand.slot] + operand.offset_bytes;
  });
  repeat(execution.plan, execution.loops, pointers, launch);
}

// The position of the first bad value, or `count`.
template <class Value>
int64_t first_bad(const std::byte* data, int64_t count) {
  const auto* values = reinterpret_cast<const Value*>(data);
  const auto is_bad = [](Value value) { return (value == Value{}) != std::is_integral_v<Value>; };
  return std::find_if(values, values + count, is_bad) - values;
}

int64_t first_bad(int32_t dtype, const std::byte* data, int64_t count) {
  switch (dtype) {
    case SHEAF_F32:
      return first_bad<float>(data, count);
    case SHEAF_F64:
      return first_bad<double>(data, count);
    case SHEAF_COMPLEX_F32:
      return first_bad<std::complex<float>>(data, count);
    case SHEAF_COMPLEX_F64:
      return first_bad<std::complex<double>>(data, count);
    default:
      return first_bad<int32_t>(data, count);
  }
}

// Such as " at index 3" or " at index (2, 0)", and nothing for a matrix that is in no batch.
std::string place_in(const std::vector<int64_t>& batch, int64_t position) {
  if (batch.empty()) return "";
  std::string indices;
  for (size_t axis = batch.size(); axis-- > 0; position /= batch[axis]) {
    indices.insert(0, (axis > 0 ? ", " : "") + std::to_string(position % batch[axis]));
  }
  return " at index " + (batch.size() > 1 ? "(" + indices + ")" : indices);
}

void perform(const Inspection& inspection, const Program& program, const Slots& slots, const sheaf_launch& launch) {
  int64_t count = inspection.values;
  for (const int64_t extent : inspection.batch) count *= extent;
  const std::byte* data = slots[inspection.slot];
  std::vector<std::byte> fetched;
  if (!program.on_host) {
    fetched.resize(count * element_bytes(inspection.dtype));
    check(sheaf_synchronize(program.handle.handle.get(), launch.stream));
    check(sheaf_memcpy(program.handle.handle.get(), fetched.data(), data, std::ssize(fetched)));
    data = fetched.data();
  }
  const int64_t position = first_bad(inspection.dtype, data, count);
  if (position == count) return;
  throw BadMatrix("Matrix" + place_in(inspection.batch, position / inspection.values) + " " + inspection.complaint);
}

void add_execution(Program& program, const Plan& plan, const std::vector<std::pair<int, int64_t>>& operands,
                   const std::vector<std::pair<int64_t, std::vector<int64_t>>>& loops) {
  Execution execution{plan, {}, {}};
  for (const auto& [slot, offset_bytes] : operands) execution.operands.push_back({slot, offset_bytes});
  for (const auto& [extent, stride_bytes] : loops) execution.loops.push_back({extent, stride_bytes});
  program.steps.emplace_back(std::move(execution));
}

}  // namespace

void Program::run(const Slots& slots, const sheaf_launch& launch) const {
  for (const auto& step : steps) std::visit([&](const auto& each) { perform(each, *this, slots, launch); }, step);
}

void bind_program(nb::module_& module) {
  nb::class_<Program>(module, "Program")
      .def(nb::init<Handle, bool>())
      .def("allocate",
           [](Program& program, int32_t dtype, std::vector<int64_t> shape) {
             program.allocations.push_back({dtype, std::move(shape)});
           })
      .def("execute", add_execution)
      .def("inspect",
           [](Program& program, int slot, int32_t dtype, std::vector<int64_t> batch, int64_t values, std::string text) {
             program.steps.emplace_back(Inspection{slot, dtype, std::move(batch), values, std::move(text)});
           })
      .def_rw("results", &Program::results)
      .def_rw("bytes", &Program::bytes);
}

}  // namespace sheaf::python
