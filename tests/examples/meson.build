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

mpirun = find_program('mpirun', required: false)
if mpi.found() and mpirun.found()
  # Open MPI's settings for a container: as root, with more ranks than cores, and over shared memory alone.
  mpi_environment = test_environment + {
    'OMPI_ALLOW_RUN_AS_ROOT': '1',
    'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
    'OMPI_MCA_rmaps_base_oversubscribe': '1',
    'PRTE_MCA_rmaps_default_mapping_policy': ':oversubscribe',
    'OMPI_MCA_pml': 'ob1',
    'OMPI_MCA_btl': 'self,vader',
    'OMPI_MCA_btl_vader_single_copy_mechanism': 'none',
    'OMPI_MCA_oob_tcp_if_include': 'lo',
    'OMPI_MCA_plm': 'isolated',
  }
  foreach ranks : ['2', '3']
    test('mpi-' + ranks, mpirun, args: ['-n', ranks, sharded], suite: 'examples', env: mpi_environment,
         timeout: test_timeout)
  endforeach
endif
