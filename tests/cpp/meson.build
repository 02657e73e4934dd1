wrapper_tests = executable(
  'wrapper-tests', 'wrapper.cpp', 'linear_algebra.cpp', 'spectral.cpp',
  cpp_args: '-DSHEAF_EXPECTED_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [catch_dep, support_dep, sheaf_dep],
  override_options: unoptimised,
)
test('wrapper', wrapper_tests, suite: 'cpp', env: test_environment, timeout: test_timeout)
