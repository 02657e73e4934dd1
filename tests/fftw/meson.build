# The real FFTW is the oracle. The C++ tests open both libraries themselves, and link neither.
real_fftw = dependency('fftw3', required: get_option('tests'))
if not real_fftw.found()
  subdir_done()
endif

fftw_tests = executable(
  'fftw-tests', 'guru.cpp', 'rules.cpp', 'wisdom.cpp',
  cpp_args: '-DSHEAF_FFTW3_PATH="@0@"'.format(libsheaf_fftw3.full_path()),
  dependencies: [catch_dep, real_fftw.partial_dependency(compile_args: true), dependency('threads'),
                 cpp.find_library('dl', required: false)],
  override_options: unoptimised + as_one_file,
)
test('calls', fftw_tests, suite: 'fftw', depends: libsheaf_fftw3, env: test_environment, timeout: test_timeout)
test('programs', python, args: files('test_programs.py'), suite: 'fftw', kwargs: script)
