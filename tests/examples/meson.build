test('cffi', numpy_python, suite: 'examples', kwargs: script,
     args: [files('../../capi/examples/sheaf_numpy.py', '../../capi/sheaf.h'), libsheaf.get_shared_lib()])
if examples.disabled()
  subdir_done()
endif

if has_demo
  test('demo', python, args: files('test_demo.py'), suite: 'examples', kwargs: script + {'depends': demo})
endif
foreach name, program : job_examples
  test('job-' + name, program, suite: 'examples', env: test_environment, timeout: test_timeout)
endforeach
if has_fortran
  test('poisson', poisson, suite: 'examples', env: test_environment, timeout: test_timeout)
endif
