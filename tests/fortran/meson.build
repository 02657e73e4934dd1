if not has_fortran
  subdir_done()
endif

fortran_checks = static_library('fortran_checks', 'checks.f90', dependencies: sheaf_fortran_dep,
                                override_options: unoptimised)
fortran_tests = []
foreach name : [
  'generics',
  'permutations',
  'linear_algebra',
  'plan_caches',
  'spectral',
]
  fortran_tests += executable(name, name + '.f90', link_with: fortran_checks, dependencies: sheaf_fortran_dep,
                              override_options: unoptimised)
  test(name, fortran_tests[-1], suite: 'fortran', env: test_environment, timeout: test_timeout)
endforeach
if fortran.get_id() == 'gcc'
  test('module', numpy_python, args: files('test_module.py'), suite: 'fortran',
       kwargs: script + {'depends': installed + fortran_tests})
endif
