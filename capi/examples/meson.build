libm = meson.get_compiler('c').find_library('m')

if has_fortran
  poisson = executable('sheaf-poisson', 'poisson.f90', dependencies: sheaf_fortran_dep,
                       override_options: ['optimization=1'])
endif

if mpi.found()
  sharded = executable('sheaf-sharded', 'sharded.c', dependencies: [sheaf_mpi_dep, libm])
endif
