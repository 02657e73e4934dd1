fft_planner_library = static_library(
  'sheaf_cpu_fft',
  'columns/columns.cpp', 'columns/split_panel.cpp',
  'items/across_items.cpp', 'items/item_layout.cpp', 'items/item_passes.cpp', 'items/item_schedule.cpp',
  'lines/bluestein.cpp', 'lines/complex_lines.cpp', 'lines/four_step.cpp', 'lines/lines.cpp', 'lines/long_line.cpp',
  'lines/rader.cpp', 'lines/real_lines.cpp', 'lines/real_passes.cpp',
  'plan/cost_model.cpp', 'plan/kernel_costs.cpp', 'plan/loops.cpp', 'plan/several_axes.cpp', 'plan/simd_plan.cpp',
  'steps/copy.cpp', 'steps/passes.cpp', 'steps/step.cpp', 'steps/twiddles.cpp',
  override_options: as_one_file,
  kwargs: internal,
)
cpu_sources += files(
  'implementations.cpp',
  'kernels/across_items.cpp', 'kernels/kernels.cpp', 'kernels/passes.cpp', 'kernels/planar_passes.cpp',
  'kernels/pointwise.cpp', 'kernels/real_passes.cpp', 'kernels/short_lines.cpp', 'kernels/spectrum_passes.cpp',
)
