subdir('bench')
subdir('fuzz')

simulation = executable(
  'simulate',
  'simulation/cluster.cpp',
  'simulation/faults.cpp',
  'simulation/main.cpp',
  'simulation/neighbour.cpp',
  'simulation/pod.cpp',
  'simulation/riding.cpp',
  'simulation/run.cpp',
  'simulation/sidecar.cpp',
  'simulation/succession.cpp',
  'simulation/wipes.cpp',
  dependencies: core_dep,
  link_args: link_args,
  build_by_default: false,
)
test('simulation', simulation, timeout: 300)

doctest_dep = dependency('doctest', required: false, disabler: true, include_type: 'system')
unit = executable(
  'unit-tests',
  'unit/main.cpp',
  'simulation/sidecar.cpp',
  'unit/client_test.cpp',
  'unit/election_parts_test.cpp',
  'unit/election_test.cpp',
  'unit/httplib_test.cpp',
  'unit/server_request_test.cpp',
  'unit/kube_test.cpp',
  'unit/ride_out_test.cpp',
  'unit/slow_server_test.cpp',
  'unit/succession_test.cpp',
  'unit/text_test.cpp',
  'unit/watchdog_test.cpp',
  dependencies: [core_dep, doctest_dep],
  link_args: link_args,
  override_options: ['optimization=0'],
  build_by_default: false,
)
test('unit', unit, timeout: 300)
