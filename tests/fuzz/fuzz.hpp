#pragma once

#include <string>
#include <vector>

#include "tests/support/trial.hpp"

// Valid calls with up to three arguments corrupted. Each must be refused, with a message and no change, or else give
// the oracle's result inside guarded buffers.
namespace sheaf::test {

struct Verdict {
  enum Kind : uint8_t { refused, executed, too_large } kind;
  std::string fault;  // empty if all is right
};

Verdict fuzz_descriptor(sheaf_handle* handle, Random& random);
Verdict fuzz_blas(sheaf_handle* handle, Random& random);
Verdict fuzz_linear_blas(sheaf_handle* handle, Random& random);

// The arguments of one call.
class Corruptible {
 public:
  void add_enums(std::initializer_list<int32_t*> enums);
  void add_sizes(std::initializer_list<int64_t*> sizes);

  // A size becomes small, or about 2^least_exponent or more.
  void corrupt_one(Random& random, int least_exponent) const;

 private:
  std::vector<int32_t*> enums_;
  std::vector<int64_t*> sizes_;
};

inline int corruption_count(Random& random) { return random.pick({0, 1, 1, 1, 2, 3}); }

// Whether a trial can be made of a case whose enums are valid and whose extents are not negative.
bool can_try(const Case& test_case);

// Chooses the handle's settings for an operation, and how to execute. Returns whether an implementation is named.
bool choose_route(sheaf_handle* handle, Random& random, const char* operation, Conditions& conditions);

// For a call that followed choose_route() and failed.
Verdict judge_refusal(sheaf_status status, bool corrupted, bool named);

}  // namespace sheaf::test
