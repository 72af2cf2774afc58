executable(
  'bare-handler',
  'bare_handler.cpp',
  dependencies: httplib_dep,
  cpp_args: '-DCPPHTTPLIB_LISTEN_BACKLOG=64',  # with 5, some of 16 connections wait a second
  build_by_default: false,
)
