# The entry points alone keep default visibility; the version script hides whatever else they instantiate.
capi_library = static_library(
  'sheaf_capi', 'describe.cpp', 'handle.cpp', 'memory.cpp', 'plan.cpp', 'status.cpp',
  'spectral.cpp',
  'linear_algebra.cpp', 'blas/products.cpp',
  'blas/cholesky.cpp', 'blas/groups.cpp', 'blas/matrix.cpp', 'blas/operands.cpp',
  cpp_args: '-DSHEAF_VERSION="@0@"'.format(meson.project_version()),
  kwargs: internal + {'gnu_symbol_visibility': 'default'},
)

backend_list = files('backends.cpp')
version_script = files('sheaf.map')
# nodelete: the pool's idle threads would crash if dlclose unmapped their code.
sheaf_link_args = ['-Wl,--version-script=' + meson.current_source_dir() / 'sheaf.map', '-Wl,-z,nodelete']

libsheaf = both_libraries(
  'sheaf', backend_list,
  include_directories: internal['include_directories'],
  link_whole: [capi_library, common_library, cpu_libraries, cuda_libraries],
  link_args: sheaf_link_args,
  link_depends: version_script,
  dependencies: [cpu_deps, cuda_backend_dep],
  version: meson.project_version(),
  install: true,
)
install_headers('sheaf.h')

sheaf_dep = declare_dependency(link_with: libsheaf, include_directories: public_includes)
meson.override_dependency('sheaf', sheaf_dep)

subdir('fftw')

has_fortran = add_languages('fortran', native: false, required: get_option('fortran'))
if has_fortran
  fortran = meson.get_compiler('fortran')
  subdir('fortran')
endif

mpi = dependency('mpi', language: 'c', include_type: 'system', required: get_option('mpi'))
if mpi.found()
  subdir('mpi')
endif
