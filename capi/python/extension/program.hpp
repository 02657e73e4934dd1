// A program is all that one call of the package does, for arrays of one layout: what it allocates, which plans it
// executes on which arrays, and what it returns. Python builds it once; running it needs no Python.
//
// A program numbers its arrays as slots: the inputs, then `out` if there is one, then its allocations.
#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "plans.hpp"

namespace sheaf::python {

constexpr size_t kMostSlots = 16;
constexpr size_t kMostOperands = 8;

using Slots = std::array<std::byte*, kMostSlots>;

struct Allocation {
  int32_t dtype;
  std::vector<int64_t> shape;
};

// Executes a plan once for each index of its loops, which are the batch axes that the plan itself cannot describe.
struct Execution {
  struct Operand {
    int slot;  // negative for a null pointer
    int64_t offset_bytes;
  };
  struct Loop {
    int64_t extent;
    std::vector<int64_t> stride_bytes;  // of each operand
  };

  Plan plan;
  std::vector<Operand> operands;
  std::vector<Loop> loops;
};

// Looks through a dense array with `values` for each matrix of a batch, and fails at the first matrix that is bad: by
// an `info` that is not zero, or by a diagonal element that is.
struct Inspection {
  int slot;
  int32_t dtype;
  std::vector<int64_t> batch;
  int64_t values;
  std::string complaint;
};

// Becomes numpy.linalg.LinAlgError.
struct BadMatrix : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Program {
  void run(const Slots& slots, const sheaf_launch& launch) const;

  Handle handle;
  bool on_host = true;
  std::vector<Allocation> allocations;
  std::vector<std::variant<Execution, Inspection>> steps;
  std::vector<size_t> results;  // slots
  int64_t bytes = 0;            // of memory that it keeps
};

void bind_program(nb::module_& module);

}  // namespace sheaf::python
