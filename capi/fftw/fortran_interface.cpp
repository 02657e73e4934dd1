// The subroutines of FFTW's legacy Fortran interface. Every argument is an address, and a result is the first of them.
#include "precision.hpp"

using namespace sheaf::fftw;

// Starts the definition of a subroutine under the two names that compilers give it: with one underscore, and with two.
#define SUBROUTINE(name, ...) SUBROUTINE_NAMED(FORTRAN_NAME(name##_), FORTRAN_NAME(name##__), __VA_ARGS__)
#define SUBROUTINE_NAMED(name, other_name, ...)                               \
  EXPORTED void other_name(__VA_ARGS__) __attribute__((alias(QUOTED(name)))); \
  EXPORTED void name(__VA_ARGS__)
#define QUOTED(name) #name

namespace {

using Int = const int*;
using Flags = const unsigned*;

template <class Shape>
Plan* reversed(Request request, const Shape& shape) {
  request.reversed = true;
  return library().plan(request, shape);
}

Plan* advanced(const Request& request, const Advanced& shape) { return reversed(request, shape); }

Plan* basic(const Request& request, std::initializer_list<int> n) {
  return advanced(request, {static_cast<int>(n.size()), n.begin()});
}

}  // namespace

// ---- The basic interface ----

SUBROUTINE(plan_dft, Plan** plan, Int rank, Int n, void* in, void* out, Int sign, Flags flags) {
  *plan = advanced(complex_dft(in, out, *sign, *flags), {*rank, n});
}
SUBROUTINE(plan_dft_1d, Plan** plan, Int n, void* in, void* out, Int sign, Flags flags) {
  *plan = basic(complex_dft(in, out, *sign, *flags), {*n});
}
SUBROUTINE(plan_dft_2d, Plan** plan, Int nx, Int ny, void* in, void* out, Int sign, Flags flags) {
  *plan = basic(complex_dft(in, out, *sign, *flags), {*nx, *ny});
}
SUBROUTINE(plan_dft_3d, Plan** plan, Int nx, Int ny, Int nz, void* in, void* out, Int sign, Flags flags) {
  *plan = basic(complex_dft(in, out, *sign, *flags), {*nx, *ny, *nz});
}

SUBROUTINE(plan_r2r, Plan** plan, Int rank, Int n, void* in, void* out, Int kinds, Flags flags) {
  *plan = advanced(r2r(in, out, kinds, *flags), {*rank, n});
}
SUBROUTINE(plan_r2r_1d, Plan** plan, Int n, void* in, void* out, Int kind, Flags flags) {
  *plan = basic(r2r(in, out, kind, *flags), {*n});
}
SUBROUTINE(plan_r2r_2d, Plan** plan, Int nx, Int ny, void* in, void* out, Int kind_x, Int kind_y, Flags flags) {
  const int kinds[] = {*kind_x, *kind_y};
  *plan = basic(r2r(in, out, kinds, *flags), {*nx, *ny});
}
SUBROUTINE(plan_r2r_3d, Plan** plan, Int nx, Int ny, Int nz, void* in, void* out, Int kind_x, Int kind_y, Int kind_z,
           Flags flags) {
  const int kinds[] = {*kind_x, *kind_y, *kind_z};
  *plan = basic(r2r(in, out, kinds, *flags), {*nx, *ny, *nz});
}

#define REAL_DFT_PLANNERS(direction)                                                                             \
  SUBROUTINE(plan_dft_##direction, Plan** plan, Int rank, Int n, void* in, void* out, Flags flags) {             \
    *plan = advanced(direction(in, out, *flags), {*rank, n});                                                    \
  }                                                                                                              \
  SUBROUTINE(plan_dft_##direction##_1d, Plan** plan, Int n, void* in, void* out, Flags flags) {                  \
    *plan = basic(direction(in, out, *flags), {*n});                                                             \
  }                                                                                                              \
  SUBROUTINE(plan_dft_##direction##_2d, Plan** plan, Int nx, Int ny, void* in, void* out, Flags flags) {         \
    *plan = basic(direction(in, out, *flags), {*nx, *ny});                                                       \
  }                                                                                                              \
  SUBROUTINE(plan_dft_##direction##_3d, Plan** plan, Int nx, Int ny, Int nz, void* in, void* out, Flags flags) { \
    *plan = basic(direction(in, out, *flags), {*nx, *ny, *nz});                                                  \
  }

REAL_DFT_PLANNERS(r2c)
REAL_DFT_PLANNERS(c2r)

// ---- The advanced and the guru interface. The last arguments of a macro are the parameters that vary. ----

#define ADVANCED_PLANNER(name, request, ...)                                                                   \
  SUBROUTINE(plan_many_##name, Plan** plan, Int rank, Int n, Int howmany, void* in, Int inembed, Int istride,  \
             Int idist, void* out, Int onembed, Int ostride, Int odist, __VA_ARGS__) {                         \
    *plan = advanced(request, {*rank, n, *howmany, {inembed, *istride, *idist}, {onembed, *ostride, *odist}}); \
  }

