cpu_cholesky_tests = executable('cpu-cholesky-tests', 'around_the_factor.cpp', 'kernels.cpp', 'plans.cpp',
                                'reproducible.cpp',
                                dependencies: [catch_dep, support_dep, sheaf_internals_dep],
                                override_options: unoptimised + as_one_file)
test('cholesky-kernels', cpu_cholesky_tests, args: '[kernels],[plans],[reproducible]', suite: 'cpu',
     env: test_environment, timeout: test_timeout)

# Each of these runs with other libraries in the process.
subdir('serial')
hollow_openblas = shared_library('openblas', 'hollow.c', soversion: 0)
neighbours = [
  ['no-openblas', '[no-openblas]', hollow_openblas, {'LD_LIBRARY_PATH': meson.current_build_dir()}],
  ['serial-openblas', '[serial-openblas]', serial_openblas, {'LD_LIBRARY_PATH': serial_openblas_folder}],
]
# A sanitizer must be the first library, and has an allocator of its own.
if get_option('b_sanitize') == 'none'
  subdir('allocator')
  neighbours += [
    ['second-openblas', '[no-openblas]', second_openblas, {'LD_PRELOAD': second_openblas.full_path()}],
    ['allocator', '[allocator]', foreign_allocator, {'LD_PRELOAD': foreign_allocator.full_path()}],
  ]
endif
foreach neighbour : neighbours
  test(neighbour[0], cpu_cholesky_tests, args: neighbour[1], suite: 'cpu', depends: neighbour[2],
       env: test_environment + neighbour[3], timeout: test_timeout)
endforeach
