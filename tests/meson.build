subdir('bench')

simulation = executable(
  'simulate',
  'simulation/main.cpp',
  'simulation/pod.cpp',
  'simulation/run.cpp',
  'simulation/sidecar.cpp',
  dependencies: core_dep,
  link_args: link_args,
  build_by_default: false,
)
test('simulation', simulation, timeout: 300)
