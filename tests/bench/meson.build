if not is_variable('sheaf_bench')
  subdir_done()
endif

# A sanitized program does not start with another library loaded ahead of the sanitizer's.
spoiler = get_option('b_sanitize') != 'none' ? [] : [
  shared_module('spoiler', 'spoiler.cpp', include_directories: public_includes, override_options: unoptimised,
                dependencies: cpp.find_library('dl', required: false)),
]

plot_python = ''
foreach name : ['python3', '/usr/bin/python3']
  candidate = find_program(name, required: false)
  if plot_python == '' and candidate.found() and run_command(
    candidate, '-c', 'import importlib.util as u; assert u.find_spec("matplotlib")', check: false).returncode() == 0
    plot_python = candidate.full_path()
  endif
endforeach

test(
  'sheaf-bench', python, args: files('test_bench.py'), suite: 'bench', timeout: test_timeout,
  depends: [sheaf_bench] + bench_modules + spoiler,
  env: test_environment + {
    'SHEAF_BENCH': sheaf_bench.full_path(),
    'SPOILER': spoiler.length() > 0 ? spoiler[0].full_path() : '',
    'PLOT_PYTHON': plot_python,
    'SCIPY_PYTHON': get_option('python'),
  },
)
