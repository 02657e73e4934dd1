fft_planner_library = static_library(
  'sheaf_cpu_fft',
  'across_items.cpp', 'columns.cpp', 'complex_lines.cpp', 'convolution.cpp', 'cost_model.cpp', 'engine.cpp',
  'item_layout.cpp', 'item_passes.cpp', 'item_schedule.cpp', 'kernel_costs.cpp',
  'line_as_rows.cpp', 'lines.cpp', 'long_line.cpp', 'loops.cpp', 'move.cpp', 'passes.cpp', 'prime_line.cpp',
  'real_line_columns.cpp', 'real_lines.cpp', 'several_axes.cpp', 'split_panel.cpp', 'step.cpp', 'twiddles.cpp',
  override_options: as_one_file,
  kwargs: internal,
)
cpu_sources += files(
  'implementations.cpp',
  'kernels/across_items.cpp', 'kernels/kernels.cpp', 'kernels/passes.cpp', 'kernels/planar_passes.cpp',
  'kernels/pointwise.cpp', 'kernels/real_passes.cpp', 'kernels/short_lines.cpp', 'kernels/spectrum_passes.cpp',
)
