project('sheaf', 'c', 'cpp', version: '0.2.0', meson_version: '>=1.0',
        default_options: ['c_std=c99', 'cpp_std=c++20', 'warning_level=2', 'buildtype=release', 'b_ndebug=if-release',
                          'pkgconfig.relocatable=true'])

cpp = meson.get_compiler('cpp')
python = find_program('python3')
public_includes = include_directories('capi', 'cpp')
internal = {
  'include_directories': [include_directories('.'), public_includes],
  'gnu_symbol_visibility': 'inlineshidden',
  'pic': true,
}
# For many small files, whose build is mostly the standard headers. Their private names must differ.
as_one_file = ['unity=on', 'unity_size=32']

# `native` stands for the best instruction set that the compiler finds on this machine.
isas = []
foreach isa : get_option('isas')
  if isa != 'native'
    isas += isa
  elif meson.is_cross_build()
    error('-Disas=native means this machine, so a cross build must name its instruction sets')
  elif host_machine.cpu_family() == 'aarch64'
    isas += 'neon'
  elif host_machine.cpu_family() == 'x86_64'
    foreach candidate, macro : {'avx512': '__AVX512BW__', 'avx2': '__AVX2__', 'sse4': '__SSE4_2__'}
      if cpp.get_define(macro, args: '-march=native') != ''
        isas += candidate
        break
      endif
    endforeach
  endif
endforeach

subdir('backends/common')
subdir('backends/cpu')
subdir('backends/cuda')
subdir('capi')
if get_option('python') != ''
  subdir('capi/python')
endif
subdir('cpp')
subdir('pkgconfig')
# A project that has Sheaf as a subproject gets the library alone, unless it asks for more.
examples = get_option('examples').disable_auto_if(meson.is_subproject())
if not examples.disabled()
  subdir('capi/examples')
  subdir('cpp/examples')
endif
if not get_option('bench').disable_auto_if(meson.is_subproject()).disabled()
  subdir('bench')
endif
if not get_option('tests').disable_auto_if(meson.is_subproject()).disabled()
  subdir('tests')
endif
