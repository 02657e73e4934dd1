#pragma once

#include <atomic>
#include <cstdio>

#include "stage.hpp"

namespace sheaf::fftw {

// What an fftw_plan points to.
class Plan {
 public:
  Plan(const Planner& planner, const Problem& problem, const Arrays& arrays);

  // Ends the process if `plan` is null, or was made by another library.
  static const Plan& checked(const Plan* plan) {
    if (plan == nullptr || plan->signature_ != kSignature) [[unlikely]]
      refuse(plan);
    return *plan;
  }

  // A plan is immutable, so a copy is one more reference. Both calls take null.
  static Plan* copy(Plan* plan);
  static void destroy(Plan* plan);

  void execute() const { root_->run(arrays_); }
  void execute(const Arrays& arrays) const { root_->run(arrays); }

  // The customary count of 5 N log2 N operations, or half of that for real data. The true count is unknown.
  double cost() const { return nominal_flops_; }
  // Divides that count as in a radix-2 butterfly, which has six additions and four multiplications.
  void count_flops(double& adds, double& multiplies, double& fused) const;

  // Text that the caller releases with free(); null if memory has run out.
  char* description() const noexcept;
  void print(FILE* file) const;

 private:
  static constexpr uint64_t kSignature = 0x5368656166504c4e;

  [[noreturn]] static void refuse(const Plan* plan);

  uint64_t signature_ = kSignature;
  StagePtr root_;
  Arrays arrays_;
  double nominal_flops_;
  mutable std::atomic<int64_t> references_ = 1;
};

}  // namespace sheaf::fftw
