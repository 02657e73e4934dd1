// The functions of fftw3.h. Arrays are untyped here, and an enum is an int.
#include <cstdio>
#include <cstdlib>

#include "precision.hpp"
#include "reserve.hpp"

using namespace sheaf::fftw;

namespace {

// fftw_iodim and fftw_iodim64.
template <class Integer>
struct IoDim {
  Integer n, is, os;
};

template <class Integer>
Plan* guru(const Request& request, int rank, const IoDim<Integer>* dims, int loop_rank, const IoDim<Integer>* loops) {
  const auto list = [](int count, const IoDim<Integer>* first) -> typename Guru<Integer>::List {
    if (first == nullptr) return {count, nullptr, nullptr, nullptr, 0};
    return {count, &first->n, &first->is, &first->os, 3};
  };
  return library().plan(request, Guru<Integer>{list(rank, dims), list(loop_rank, loops)});
}

Plan* advanced(const Request& request, const Advanced& shape) { return library().plan(request, shape); }

Plan* basic(const Request& request, std::initializer_list<int> n) {
  return advanced(request, {static_cast<int>(n.size()), n.begin()});
}

void* allocate(size_t count, size_t element_bytes) {
  constexpr size_t kCacheLineBytes = 64;
  size_t bytes = 0;
  return __builtin_mul_overflow(count, element_bytes, &bytes) ? nullptr : aligned_memory(bytes, kCacheLineBytes);
}

}  // namespace

// ---- The basic interface ----

EXPORTED Plan* C_NAME(plan_dft)(int rank, const int* n, void* in, void* out, int sign, unsigned flags) {
  return advanced(complex_dft(in, out, sign, flags), {rank, n});
}
EXPORTED Plan* C_NAME(plan_dft_1d)(int n, void* in, void* out, int sign, unsigned flags) {
  return basic(complex_dft(in, out, sign, flags), {n});
}
EXPORTED Plan* C_NAME(plan_dft_2d)(int n0, int n1, void* in, void* out, int sign, unsigned flags) {
  return basic(complex_dft(in, out, sign, flags), {n0, n1});
}
EXPORTED Plan* C_NAME(plan_dft_3d)(int n0, int n1, int n2, void* in, void* out, int sign, unsigned flags) {
  return basic(complex_dft(in, out, sign, flags), {n0, n1, n2});
}

EXPORTED Plan* C_NAME(plan_r2r)(int rank, const int* n, void* in, void* out, const int* kinds, unsigned flags) {
  return advanced(r2r(in, out, kinds, flags), {rank, n});
}
EXPORTED Plan* C_NAME(plan_r2r_1d)(int n, void* in, void* out, int kind, unsigned flags) {
  return basic(r2r(in, out, &kind, flags), {n});
}
EXPORTED Plan* C_NAME(plan_r2r_2d)(int n0, int n1, void* in, void* out, int kind0, int kind1, unsigned flags) {
  const int kinds[] = {kind0, kind1};
  return basic(r2r(in, out, kinds, flags), {n0, n1});
}
EXPORTED Plan* C_NAME(plan_r2r_3d)(int n0, int n1, int n2, void* in, void* out, int kind0, int kind1, int kind2,
                                   unsigned flags) {
  const int kinds[] = {kind0, kind1, kind2};
  return basic(r2r(in, out, kinds, flags), {n0, n1, n2});
}

// ---- The advanced interface ----

EXPORTED Plan* C_NAME(plan_many_dft)(int rank, const int* n, int howmany, void* in, const int* inembed, int istride,
                                     int idist, void* out, const int* onembed, int ostride, int odist, int sign,
                                     unsigned flags) {
  return advanced(complex_dft(in, out, sign, flags),
                  {rank, n, howmany, {inembed, istride, idist}, {onembed, ostride, odist}});
}
EXPORTED Plan* C_NAME(plan_many_r2r)(int rank, const int* n, int howmany, void* in, const int* inembed, int istride,
                                     int idist, void* out, const int* onembed, int ostride, int odist, const int* kinds,
                                     unsigned flags) {
  return advanced(r2r(in, out, kinds, flags), {rank, n, howmany, {inembed, istride, idist}, {onembed, ostride, odist}});
}

// ---- The basic and the advanced interface of the real DFTs, whose `direction` is r2c or c2r ----

