cpu_tests = executable('cpu-tests', 'fft.cpp', dependencies: [catch_dep, support_dep, sheaf_dep],
                       override_options: unoptimised)
foreach suite : ['fft']
  test(suite, cpu_tests, args: '[@0@]'.format(suite), suite: 'cpu', env: test_environment, timeout: test_timeout)
endforeach

thread_tests = executable('thread-tests', 'threads.cpp', dependencies: [catch_dep, support_dep, sheaf_internals_dep],
                          override_options: unoptimised)
test('threads', thread_tests, suite: 'cpu', timeout: test_timeout)

fft_way_tests = executable('fft-way-tests', 'fft_reproducible.cpp', 'fft_ways.cpp',
                           dependencies: [catch_dep, support_dep, sheaf_internals_dep],
                           override_options: unoptimised + as_one_file)
test('fft-ways', fft_way_tests, suite: 'cpu', env: test_environment, timeout: test_timeout)

matrix_tests = executable('matrix-tests', 'matrix.cpp', 'matrix_methods.cpp',
                          dependencies: [catch_dep, support_dep, sheaf_internals_dep],
                          override_options: unoptimised + as_one_file)
test('matrix', matrix_tests, suite: 'cpu', timeout: test_timeout)

spectral_tests = executable('spectral-tests', 'spectral.cpp',
                            dependencies: [catch_dep, support_dep, sheaf_internals_dep],
                            override_options: unoptimised)
test('spectral', spectral_tests, suite: 'cpu', env: test_environment, timeout: test_timeout)

lapack_dep = dependency('openblas', required: get_option('tests'))
if lapack_dep.found()
  lapack_tests = executable('lapack-tests', 'lapack.cpp', dependencies: [catch_dep, support_dep, sheaf_dep, lapack_dep],
                            override_options: unoptimised)
  test('lapack', lapack_tests, suite: 'cpu', env: test_environment, timeout: test_timeout)
endif
