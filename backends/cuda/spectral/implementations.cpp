#include "backends/common/convolution/composed.hpp"
#include "backends/common/dct/composed.hpp"
#include "backends/common/stft/composed.hpp"
#include "backends/cuda/cuda_backend.hpp"
#include "backends/cuda/spectral/shared_item.hpp"

namespace sheaf::impl::cuda {

template <>
Implementations<DctProblem> implementations() {
  static constexpr Implementation<DctProblem> kList[] = {
      {"dct.shared", plan_shared_dct}, kDctByFft, kDctAxes, kGeneralDct};
  return kList;
}

template <>
Implementations<ConvolutionProblem> implementations() {
  static constexpr Implementation<ConvolutionProblem> kList[] = {
      {"convolution.shared", plan_shared_convolution}, kConvolutionByFft, kStagedConvolution};
  return kList;
}

template <>
Implementations<StftProblem> implementations() {
  static constexpr Implementation<StftProblem> kList[] = {kStftByFft, kStagedStft};
  return kList;
}

}  // namespace sheaf::impl::cuda
