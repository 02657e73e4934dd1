#pragma once

#include <memory>
#include <stdexcept>

#include "bench/notation.hpp"
#include "bench/workloads/workload.hpp"

namespace bench {

// A job is a user's whole task, in a file of its own. It is an Operation whose cases begin with the job's name, and
// which takes the word "small" for a size that a test can run. Declare it here, and list it in jobs.cpp.
Operation images_job();
Operation poisson_job();
Operation beamformer_job();
Operation kalman_job();
Operation mixture_job();
Operation vecchia_job();

// The job's Planned, from a class of an example. `plan` is the one of the example's plans that does most of the work.
template <class Example, class Plan>
Planned planned_job(const std::shared_ptr<Example>& example, const Plan& plan, Kernel run) {
  return {{example, plan.get()}, std::move(run)};
}

}  // namespace bench
