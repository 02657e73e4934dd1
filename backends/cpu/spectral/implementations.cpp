#include "backends/common/convolution/composed.hpp"
#include "backends/common/dct/composed.hpp"
#include "backends/common/stft/composed.hpp"
#include "backends/cpu/convolution/columns.hpp"
#include "backends/cpu/convolution/lanes.hpp"
#include "backends/cpu/convolution/rows.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/dct/lanes.hpp"

namespace sheaf::impl::cpu {

template <>
Implementations<DctProblem> implementations() {
  static constexpr Implementation<DctProblem> kList[] = {kDctInLanes, kDctByFft, kDctAxes, kGeneralDct};
  return kList;
}

template <>
Implementations<ConvolutionProblem> implementations() {
  static constexpr Implementation<ConvolutionProblem> kList[] = {
      kConvolutionInColumns, kConvolutionInLanes, kConvolutionByRows, kConvolutionByFft, kStagedConvolution};
  return kList;
}

template <>
Implementations<StftProblem> implementations() {
  static constexpr Implementation<StftProblem> kList[] = {kStftByFft, kStagedStft};
  return kList;
}

}  // namespace sheaf::impl::cpu
