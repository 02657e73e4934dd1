# Fixed-width targets only: kernels keep vectors in arrays. EMU128 is the baseline where nothing else runs; the
# compiler bug for which Highway avoids it concerns integer multiplication, which no kernel uses.
highway_targets = {'avx512': 'HWY_AVX3', 'avx2': 'HWY_AVX2', 'sse4': 'HWY_SSE4', 'neon': 'HWY_NEON'}
wanted_targets = ['HWY_EMU128']
foreach isa : isas
  wanted_targets += highway_targets[isa]
endforeach
cpu_args = ['-DHWY_BROKEN_EMU128=0', '-DHWY_DISABLED_TARGETS=~(@0@)'.format('|'.join(wanted_targets))]
# A packager's -march must not drop the narrower targets: short FFTs run on them.
if host_machine.cpu_family() == 'x86_64'
  cpu_args += '-DHWY_BASELINE_TARGETS=HWY_EMU128'
elif host_machine.cpu_family() == 'aarch64'
  # Highway's NEON functions ask for this extension, and GCC cannot inline them into implicit constructors that do not.
  # No kernel uses its instructions.
  cpu_args += '-march=armv8-a+crypto'
endif

highway_dep = dependency('libhwy', include_type: 'system', required: false)
if not highway_dep.found()
  error('Sheaf needs Highway, and pkg-config to find it. Install libhwy-dev and pkgconf on Debian or Ubuntu,',
        'highway-devel on Fedora, or libhwy and pkg-config from conda-forge.')
endif
cpu_deps = [highway_dep, dependency('threads'), cpp.find_library('dl', required: false)]
cpu_sources = files('cpu_backend.cpp', 'memory.cpp', 'simd/isa.cpp')
cpu_machine_library = static_library(
  'sheaf_cpu_machine',
  'machine/machine.cpp', 'machine/families/arm.cpp', 'machine/families/intel_avx512.cpp', 'machine/families/zen.cpp',
  'machine/families/zen_avx512.cpp',
  'threads/cores.cpp', 'threads/host_openmp.cpp', 'threads/ledger.cpp', 'threads/pool.cpp', 'threads/quota.cpp',
  'threads/sharing.cpp',
  override_options: as_one_file,
  kwargs: internal,
)

subdir('cholesky')
subdir('fft')
subdir('matrix')
subdir('product')
subdir('spectral')
subdir('vendor')

cpu_library = static_library('sheaf_cpu', cpu_sources, cpp_args: cpu_args, dependencies: cpu_deps, kwargs: internal)
cpu_libraries = [cpu_library, matrix_libraries, cpu_machine_library, fft_planner_library, spectral_planner_library]
