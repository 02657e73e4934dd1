#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tests/support/cases.hpp"
#include "tests/support/random.hpp"
#include "tests/support/region.hpp"

namespace sheaf::test {

using Call = std::function<sheaf_status()>;
// Makes a call of the library in some setting.
using Around = std::function<sheaf_status(const Call&)>;

// What may differ between two executions of one case.
struct Conditions {
  Placement placement = Placement::guarded;
  bool own_workspace = false;  // guarded, and full of NaN
  void* stream = nullptr;
  Around around{};
};

struct Outcome {
  // A failure that the case does not expect. It is no fault in itself, if no data changed.
  sheaf_status status = SHEAF_OK;
  std::string fault;  // empty if all is right
  Values result;      // the output; X if there is one, or else A, and then the results of a posdef plan

  std::string complaint() const;  // about either
};

// An array that a call takes.
struct Operand {
  Format format;
  int region = 0;
  int64_t origin = 0;  // of the data pointer, in bytes within the region
  Extents offsets;     // of each element, likewise; none: the pointer is null
  Extents items;       // what a pointer array points at
};

// A case with its data and its right answer. It may execute any number of times, on many threads at once.
class Trial {
 public:
  Trial() = default;
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  virtual ~Trial() = default;

  // Takes the operands' pointers in the order of the C call.
  using Pointers = std::span<void* const>;
  using Caller = std::function<sheaf_status(Pointers, const sheaf_launch*)>;

  // Checks the result, that nothing else changed, and that finite data raised no invalid or divide-by-zero exception.
  Outcome execute(sheaf_handle* handle, const sheaf_plan* plan, const Conditions& conditions = {}) const;
  // The same, for a call that does the case's work in another way.
  Outcome execute(sheaf_handle* handle, const Caller& caller, int64_t workspace_bytes,
                  const Conditions& conditions) const;

 protected:
  using Memory = std::deque<PlacedRegion>;

  virtual sheaf_status call(const sheaf_plan* plan, Pointers pointers, const sheaf_launch* launch) const = 0;
  virtual void judge(const Memory& memory, Outcome& outcome) const = 0;

  // Adds all operands, then fills the regions, then stores the inputs.
  void add_operand(Format format, const Extents& shape, const Extents& strides, int region, int64_t origin);
  // `items` are the offsets of the matrices of a pointer array.
  void add_operand(const sheaf_matrix_batch& batch, int region, int64_t origin, const Extents& items);
  void add_null_operand() { operands_.emplace_back(); }
  void fill_regions();

  // Offsets for a pointer array, in no order, whose matrices lie within `reach` bytes of their pointers.
  static Extents scattered_items(Random& random, int64_t count, int64_t reach);
  static int64_t reach_of(const sheaf_matrix_batch& batch);

  std::byte* element(const Operand& operand, int64_t index);
  const std::byte* element(const Operand& operand, int64_t index) const;
  static const std::byte* element(const Memory& memory, const Operand& operand, int64_t index);
  Values load(const Operand& operand) const;
  static Values load(const Memory& memory, const Operand& operand);

  void allow(const Operand& operand, Access access);
  bool meets_output(const Operand& operand) const;  // of those allowed so far

  std::vector<Operand> operands_;
  std::vector<Region> regions_;
  bool finite_ = true;
  sheaf_status expected_status_ = SHEAF_OK;

 private:
  void add(Operand operand);
};

// The case must be valid.
std::unique_ptr<Trial> make_trial(const FftCase& fft);
std::unique_ptr<Trial> make_trial(const MatrixCase& matrix);
std::unique_ptr<Trial> make_trial(const CholeskyCase& cholesky);
std::unique_ptr<Trial> make_trial(const TriangularCase& solve);
std::unique_ptr<Trial> make_trial(const ProductCase& product);
std::unique_ptr<Trial> make_trial(const DctCase& dct);
std::unique_ptr<Trial> make_trial(const ConvolutionCase& convolution);
std::unique_ptr<Trial> make_trial(const StftCase& stft);
std::unique_ptr<Trial> make_trial(const Case& test_case);

}  // namespace sheaf::test
