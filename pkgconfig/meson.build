pkgconfig = import('pkgconfig')

# What a static link needs. Vendor libraries are not among it, since they are opened at run time.
uses_libcxx = cpp.get_define('_LIBCPP_VERSION', prefix: '#include <version>') != ''
static_needs = [dependency('libhwy'), dependency('threads'), '-ldl', '-lm',
                uses_libcxx ? '-lc++' : '-lstdc++'] + cuda_static_needs

pkgconfig.generate(
  name: 'sheaf',
  description: 'Batched FFTs, matrix copy and add, and Cholesky solves',
  libraries: ['-L${libdir}', '-lsheaf'],
  libraries_private: static_needs,
)
pkgconfig.generate(
  name: 'sheaf-fftw3',
  description: 'Sheaf behind the interface of FFTW 3, in single and double precision',
  libraries: ['-L${libdir}', '-lsheaf_fftw3'],
)
if has_fortran
  pkgconfig.generate(
    name: 'sheaf-fortran',
    description: 'The Fortran module of Sheaf, for @0@ @1@'.format(fortran.get_id(), fortran.version()),
    libraries: ['-L${libdir}', '-lsheaf_fortran', '-lpthread'],
    requires: 'sheaf = ' + meson.project_version(),
    subdirs: 'sheaf/fortran',
  )
endif
if mpi.found()
  pkgconfig.generate(
    name: 'sheaf-mpi',
    description: 'FFTs of arrays that are distributed over MPI processes; compile with the wrappers of that MPI',
    libraries: ['-L${libdir}', '-lsheaf_mpi'],
    requires: 'sheaf = ' + meson.project_version(),
  )
endif
if mpi.found() and has_mpi_fortran
  pkgconfig.generate(
    name: 'sheaf-mpi-fortran',
    description: 'The Fortran module sheaf_mpi, for @0@ @1@'.format(fortran.get_id(), fortran.version()),
    libraries: ['-L${libdir}', '-lsheaf_mpi_fortran'],
    requires: ['sheaf-fortran = ' + meson.project_version(), 'sheaf-mpi = ' + meson.project_version()],
    subdirs: 'sheaf/mpi_fortran',
  )
endif

# The CMake package finds everything from where it lies, so an installation can be moved.
package_dir = get_option('libdir') / 'cmake/sheaf'
package_prefix = get_option('prefix')
if not import('fs').is_absolute(package_dir)
  package_prefix = '${_sheaf_here}'
  foreach unused : package_dir.split('/')
    package_prefix += '/..'
  endforeach
endif
package = {
  'PREFIX': package_prefix,
  'INCLUDEDIR': get_option('includedir'),
  'VERSION': meson.project_version(),
  'SOVERSION': meson.project_version().split('.')[0],
}
foreach name : ['sheaf-config.cmake', 'sheaf-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: package, format: 'cmake@', install_dir: package_dir)
endforeach
foreach component : ['fftw3'] + (mpi.found() ? ['mpi'] : [])
  foreach input, suffix : {'component-config.cmake.in': 'config', 'sheaf-config-version.cmake.in': 'config-version'}
    configure_file(input: input, output: 'sheaf-@0@-@1@.cmake'.format(component, suffix), format: 'cmake@',
                   configuration: package + {'COMPONENT': component}, install_dir: package_dir + '-' + component)
  endforeach
endforeach
