#pragma once

// The one list of operations. Only the files that make a backend include it, so adding to it rebuilds little.
namespace sheaf::impl {

template <class... Problems>
struct ProblemList {};

// Each backend defines `implementations<Problem>()` for every one of these, or the library does not link.
// clang-format off
using AllProblems = ProblemList<
    struct FftProblem,
    struct DctProblem,
    struct ConvolutionProblem,
    struct StftProblem,
    struct ElementwiseProblem,
    struct MatrixProblem,
    struct ProductProblem,
    struct CholeskyProblem
>;
// clang-format on

}  // namespace sheaf::impl