#define REAL_DFT_PLANNERS(direction)                                                                                   \
  EXPORTED Plan* C_NAME(plan_dft_##direction)(int rank, const int* n, void* in, void* out, unsigned flags) {           \
    return advanced(direction(in, out, flags), {rank, n});                                                             \
  }                                                                                                                    \
  EXPORTED Plan* C_NAME(plan_dft_##direction##_1d)(int n, void* in, void* out, unsigned flags) {                       \
    return basic(direction(in, out, flags), {n});                                                                      \
  }                                                                                                                    \
  EXPORTED Plan* C_NAME(plan_dft_##direction##_2d)(int n0, int n1, void* in, void* out, unsigned flags) {              \
    return basic(direction(in, out, flags), {n0, n1});                                                                 \
  }                                                                                                                    \
  EXPORTED Plan* C_NAME(plan_dft_##direction##_3d)(int n0, int n1, int n2, void* in, void* out, unsigned flags) {      \
    return basic(direction(in, out, flags), {n0, n1, n2});                                                             \
  }                                                                                                                    \
  EXPORTED Plan* C_NAME(plan_many_dft_##direction)(int rank, const int* n, int howmany, void* in, const int* inembed,  \
                                                   int istride, int idist, void* out, const int* onembed, int ostride, \
                                                   int odist, unsigned flags) {                                        \
    return advanced(direction(in, out, flags),                                                                         \
                    {rank, n, howmany, {inembed, istride, idist}, {onembed, ostride, odist}});                         \
  }

REAL_DFT_PLANNERS(r2c)
REAL_DFT_PLANNERS(c2r)

// ---- The guru interface ----

// Defines plan_guru_NAME and plan_guru64_NAME. The last arguments are the parameters that follow the dimensions.
#define GURU_PLANNERS(name, request, ...)                                                                           \
  EXPORTED Plan* C_NAME(plan_guru_##name)(int rank, const IoDim<int>* dims, int loop_rank, const IoDim<int>* loops, \
                                          __VA_ARGS__) {                                                            \
    return guru(request, rank, dims, loop_rank, loops);                                                             \
  }                                                                                                                 \
  EXPORTED Plan* C_NAME(plan_guru64_##name)(int rank, const IoDim<ptrdiff_t>* dims, int loop_rank,                  \
                                            const IoDim<ptrdiff_t>* loops, __VA_ARGS__) {                           \
    return guru(request, rank, dims, loop_rank, loops);                                                             \
  }

GURU_PLANNERS(dft, complex_dft(in, out, sign, flags), void* in, void* out, int sign, unsigned flags)
GURU_PLANNERS(dft_r2c, r2c(in, out, flags), void* in, void* out, unsigned flags)
GURU_PLANNERS(dft_c2r, c2r(in, out, flags), void* in, void* out, unsigned flags)
GURU_PLANNERS(r2r, r2r(in, out, kinds, flags), void* in, void* out, const int* kinds, unsigned flags)
GURU_PLANNERS(split_dft, split_dft(ri, ii, ro, io, flags), void* ri, void* ii, void* ro, void* io, unsigned flags)
GURU_PLANNERS(split_dft_r2c, split_r2c(in, ro, io, flags), void* in, void* ro, void* io, unsigned flags)
GURU_PLANNERS(split_dft_c2r, split_c2r(ri, ii, out, flags), void* ri, void* ii, void* out, unsigned flags)

// ---- Using plans ----

EXPORTED void C_NAME(execute)(const Plan* plan) { Plan::checked(plan).execute(); }
EXPORTED void C_NAME(execute_dft)(const Plan* plan, void* in, void* out) { Plan::checked(plan).execute({{in}, {out}}); }
EXPORTED void C_NAME(execute_dft_r2c)(const Plan* plan, void* in, void* out) { C_NAME(execute_dft)(plan, in, out); }
EXPORTED void C_NAME(execute_dft_c2r)(const Plan* plan, void* in, void* out) { C_NAME(execute_dft)(plan, in, out); }
EXPORTED void C_NAME(execute_r2r)(const Plan* plan, void* in, void* out) { C_NAME(execute_dft)(plan, in, out); }
EXPORTED void C_NAME(execute_split_dft)(const Plan* plan, void* ri, void* ii, void* ro, void* io) {
  Plan::checked(plan).execute({{ri, ii}, {ro, io}});
}
EXPORTED void C_NAME(execute_split_dft_r2c)(const Plan* plan, void* in, void* ro, void* io) {
  Plan::checked(plan).execute({{in}, {ro, io}});
}
EXPORTED void C_NAME(execute_split_dft_c2r)(const Plan* plan, void* ri, void* ii, void* out) {
  Plan::checked(plan).execute({{ri, ii}, {out}});
}

