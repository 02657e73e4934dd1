#include "backends/common/convolution/composed.hpp"
#include "backends/common/dct/composed.hpp"
#include "backends/common/stft/composed.hpp"
#include "backends/cpu/cpu_backend.hpp"

namespace sheaf::impl::cpu {

template <>
Implementations<DctProblem> implementations() {
  static constexpr Implementation<DctProblem> kList[] = {kDctByFft, kDctAxes, kGeneralDct};
  return kList;
}

template <>
Implementations<ConvolutionProblem> implementations() {
  static constexpr Implementation<ConvolutionProblem> kList[] = {kConvolutionByFft, kStagedConvolution};
  return kList;
}

template <>
Implementations<StftProblem> implementations() {
  static constexpr Implementation<StftProblem> kList[] = {kStftByFft, kStagedStft};
  return kList;
}

}  // namespace sheaf::impl::cpu
