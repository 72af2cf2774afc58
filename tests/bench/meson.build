executable(
  'bare-handler',
  'bare_handler.cpp',
  dependencies: httplib_dep,
  build_by_default: false,
)
