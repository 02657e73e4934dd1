cuda_backend_dep = declare_dependency()
cuda_libraries = []
cuda_static_needs = []
nvcc = find_program('nvcc', version: '>=12.0', dirs: '/usr/local/cuda/bin', required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif

# nvcc is run as a program: as a language of Meson 1.0 it has no C++20, and links the shared runtime.
cuda_include_args = []
cuda_library_dirs = []
foreach word : run_command(nvcc, '--dryrun', '-c', 'none.cu', check: true).stderr().replace('"', ' ').split()
  if word.startswith('-I') and cuda_include_args.length() == 0
    cuda_include_args = ['-isystem' + word.substring(2)]
  elif word.startswith('-L') and not word.endswith('/stubs')
    cuda_library_dirs += word.substring(2)
  endif
endforeach
cuda_headers_dep = declare_dependency(compile_args: cuda_include_args)
cudart_dep = declare_dependency(dependencies: [
  cuda_headers_dep, cpp.find_library('cudart_static', dirs: cuda_library_dirs), dependency('threads'),
  cpp.find_library('dl', required: false), cpp.find_library('rt', required: false),
])

# One PTX serves every architecture, so each further one costs only its assembly.
cuda_targets = ['compute_75']
foreach architecture : get_option('gpu_architectures')
  cuda_targets += 'sm_' + architecture
endforeach
nvcc_args = [
  '-std=c++20', '-O3', '-I' + meson.project_source_root(), '-I' + meson.project_source_root() / 'capi',
  '--generate-code=arch=compute_75,code=[@0@]'.format(','.join(cuda_targets)),
  '--compiler-options=-fPIC,-fvisibility=hidden', '--ptxas-options=--warn-on-spills,--warn-on-local-memory-usage',
]
if get_option('debug')
  nvcc_args += '--generate-line-info'
endif
cuda_kernels = []
foreach kernel : ['cholesky/fused_kernel', 'cholesky/staging_kernels', 'fft/real_kernels', 'fft/shared_kernel',
                  'elementwise/step_kernel', 'loops/loop_kernels', 'matrix/tile_kernel']
  cuda_kernels += custom_target(
    input: kernel + '.cu', output: '@BASENAME@.o', depfile: '@BASENAME@.d',
    command: [nvcc, nvcc_args, '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

# The tests link these same objects against a host stand-in for the runtime, the vendors and the kernels' machine code.
cuda_library = static_library(
  'sheaf_cuda',
  'crossovers.cpp', 'cuda_backend.cpp',
  'cholesky/cusolver_plan.cpp', 'cholesky/fused_plan.cpp',
  'fft/cufft_layout.cpp', 'fft/cufft_plan.cpp', 'fft/cufft_transform.cpp', 'fft/real_as_complex.cpp',
  'elementwise/step_plan.cpp',
  'spectral/implementations.cpp', 'spectral/shared_convolution.cpp', 'spectral/shared_dct.cpp', 'spectral/shared_item.cpp',
  'fft/widened.cpp',
  'fft/shared_launch.cpp', 'fft/shared_plan.cpp', 'fft/shared_program.cpp',
  'matrix/geam_plan.cpp', 'matrix/tile_plan.cpp', 'matrix/tiling.cpp',
  'product/cublas_plan.cpp',
  'runtime/blas.cpp', 'runtime/device.cpp', 'runtime/solver.cpp',
  dependencies: cuda_headers_dep,
  override_options: get_option('optimization') == '3' ? ['optimization=2'] : [],
  kwargs: internal,
)

soname_args = []
foreach vendor, header : {'cufft': 'cufft.h', 'cublas': 'cublas_v2.h', 'cusolver': 'cusolver_common.h'}
  major = cpp.get_define(vendor.to_upper() + '_VER_MAJOR', prefix: '#include <@0@>'.format(header),
                         args: cuda_include_args)
  soname_args += '-DSHEAF_@0@_SONAME="lib@1@.so.@2@"'.format(vendor.to_upper(), vendor, major)
endforeach
cuda_device_library = static_library('sheaf_cuda_device', 'runtime/symbols.cpp', cuda_kernels, cpp_args: soname_args,
                                     kwargs: internal)

cuda_libraries = [cuda_library, cuda_device_library]
cuda_backend_dep = declare_dependency(compile_args: '-DSHEAF_HAVE_CUDA', dependencies: cudart_dep)
foreach folder : cuda_library_dirs
  cuda_static_needs += '-L' + folder
endforeach
cuda_static_needs += ['-lcudart_static', '-lrt']
