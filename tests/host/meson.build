# What the CPU backend promises to the process that it lives in.
host_tests = executable(
  'host-tests', 'allocations.cpp', 'memory.cpp', 'neighbours.cpp', 'process.cpp', 'threads.cpp',
  '../../backends/cpu/threads/quota.cpp',
  dependencies: [catch_dep, support_dep, sheaf_dep, dependency('openmp'), cpp.find_library('dl', required: false)],
  override_options: unoptimised + as_one_file,
)
impostor = shared_module('impostor', 'impostor.c')

# Each tag changes its process for good, so it gets one of its own.
foreach tag : ['allocation', 'cap', 'exit', 'far', 'fftw', 'fork', 'impostor', 'lent-pool', 'no-threads', 'openblas', 'openmp',
               'pinned', 'printing', 'soak', 'stack', 'starved', 'thread-count', 'traps']
  environment = test_environment + {'SHEAF_TEST_IMPOSTOR': impostor.full_path()}
  # Here OpenBLAS is to start threads of its own.
  if tag in ['fork', 'starved', 'traps']
    environment += {'OPENBLAS_NUM_THREADS': '2'}
  elif tag == 'pinned'
    environment += {'OMP_PROC_BIND': 'true'}
  endif
  test(tag, host_tests, args: '[@0@]'.format(tag), suite: 'host', env: environment, depends: impostor,
       timeout: test_timeout)
endforeach

dl_dep = cpp.find_library('dl', required: false)
reload = executable('reload', 'reload.c', include_directories: test_includes, dependencies: dl_dep)
test('reload', reload, args: libsheaf, suite: 'host', env: test_environment, timeout: test_timeout)
foreach name, openmp : {'late-load': dependency('openmp', language: 'c'), 'no-openmp': []}
  test(name, executable(name, 'late_load.c', include_directories: test_includes, dependencies: [dl_dep, dependency('threads'), openmp]),
       args: libsheaf, suite: 'host', env: test_environment + {'OMP_NUM_THREADS': '1'}, timeout: test_timeout)
endforeach

# Needs 10 GiB, so it runs only by `meson compile test-huge`.
huge_tests = executable('huge-tests', 'huge.cpp', dependencies: [catch_dep, support_dep, sheaf_dep],
                        override_options: ['optimization=1'], build_by_default: false)
run_target('test-huge', command: [huge_tests, '--durations', 'yes'])