ADVANCED_PLANNER(dft, complex_dft(in, out, *sign, *flags), Int sign, Flags flags)
ADVANCED_PLANNER(dft_r2c, r2c(in, out, *flags), Flags flags)
ADVANCED_PLANNER(dft_c2r, c2r(in, out, *flags), Flags flags)
ADVANCED_PLANNER(r2r, r2r(in, out, kinds, *flags), Int kinds, Flags flags)

#define GURU_PLANNER(name, request, ...)                                                                             \
  SUBROUTINE(plan_guru_##name, Plan** plan, Int rank, Int n, Int is, Int os, Int loop_rank, Int loop_n, Int loop_is, \
             Int loop_os, __VA_ARGS__) {                                                                             \
    *plan = reversed(request, Guru<int>{{*rank, n, is, os, 1}, {*loop_rank, loop_n, loop_is, loop_os, 1}});          \
  }

GURU_PLANNER(dft, complex_dft(in, out, *sign, *flags), void* in, void* out, Int sign, Flags flags)
GURU_PLANNER(dft_r2c, r2c(in, out, *flags), void* in, void* out, Flags flags)
GURU_PLANNER(dft_c2r, c2r(in, out, *flags), void* in, void* out, Flags flags)
GURU_PLANNER(r2r, r2r(in, out, kinds, *flags), void* in, void* out, Int kinds, Flags flags)
GURU_PLANNER(split_dft, split_dft(ri, ii, ro, io, *flags), void* ri, void* ii, void* ro, void* io, Flags flags)
GURU_PLANNER(split_dft_r2c, split_r2c(in, ro, io, *flags), void* in, void* ro, void* io, Flags flags)
GURU_PLANNER(split_dft_c2r, split_c2r(ri, ii, out, *flags), void* ri, void* ii, void* out, Flags flags)

// ---- Using plans ----

SUBROUTINE(execute, Plan** plan) { Plan::checked(*plan).execute(); }
SUBROUTINE(execute_dft, Plan** plan, void* in, void* out) { Plan::checked(*plan).execute({{in}, {out}}); }
SUBROUTINE(execute_dft_r2c, Plan** plan, void* in, void* out) { Plan::checked(*plan).execute({{in}, {out}}); }
SUBROUTINE(execute_dft_c2r, Plan** plan, void* in, void* out) { Plan::checked(*plan).execute({{in}, {out}}); }
SUBROUTINE(execute_r2r, Plan** plan, void* in, void* out) { Plan::checked(*plan).execute({{in}, {out}}); }
SUBROUTINE(execute_split_dft, Plan** plan, void* ri, void* ii, void* ro, void* io) {
  Plan::checked(*plan).execute({{ri, ii}, {ro, io}});
}
SUBROUTINE(execute_split_dft_r2c, Plan** plan, void* in, void* ro, void* io) {
  Plan::checked(*plan).execute({{in}, {ro, io}});
}
SUBROUTINE(execute_split_dft_c2r, Plan** plan, void* ri, void* ii, void* out) {
  Plan::checked(*plan).execute({{ri, ii}, {out}});
}

SUBROUTINE(copy_plan, Plan** copy, Plan** plan) { *copy = Plan::copy(*plan); }
SUBROUTINE(destroy_plan, Plan** plan) { Plan::destroy(*plan); }

// Fortran has a buffer of its own for the standard output, so the text is sent at once.
SUBROUTINE(print_plan, Plan** plan) {
  Plan::checked(*plan).print(stdout);
  std::fflush(stdout);
}
SUBROUTINE(flops, Plan** plan, double* adds, double* multiplies, double* fused) {
  Plan::checked(*plan).count_flops(*adds, *multiplies, *fused);
}
SUBROUTINE(cost, double* cost, Plan** plan) { *cost = Plan::checked(*plan).cost(); }
SUBROUTINE(estimate_cost, double* cost, Plan** plan) { *cost = Plan::checked(*plan).cost(); }

// ---- The planner, its threads, and wisdom ----

SUBROUTINE(set_timelimit, const double* /*seconds*/) {}
SUBROUTINE(init_threads, int* succeeded) { *succeeded = 1; }
SUBROUTINE(plan_with_nthreads, Int threads) { library().set_threads(*threads); }
SUBROUTINE(planner_nthreads, int* threads) { *threads = library().threads(); }
SUBROUTINE(cleanup, void) { library().clean_up(); }
SUBROUTINE(cleanup_threads, void) { library().clean_up(); }

SUBROUTINE(forget_wisdom, void) { library().wisdom().forget(); }
SUBROUTINE(import_system_wisdom, int* succeeded) { *succeeded = library().wisdom().import_system(); }

// The program's subroutine gives the code of the next character, or a negative number at the end.
SUBROUTINE(import_wisdom, int* succeeded, void (*read)(int* code, void* data), void* data) {
  auto next = [&] {
    int code = EOF;
    read(&code, data);
    return code;
  };
  *succeeded =
      library().wisdom().import_stream([](void* call) { return (*static_cast<decltype(next)*>(call))(); }, &next);
}

// A Fortran subroutine takes the length of a character argument after all others.
SUBROUTINE(export_wisdom, void (*write)(const char* character, void* data, size_t length), void* data) {
  auto put = [&](char character) { write(&character, data, 1); };
  library().wisdom().export_stream([](char character, void* call) { (*static_cast<decltype(put)*>(call))(character); },
                                   &put);
}