// Releases of FFTW after 3.3.10 have this call.
EXPORTED Plan* C_NAME(copy_plan)(Plan* plan) { return Plan::copy(plan); }
EXPORTED void C_NAME(destroy_plan)(Plan* plan) { Plan::destroy(plan); }

EXPORTED char* C_NAME(sprint_plan)(const Plan* plan) { return Plan::checked(plan).description(); }
EXPORTED void C_NAME(fprint_plan)(const Plan* plan, FILE* file) { Plan::checked(plan).print(file); }
EXPORTED void C_NAME(print_plan)(const Plan* plan) { Plan::checked(plan).print(stdout); }

EXPORTED void C_NAME(flops)(const Plan* plan, double* adds, double* multiplies, double* fused) {
  Plan::checked(plan).count_flops(*adds, *multiplies, *fused);
}
EXPORTED double C_NAME(cost)(const Plan* plan) { return Plan::checked(plan).cost(); }
EXPORTED double C_NAME(estimate_cost)(const Plan* plan) { return Plan::checked(plan).cost(); }

// ---- The planner and its threads. It measures nothing, and is always safe to call from any thread. ----

EXPORTED void C_NAME(set_timelimit)(double /*seconds*/) {}
EXPORTED void C_NAME(make_planner_thread_safe)() {}
EXPORTED int C_NAME(init_threads)() { return 1; }
EXPORTED void C_NAME(plan_with_nthreads)(int threads) { library().set_threads(threads); }
EXPORTED int C_NAME(planner_nthreads)() { return library().threads(); }
EXPORTED void C_NAME(threads_set_callback)(Library::ParallelLoop loop, void* data) {
  library().set_parallel_loop(loop, data);
}
EXPORTED void C_NAME(cleanup)() { library().clean_up(); }
EXPORTED void C_NAME(cleanup_threads)() { library().clean_up(); }

// ---- Wisdom ----

EXPORTED int C_NAME(import_wisdom)(Wisdom::Read read, void* data) {
  return library().wisdom().import_stream(read, data);
}
EXPORTED int C_NAME(import_wisdom_from_string)(const char* text) { return library().wisdom().import_string(text); }
EXPORTED int C_NAME(import_wisdom_from_file)(FILE* file) { return library().wisdom().import_file(file); }
EXPORTED int C_NAME(import_wisdom_from_filename)(const char* name) { return library().wisdom().import_filename(name); }
EXPORTED int C_NAME(import_system_wisdom)() { return library().wisdom().import_system(); }
EXPORTED void C_NAME(export_wisdom)(Wisdom::Write write, void* data) { library().wisdom().export_stream(write, data); }
EXPORTED char* C_NAME(export_wisdom_to_string)() { return library().wisdom().export_string(); }
EXPORTED void C_NAME(export_wisdom_to_file)(FILE* file) { library().wisdom().export_file(file); }
EXPORTED int C_NAME(export_wisdom_to_filename)(const char* name) { return library().wisdom().export_filename(name); }
EXPORTED void C_NAME(forget_wisdom)() { library().wisdom().forget(); }

// ---- Memory. It is the C library's, since some programs release it with free(). ----

EXPORTED void* C_NAME(malloc)(size_t bytes) { return allocate(bytes, 1); }
EXPORTED void* C_NAME(alloc_real)(size_t count) { return allocate(count, SHEAF_FFTW_BITS / 8); }
EXPORTED void* C_NAME(alloc_complex)(size_t count) { return allocate(count, 2 * SHEAF_FFTW_BITS / 8); }
EXPORTED void C_NAME(free)(void* memory) { std::free(memory); }
// A plan runs at any alignment. This is FFTW's answer, so that a program makes the same choices as it does there.
EXPORTED int C_NAME(alignment_of)(void* array) { return static_cast<int>(reinterpret_cast<uintptr_t>(array) % 16); }

// A program that was linked with FFTW has room for FFTW's strings only, so these must stay shorter than those.
EXPORTED const char C_NAME(version)[] = "fftw-3.3.10-sheaf";
EXPORTED const char C_NAME(cc)[] = "c++";
EXPORTED const char C_NAME(codelet_optim)[] = "";
