#pragma once

#include "bench/spectral_cases.hpp"
#include "bench/workloads/workload.hpp"

namespace bench {

// The operands are {in, out}. Every contender transforms the kernel beforehand, which is not timed.
class ConvolutionWorkload : public Workload {
 public:
  ConvolutionWorkload(const std::string& label, ConvolutionCase convolution, const Target& target);

  Planned plan(const Device& device) const override;
  Offers ask(Peer& peer) const override;
  void fill(const Operands& inputs) override;
  bool is_right(const Operands& inputs, const Operands& results) const override;

 protected:
  std::vector<std::byte> kernel() const;

  ConvolutionCase convolution_;
};

}  // namespace bench
