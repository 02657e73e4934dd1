# FFTW's interface on top of sheaf.h. It needs nothing of FFTW to build or to run.
fftw_settings = {'include_directories': include_directories('..'), 'gnu_symbol_visibility': 'inlineshidden'}
fftw_entry_points = []
foreach bits : ['32', '64']
  fftw_entry_points += static_library('sheaf_fftw3_f' + bits, 'c_interface.cpp', 'fortran_interface.cpp', pic: true,
                                      cpp_args: '-DSHEAF_FFTW_BITS=' + bits, override_options: ['optimization=2'],
                                      kwargs: fftw_settings)
endforeach

# The run path lets LD_PRELOAD name this library alone. Its calls of its own functions never reach a real FFTW.
libsheaf_fftw3 = shared_library(
  'sheaf_fftw3', 'direct.cpp', 'halfcomplex.cpp', 'library.cpp', 'plan.cpp', 'problem.cpp', 'stage.cpp', 'wisdom.cpp',
  link_whole: fftw_entry_points,
  link_with: libsheaf.get_shared_lib(),
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map', '-Wl,-Bsymbolic-functions'],
  link_depends: files('exports.map'),
  dependencies: dependency('threads'),
  override_options: as_one_file,
  version: meson.project_version(),
  install: true,
  install_rpath: '$ORIGIN',
  kwargs: fftw_settings,
)
sheaf_fftw3_dep = declare_dependency(link_with: libsheaf_fftw3)
meson.override_dependency('sheaf-fftw3', sheaf_fftw3_dep)
