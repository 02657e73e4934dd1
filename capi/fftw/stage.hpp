// A plan is a tree of stages. Most are a single one, which calls one plan of Sheaf.
#pragma once

#include <memory>
#include <string>

#include "problem.hpp"

namespace sheaf::fftw {

class Stage {
 public:
  virtual ~Stage() = default;
  // Many threads may call this at once.
  virtual void run(const Arrays& arrays) const = 0;
  virtual std::string describe() const = 0;
};
using StagePtr = std::unique_ptr<const Stage>;

struct Planner {
  sheaf_handle* handle;
  int threads;
};

// Each of these throws Unplannable or std::bad_alloc.
StagePtr plan_stages(const Planner& planner, const Problem& problem);
// A DFT, a copy, or cosine and sine transforms. The output must be nested, which is Sheaf's rule for outputs.
StagePtr plan_direct(const Planner& planner, const Problem& problem);
// One axis of the kind r2hc, hc2r or dht, to a nested output.
StagePtr plan_halfcomplex(const Planner& planner, const Problem& problem);

// Ends the process, for a call that FFTW does not allow either. To return would leave the caller with a wrong result.
[[noreturn]] void give_up(const char* reason);

}  // namespace sheaf::fftw
