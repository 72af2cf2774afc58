# It needs clang: `./dev fuzz` builds it.
executable(
  'fuzzer',
  'client_targets.cpp',
  'file_targets.cpp',
  'http_targets.cpp',
  'kube_targets.cpp',
  'main.cpp',
  'text_targets.cpp',
  dependencies: core_dep,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
)
