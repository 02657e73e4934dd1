# meson-python names its own interpreter in a machine file, which goes before the option.
package_python = import('python').find_installation(get_option('python'), modules: ['nanobind', 'numpy'], pure: false)
folders = run_command(package_python, '-c', '''
import nanobind, numpy
print(nanobind.source_dir(), nanobind.include_dir(), numpy.get_include(), sep="\n")
''', check: true).stdout().strip().split('\n')
nanobind_sources = folders[0]
# Meson refuses an absolute include directory inside the source tree, which is where a virtual environment often is.
# NumPy's goes first, by -I, since Debian links its own NumPy's headers into Python's.
extension_settings = {
  'cpp_args': ['-isystem' + nanobind_sources / '../ext/robin_map/include', '-isystem' + folders[1],
               '-I' + folders[2], '-fno-strict-aliasing'],
  'dependencies': package_python.dependency(include_type: 'system'),
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}
extension_parts = [
  static_library('nanobind', nanobind_sources / 'nb_combined.cpp', kwargs: extension_settings,
                 override_options: ['optimization=2', 'warning_level=0']),
  static_library(
    'sheaf_python',
    'extension/arrays.cpp', 'extension/cache.cpp', 'extension/module.cpp', 'extension/plans.cpp',
    'extension/program.cpp', 'extension/result_memory.cpp',
    include_directories: include_directories('..'),
    override_options: as_one_file + 'optimization=2',
    kwargs: extension_settings + {'cpp_args': extension_settings['cpp_args'] + '-Wno-missing-field-initializers'},
  ),
]

subdir('sheaf')
