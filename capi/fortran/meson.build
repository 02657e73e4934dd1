# The C part needs this Fortran compiler's own header. GCC would silently take that of GNU Fortran, and Clang has none.
binding_candidates = [get_option('iso_binding_header')]
if get_option('iso_binding_header') == ''
  binding_candidates = []
  if fortran.get_id() == 'gcc'
    folders = [run_command(fortran.cmd_array(), '-print-file-name=include', check: true).stdout().strip()]
  else
    program = run_command('realpath', find_program(fortran.cmd_array()[-1]).full_path(), check: true).stdout().strip()
    prefix = import('fs').parent(import('fs').parent(program))
    folders = [prefix / 'include/flang', prefix / 'opt/compiler/include', prefix / 'include']
  endif
  foreach folder : folders
    binding_candidates += folder / 'ISO_Fortran_binding.h'
  endforeach
endif
fortran_binding = ''
foreach candidate : binding_candidates
  if fortran_binding == '' and import('fs').is_file(candidate)
    fortran_binding = candidate
  endif
endforeach
if fortran_binding == ''
  problem = 'the Fortran module needs the ISO_Fortran_binding.h of @0@, which is not at @1@; give its path as @2@'.format(
    fortran.get_id(), ' or '.join(binding_candidates), '-Diso_binding_header=PATH')
  if get_option('fortran').enabled()
    error(problem)
  endif
  warning(problem)
  has_fortran = false
  subdir_done()
endif

# A module comes after those that it uses. write_module.py says how an operation's file covers the element types.
module_parts = files(
  'core/errors.f90', 'core/arguments.F90', 'core/scalars.f90', 'core/plan_cache.f90', 'core/calls.f90',
  'operations/fft.F90',
  'operations/dct.F90',
  'operations/convolution.F90',
  'operations/stft.F90',
  'operations/copy_and_add.f90',
  'operations/permute.F90',
  'operations/cholesky.f90',
  'operations/linear_algebra.f90',
)
fortran_sources = files('core/array_view.c', 'core/tickets.c')
fortran_sources += configure_file(
  input: ['write_bindings.py', '../sheaf.h'],
  output: 'sheaf_c.f90',
  command: [python, '@INPUT@', '@OUTPUT@'],
)
fortran_sources += configure_file(
  input: files('write_module.py') + module_parts,
  output: 'sheaf.F90',
  command: [python, files('write_module.py'), '@OUTPUT@', module_parts],
)

# Static, so that libsheaf.so needs no Fortran runtime.
libsheaf_fortran = static_library(
  'sheaf_fortran', fortran_sources,
  c_args: '-DSHEAF_FORTRAN_BINDING="@0@"'.format(fortran_binding),
  # Without this, GNU Fortran inlines no public procedure into position-independent code.
  fortran_args: fortran.get_id() == 'gcc' ? '-fno-semantic-interposition' : [],
  override_options: ['optimization=2'],
  pic: true,
  install: true,
)
sheaf_fortran_dep = declare_dependency(link_with: libsheaf_fortran, dependencies: [sheaf_dep, dependency('threads')],
                                       include_directories: libsheaf_fortran.private_dir_include())
meson.override_dependency('sheaf-fortran', sheaf_fortran_dep)

# Flang reads the file of every module that sheaf uses, so all are installed. They suit one compiler; any other builds
# its own from the source.
fortran_module = custom_target(
  output: 'fortran',
  command: ['sh', '-c', 'rm -rf "$1" && mkdir "$1" && cp "$0"/*.mod "$1"', libsheaf_fortran.full_path() + '.p',
            '@OUTPUT@'],
  depends: libsheaf_fortran,
  install: true,
  install_dir: get_option('includedir') / 'sheaf',
)
install_data(fortran_sources, install_dir: get_option('datadir') / 'sheaf/fortran')
